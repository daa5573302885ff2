"""What a rule is for, in words, from the label of what it marks."""

import regex

_PLURALS = {
    "people's names": "name|names|per|pers|person|persons|people|person name|full name",
    "first names": "first name|firstname|given name",
    "surnames": "last name|lastname|surname",
    "phone numbers": "phone|tel|telephone|mobile",
    "e-mail addresses": "email|e mail|email address",
    "dates of birth": "dob|date of birth|birth date|birthdate",
    "dates and times": "datetime|date time",
    "account numbers": "account|acct",
    "card numbers": "card|credit card",
    "places": "loc|gpe",
    "organisations": "org",
    "personal characteristics": "dem|nrp",
    "sums of money": "money",
    "other private details": "misc|other",
    "ids": "id",
    "reference numbers and codes": "code",
    "occupations": "occupation|job",
    "nationalities and faiths": "nationality",
    "illnesses and treatments": "illness",
    "allergens": "allergen",
    "social security numbers": "ssn|us ssn",
    "web addresses": "url",
}
_KNOWN = {label: plural for plural, labels in _PLURALS.items() for label in labels.split("|")}
# A label that ends in one of these is English, and takes a plural.
_NOUNS = """address age amount city code company corporation country date disease group guest id location name number
organisation organization patient place price product quantity reference room sum time title town work"""
_WORD = regex.compile(r"\p{Lu}?\p{Ll}+|\p{L}+?(?=\p{Lu}\p{Ll}|\b|_|\d)|\d+")
_SECRET = regex.compile(r"SECRET|PASS(?!PORT|ENGER)|TOKEN|KEY|CREDENTIAL|(?<![A-Z])PIN(?![A-Z])")
_NOT_PEOPLE = regex.compile(
    r"(?:org|organi[sz]ation|loc|location|gpe|city|town|(?:birth)?(?:place|date)|address|street"
    r"|country|company|(?:date)?time)s?"
)


def list_label_words(label: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(label)] or [label]


def describe_label(label: str) -> str:
    *others, last = list_label_words(label)
    if (words := " ".join([*others, last])) in _KNOWN:
        return _KNOWN[words]
    if last not in _NOUNS.split():
        return words
    return words[:-1] + "ies" if last.endswith("y") else words + ("es" if last.endswith("s") else "s")


def is_secret(label: str) -> bool:
    return bool(_SECRET.search(label.upper()))


def may_be_person(label: str) -> bool:
    """Under the other labels, a part of a phrase is something else: York is not New York."""
    return not any(map(_NOT_PEOPLE.fullmatch, list_label_words(label)))
