"""Hugging Face's and Kaggle's token classification: a list of tokens beside a list of their tags."""

from collections import Counter
from collections.abc import Iterator, Sequence

from macgraph.documents.records.json_files import parse_nested
from macgraph.documents.records.record import Fields, ReadContext, Record, normalise_key
from macgraph.labels.layout import Layout
from macgraph.labels.marks import are_marks
from macgraph.labels.tags import are_tags, decode_tags, join_tokens
from macgraph.state.errors import InputError
from macgraph.state.example import Json

_TOKENS = ("tokens", "words", "tokenised_text", "tokenized_text", "token_list")
_TAGS = ("ner_tags", "ner", "tags", "labels", "label", "bio_labels", "bio_tags", "ner_labels", "fine_ner_tags")


def _as_list(fields: Fields, key: str | None) -> Sequence[Json] | None:
    value = parse_nested(fields.get(key or ""), "a record")
    return value if isinstance(value, list | tuple) else None


def _find_keys(fields: Fields, named: str | None = None) -> tuple[str, str] | None:
    """The keys of the tokens and of the tags. Without a list of tokens, the text is split at its spaces."""
    if are_marks(parse_nested(fields.get("spans"), "a record")) or (fields.get("spans") == [] and "text" in fields):
        return None
    tokens = next((key for key in _TOKENS if (words := _as_list(fields, key)) and isinstance(words[0], str)), "")
    lists = {key: own for key in ((normalise_key(named),) if named else _TAGS) if (own := _as_list(fields, key))}
    length = len(_as_list(fields, tokens) or ())
    tags = [key for key, own in lists.items() if are_tags(own)]
    tags += [key for key, own in lists.items() if isinstance(own[0], str | int) and len(own) == length]
    tags += [key for key in lists if tokens and "ner" in key]
    return (tokens, tags[0]) if tags else None


def _to_native(records: list[Record], reading: ReadContext) -> Iterator[Record]:
    candidates = Counter(filter(None, (_find_keys(each.fields, reading.file.answer_column) for each in records[:200])))
    if not (found := max(candidates, key=candidates.__getitem__, default=None)):
        raise InputError(
            f'{reading.name} has no list of "tokens" beside a list of tags; name that with --answer-column.'
        )
    names = reading.file.tag_list or reading.class_names.get(found[1])
    for record in records:
        given = reading.text_in(record, "full_text" if "full_text" in record.fields else "text")
        words, tags = (_as_list(record.fields, key) for key in found)
        words = given.split() if not found[0] and isinstance(given, str) else words
        if tags is None or words is None or (words and not tags):
            reading.note("record(s) have no tags and were left out", record)
            continue
        if len(words) != len(tags):
            raise InputError(f"{record.where}: {len(words)} tokens have {len(tags)} tags; give each token one.")
        words = list(map(str, words))
        spaced = _as_list(record.fields, "trailing_whitespace")
        spaced = spaced if spaced and len(spaced) == len(words) else None
        text, starts = join_tokens(words, given if isinstance(given, str) else None, spaced)
        named = [_name_tag(tag, names, record) for tag in tags]
        yield record.with_fields(text=text, spans=decode_tags(words, named, starts))


def _name_tag(tag: Json, names: Sequence[str] | None, record: Record) -> str:
    if isinstance(tag, str) and not tag.lstrip("-").isdecimal():
        return tag.strip() or "O"
    if not names:
        raise InputError(
            f"{record.where}: the tags are numbers; give their names in order, as in --tag-names O,B-PER,I-PER."
        )
    if not str(tag).isdecimal() or int(tag) >= len(names):
        raise InputError(f"{record.where}: the tag {tag} is not among the {len(names)} names; give all to --tag-names.")
    return names[int(tag)]


def read_class_names(features: Json) -> dict[str, list[str]]:
    """From the features of a Hugging Face data set, as objects or as the JSON in a Parquet file: names by column."""

    def get(feature: Json, name: str) -> Json:
        feature = feature[0] if isinstance(feature, list) and feature else feature
        return feature.get(name) if isinstance(feature, dict) else getattr(feature, name, None)

    found = {key: get(each, "names") or get(get(each, "feature"), "names") for key, each in (features or {}).items()}
    return {normalise_key(key): list(map(str, names)) for key, names in found.items() if isinstance(names, list)}


LAYOUT = Layout("tokens", lambda fields: _find_keys(fields) is not None, _to_native, _TAGS, takes_any_answer=True)
