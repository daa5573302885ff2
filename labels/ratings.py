"""Answers that people rated. A well-rated one is a right answer, and a badly rated one becomes a complaint."""

import re
from collections.abc import Iterator

from macgraph.documents.records import keys
from macgraph.documents.records.json_files import parse_nested
from macgraph.documents.records.record import Fields, ReadContext, Record, fold_keys, is_blank, read_name
from macgraph.state.errors import InputError
from macgraph.state.example import Json, TaskName, fold

GOOD, BAD = 0.7, 0.5  # of the scale: from the first up, and below the second

_RATING = re.compile(r"(?:(?:user|human|feedback|star)_)?(?:score|rating|stars|thumbs?(?:_up)?|reward)")
_OF_FEEDBACK = re.compile("comment|feedback|thumb")
_LOOKS_RATED = re.compile(f"{_OF_FEEDBACK.pattern}|score|rating")
_MAYBE_RATING = ("feedback", "user_feedback", "vote", "correct", "is_correct", "helpful", "liked", "label")
_COMMENTS = ("comment", "comments", "user_comment", "feedback_comment", "feedback", "user_feedback", "reason")
_CORRECTIONS = ("correction", "corrected_output", "expected_output", "expected")
_THUMBS = {
    **dict.fromkeys(("true", "yes", "up", "thumbs up", "👍", "good", "positive", "like", "correct", "pass"), 1.0),
    **dict.fromkeys(
        ("false", "no", "down", "thumbs down", "👎", "bad", "negative", "dislike", "incorrect", "fail"), 0.0
    ),
}
_UNRATED = ("", "nan", "na", "n/a", "null", "none")
_DECORATION = re.compile("[\ufe0f\U0001f3fb-\U0001f3ff]")  # of an emoji
_NUMBER = re.compile(
    r"([-+]?\d{1,9}(?:\.\d+)?(?:e[-+]?\d\d?)?|\.\d+) ?(?:(%)|(stars?)|(?:/|of|out of) ?([1-9]\d{0,3}))?"
)
_OTHERWISE = "If it is no rating, rename it, or pass --format native."


def pick_feedback(fields: Fields) -> Fields:
    """The fields that may rate, criticise or correct an answer. An object under "feedback" holds such fields."""
    merged = fields | fold_keys(parse_nested(fields.get("feedback"), "a record"))
    own = {key: value for key, value in merged.items() if key != "feedback" or not fold_keys(parse_nested(value, key))}
    return {key: own[key] for key in own if _RATING.fullmatch(key) or key in _MAYBE_RATING + _COMMENTS + _CORRECTIONS}


def is_rated(feedback: Fields) -> bool:
    return any(_is_rating(value, True) for key, value in feedback.items() if key not in _CORRECTIONS)


def without_comments(records: list[Record]) -> list[Record]:
    """For finding the text: in rated records that have another, a "comment" is about the answer."""
    present = keys.list_keys(records) - {"comment"}
    if not (any(map(_RATING.fullmatch, present)) and present & set(keys.TEXT)):
        return records
    return [each._replace(fields={k: v for k, v in each.fields.items() if k != "comment"}) for each in records]


def apply_ratings(records: list[Record], task: TaskName, text_key: str, key: str, reading: ReadContext) -> list[Record]:
    """The records with only right answers under `key`, and with a "complaint" where the answer was rated badly."""
    given = [
        {k: v for k, v in pick_feedback(each.fields).items() if k not in (text_key, key) and not is_blank(v)}
        for each in records
    ]
    if key in _CORRECTIONS:
        return records
    if not (rating := _find_rating_key(given, task, reading)):
        for name in sorted(filter(_LOOKS_RATED.search, keys.list_keys(records) - {text_key, key})):
            reading.note('key(s) were not read as feedback, which needs a "score"', f'"{name}"', task == "text")
        return records
    values = [each.pop(rating, None) for each in given]
    comments = [next((str(each[name]).strip() for name in _COMMENTS if name in each), "") for each in given]
    # A model that labels may give its "reason" beside its confidence.
    is_feedback = task == "text" or any(_OF_FEEDBACK.search(name) for each in given for name in (*each, rating))
    if not is_feedback and not _are_verdicts(values, [str(each.fields.get(key)) for each in records]):
        reading.note("key was not read as a rating, as there are no comments", f'"{rating}"')
        return records
    shares = list(_read_shares(records, values, rating, reading))
    pairs = [(fold(str(each.fields.get(text_key))), fold(str(each.fields.get(key)))) for each in records]
    disputed = {pair for pair, share in zip(pairs, shares, strict=True) if share is not None and share < BAD}
    kept = []
    for record, pair, feedback, share, comment in zip(records, pairs, given, shares, comments, strict=True):
        answer, right = record.fields.get(key), next((feedback[k] for k in _CORRECTIONS if k in feedback), None)
        is_bad = share is not None and (share < BAD or (share < GOOD and bool(comment)))
        complaint = {"complaint": {"output": "" if is_blank(answer) else answer, "comment": comment}} if is_bad else {}
        if is_bad and fold(str(right)) == pair[1]:
            right = None
        if right is not None or (is_bad and task == "text"):
            reading.note("answer(s) were rated badly, and are not right answers", record, is_bad)
            kept.append(record._replace(fields=record.fields | {key: right} | complaint))
        elif is_bad:
            reading.note("badly rated answer(s) were left out; give each a correction, or use --task text", record)
        elif share is None or share < GOOD:
            reading.note("answer(s) have no rating, or a middling one with no comment, and were left out", record)
        elif pair in disputed:
            reading.note("well-rated answer(s) were also rated badly, and were left out", record)
        else:
            kept.append(record)
    return kept


def _find_rating_key(given: list[Fields], task: TaskName, reading: ReadContext) -> str | None:
    present = sorted({key for each in given for key in each})
    found = [key for key in present if _RATING.fullmatch(key)] or [
        key
        for key in present
        # A "label" beside an output is a rating only as true or false, which is how TRL's data sets have it.
        if key in _MAYBE_RATING
        and all(_is_rating(each[key], key != "label") for each in given if key in each)
        and (key != "label" or task == "text")
    ]
    if len(found) > 1:
        raise InputError(f"{reading.name}: the rating could be in any of {keys.format_keys(found)}; keep only one.")
    return found[0] if found else None


def _is_rating(value: Json, in_any_form: bool) -> bool:
    word = _normalise(value)
    return word in _THUMBS or bool(_NUMBER.fullmatch(word)) if in_any_form else word in ("true", "false")


def _are_verdicts(values: list[Json], answers: list[str]) -> bool:
    """Whether they are thumbs. Beside a class, a score may also be a model's confidence, or the class as a number."""
    rated = [(answer, _normalise(value)) for answer, value in zip(answers, values, strict=True) if value is not None]
    is_binary = all(word in _THUMBS or word in ("1", "0", "-1") for _, word in rated)
    return is_binary and len(set(rated)) > len({answer for answer, _ in rated})


def _normalise(value: Json) -> str:
    word = fold(_DECORATION.sub("", read_name(value) or "")).replace("_", " ").replace(",", ".")
    return re.sub(r"(?<=\d)\.0+$", "", word.replace("thumbs-", "thumbs ").replace("\u2212", "-"))


def _read_shares(records: list[Record], values: list[Json], key: str, reading: ReadContext) -> Iterator[float | None]:
    """Each rating from 0, the worst, to 1. The scale of bare numbers is decided for the whole file."""
    words = list(map(_normalise, values))
    numbers = list(map(_NUMBER.fullmatch, words))
    bare = {float(number[1]) for number in numbers if number and not any(number.groups()[1:])}
    scale = _detect_scale(bare, key, reading) if bare else (0, 1)
    for record, value, word, number in zip(records, values, words, numbers, strict=True):
        if word in _THUMBS or word in _UNRATED:
            yield _THUMBS.get(word)
            continue
        if number:
            low, high = (0, 100) if number[2] else (1, 5) if number[3] else (0, int(number[4])) if number[4] else scale
            if low <= float(number[1]) <= high:
                yield (float(number[1]) - low) / (high - low)
                continue
        raise InputError(
            f'{record.where}: "{key}" is {keys.format_keys([value])}; write a rating like true, "down", 0.8 or "4/5". '
            + _OTHERWISE
        )


def _detect_scale(numbers: set[float], key: str, reading: ReadContext) -> tuple[int, int]:
    low, high = min(numbers), max(numbers)
    # With only ones, a "score" is a list of thumbs up, but a "rating" may be a list of single stars.
    if "star" in key or (low >= 1 and 4 <= high <= 5):
        scale = 1, 5
    elif low >= -1 and high <= 1 and not (low == 1 and "rating" in key):
        scale = -1 if low < 0 else 0, 1
    else:
        raise InputError(
            f'{reading.name}: "{key}" runs from {low:g} to {high:g}, which does not show its scale; write each with '
            f'its best value, like "{high:g}/10", or as true or false, or from 0 to 1. {_OTHERWISE}'
        )
    reading.note(f"key was read as a rating from {scale[0]} to {scale[1]}", f'"{key}"')
    return scale
