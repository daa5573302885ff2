"""A prose rule as a yes-or-no question. The question is the rule's own sentence, so the two cannot part.

Beside the sentence, the rule's "question" says what it is asked about, and how sure the answer must be:

    Mark any date.              figures >= 0.5
    Never mark a judge's name.  any phrase >= 0.7
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from macgraph.rules.prose.condition import USUAL_CONDITION, format_threshold, parse_condition
from macgraph.state.rules import Rule, model_rules, note_tuning

# The finders that propose phrases. Each of the first three costs no call.
NAMES, FIGURES, NEAR_MISSES, ANY = "names", "figures", "near misses", "any phrase"
FINDERS = (NAMES, FIGURES, NEAR_MISSES, ANY)
USUAL = f"{ANY} >= 0.5"
NONE = "none"  # in place of a definition, for a rule that is left to the listing annotator

_VERB = r"(?:mark|redact|tag|mask|hide|remove)"
_SENTENCE = re.compile(rf"(?i)(?:(never|do not|don['’]t) |always |also )?{_VERB} (.+?)[.!]?|leave (.+?) unmarked\.?")
# With a second sentence or a second order, a rule is more than one question.
_MORE = re.compile(rf"(?<!\b\w)(?<!\b[A-Z][a-z])(?<!\bMrs)(?<!\betc)[.!?] |;|\b(?i:{_VERB})\b")
# "Leave no name unmarked." and "Never mark anything but names." ask for marks.
_REVERSED = re.compile(r"(?i)\b(?:no|not|none|nothing|anything|only|just|but|except|unless|other than|apart from)\b")
_PROHIBITION = re.compile(rf"(?i)(?:never|do not|don['’]t) {_VERB}\b(?!.*\b{_VERB} )")
_EACH = re.compile(r"(?i)(?:any|each|every) (?!\w+[^\Wsui]s\b(?!['’]))(.+)")  # but "any names" is a class
_ONE = re.compile(r"(?i)an? |(?:the |\w+['’]s )(?:\w+ )?\w*[^\Ws](?: of |$)")
# As in "(with its unit)". It is for the model's listing: Yes or No cannot move a phrase's edges.
_EDGES = re.compile(r" \(with(?:out)? (?:its|their|the) [^()]*\)")
_ABOUT_EDGES = re.compile(r"(?i)\b(?:with(?:out)? (?:its|their|the)|parts? of|alone)\b")
_BETWEEN_KINDS = re.compile(r",? or |, ")
_VOWEL = re.compile(r"(?i)[aeio]|u(?!ni|s)")
_DEFINITION = re.compile(r'\s*(?:marks labelled ("(?:[^"\\]|\\.)*")|([a-z, ]+?))\s*>=\s*(0?\.\d*[1-9]\d*)\s*')


@dataclass(frozen=True)
class Question:
    subject: str  # the rule's sentence, less its verb
    is_exception: bool = False
    finders: tuple[str, ...] = (ANY,)
    only_label: str | None = None  # for an exception that is asked about some marks alone
    threshold: float = 0.5
    rule: str = ""
    label: str = ""  # of its marks

    @property
    def lists(self) -> bool:
        """Whether the model is to list further phrases for it."""
        return ANY in self.finders and not self.is_exception

    @property
    def definition(self) -> str:
        labelled = f"marks labelled {json.dumps(self.only_label, ensure_ascii=False)}"
        return (
            f"{', '.join(self.finders) if self.only_label is None else labelled} >= {format_threshold(self.threshold)}"
        )

    def list_kinds(self) -> list[str]:
        """The items of a subject such as "any date, year or length of time"."""
        subject = _EDGES.sub("", self.subject)
        return _BETWEEN_KINDS.split(each[1]) if (each := _EACH.fullmatch(subject)) else [subject]

    def asks_for_name_of(self, noun: str) -> bool:
        """As "any name of the patient" does of "patient", which is then no answer to it."""
        return bool(re.match(rf"(?i)(?:any|the) names? of (?:an?|the) {re.escape(noun)}\b", self.subject))

    def about(self, phrase: str) -> str:
        """A model answers more sharply about one thing than about a class of them."""
        subject = _EDGES.sub("", self.subject)
        if each := _EACH.fullmatch(subject):
            subject = f"{'an' if _VOWEL.match(each[1]) else 'a'} {each[1]}"
        elif not _ONE.match(subject):
            return f'Is "{phrase}" one of these: {subject}?'
        # It would take "a town or a region?" as a choice, and name one.
        return f'Is "{phrase}" {subject}?{" Yes or No." if " or " in subject else ""}'


def parse_sentence(text: str) -> Question | None:
    """The question of a sentence such as "Mark X." or "Never mark X.", or None for any other."""
    if not (parts := _SENTENCE.fullmatch(" ".join(text.split()))) or _MORE.search(subject := parts[2] or parts[3]):
        return None
    is_exception = bool(parts[1] or parts[3])
    spares_too_much = is_exception and (_REVERSED.search(subject) or _ABOUT_EDGES.search(subject))
    return None if spares_too_much else Question(subject, is_exception)


@lru_cache(maxsize=1024)
def parse_question(text: str, definition: str) -> Question:
    """Raises ValueError, with the cause."""
    if not (question := parse_sentence(text)):
        raise ValueError('a question is one sentence that starts as "Mark", "Never mark" or "Choose X when"')
    parts = _DEFINITION.fullmatch(definition)
    named = {name.strip() for name in (parts[2] or ANY).split(",")} if parts else {""}
    if not parts or named - set(FINDERS):
        raise ValueError(f'write some of {", ".join(FINDERS)}, and then a threshold below 1, as in "{USUAL}"')
    if (ANY not in named) if question.is_exception else parts[1]:
        raise ValueError(f'an exception is asked about "{ANY}" or about labelled marks, and only it about those')
    finders = tuple(finder for finder in FINDERS if finder in named)
    return replace(question, finders=finders, only_label=parts[1] and json.loads(parts[1]), threshold=float(parts[3]))


def list_questions(rules: list[Rule]) -> list[Question]:
    return [
        replace(parse_question(rule["text"], rule["question"]), rule=rule["id"], label=rule.get("label") or "")
        for rule in model_rules(rules)
        if "question" in rule and not parse_condition(rule["text"])
    ]


def is_prohibition(rule: Rule) -> bool:
    """Whether it only forbids, as a question or not."""
    return bool(_PROHIBITION.match(rule["text"]))


def choose_definition(text: str, before: str = "") -> str:
    """For a new wording of a rule that was defined as `before`. Empty where it is no question."""
    with suppress(ValueError):
        if (kept := parse_question(text, before)).is_exception:  # rewording is not to make it spare more
            return replace(kept, threshold=max(kept.threshold, 0.5)).definition
    return USUAL if parse_sentence(text) else USUAL_CONDITION if parse_condition(text) else ""


def is_outdated(rule: Rule) -> bool:
    """Whether the definition was tuned on another sentence. "figures" would keep "Mark illnesses." from running."""
    tuned, now = str(rule.get("provenance", {}).get("tuned", "")), note_tuning(rule["text"], str(rule.get("question")))
    (old_words, _, old_finders), (words, _, finders) = tuned.partition(" "), now.partition(" ")
    return bool(tuned) and old_words != words and old_finders == finders
