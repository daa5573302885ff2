"""Treatments that leave a part of a value. None stands for a phrase that cannot be read, which then goes whole."""

from datetime import date

import regex

OLDEST_SHOWN = 89  # years. Few people are older, so that an age or a year of birth would single one out.
SHORTEST_TO_SHOW = 8  # characters, of which the last four are then at most half

_YEARS = r"years?|yrs?|y[/.]?o\.?|y|años|jahren?|ans|anni|anos|jaar"
_AGE = regex.compile(
    rf"(?i)(?:aged?:? )?(?P<number>\d{{1,3}})"
    rf"(?:[ -]?(?:{_YEARS}|(?P<small>months?|weeks?|days?))(?:[ -](?:old|of age|alt|oud))?)?"
)


def keep_last_four(phrase: str) -> str | None:
    places = [at for at, character in enumerate(phrase) if character.isalnum()]
    if len(places) < SHORTEST_TO_SHOW:
        return None
    shown = set(places[-4:])
    return "".join(each if at in shown or each in " -" else "*" for at, each in enumerate(phrase))


def cap_year(year: int) -> str:
    oldest = date.today().year - OLDEST_SHOWN - 1
    return str(year) if year > oldest else f"{oldest} or earlier"


def cap_age(phrase: str, added: int = 0) -> str | None:
    """The age with so many years added, or "90+"."""
    if not (found := _AGE.fullmatch(phrase)):
        return None
    age = int(found["number"])
    is_capped = not found["small"] and max(age, age + added) > OLDEST_SHOWN
    shown = f"{OLDEST_SHOWN + 1}+" if is_capped else str(age + added if age + added > 0 else age + abs(added))
    return phrase[: found.start("number")] + shown + phrase[found.end("number") :]
