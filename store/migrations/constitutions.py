"""Constitutions of older formats, brought up to date as they are read.

Format 1 has no digest, and its rules name no kind. Formats 1 and 2 could filter the model's marks by their shape.
"""

from collections.abc import Mapping

from macgraph.state.constitution import FORMAT, ConstitutionFile
from macgraph.state.digest import digest_of
from macgraph.state.example import Json
from macgraph.state.rules import PROSE


def migrate_constitution(stored: ConstitutionFile, written: Mapping[str, Json]) -> ConstitutionFile:
    """`stored` is what the present format reads of the JSON `written`. A digest that is wrong stays wrong."""
    if stored.format == FORMAT:
        return stored
    rules = [{"kind": "pattern" if "pattern" in rule else PROSE, **rule} for rule in stored.rules]
    migrated = stored.model_copy(update={"format": FORMAT, "rules": rules})
    if stored.digest is not None and stored.digest != _format_2_digest(stored, written):
        return migrated
    if any(each.get("ignored") for each in _list_combinations(written)):  # other marks earned its scores
        return migrated.as_unverified().model_copy(update={"digest": None})
    return migrated.with_digest() if stored.digest else migrated


def migrate_recorded(stored: ConstitutionFile, combination: Mapping[str, Json]) -> ConstitutionFile:
    """A constitution that was rebuilt from a run's records, which name no format and hold that `combination`."""
    return migrate_constitution(stored.model_copy(update={"format": 1}), {"combination": combination})


def _format_2_digest(stored: ConstitutionFile, written: Mapping[str, Json]) -> str:
    content = stored.model_dump(mode="json", exclude={"format", "digest", "beta"}, exclude_defaults=True)
    for read, original in zip(_list_combinations(content), _list_combinations(written), strict=True):
        read["ignored"] = original.get("ignored")
    left_out = {"id", "kind", "pinned", "provenance"}
    rules = [{key: value for key, value in rule.items() if value and key not in left_out} for rule in stored.rules]
    return digest_of(content | {"rules": rules})


def _list_combinations(content: Mapping[str, Json]) -> list[dict[str, Json]]:
    return [
        part["combination"] for part in (content, content.get("without_examples")) if part and part.get("combination")
    ]
