"""TAB's own measures (Pilán and others, 2022): recall of whole entities, precision by tokens."""

from collections import Counter
from collections.abc import Iterable

import regex

from macgraph.labels.tab import list_entity_mentions
from macgraph.rules.ranges import covered_by
from macgraph.state.example import Example, Json, Range, Span, fold

_TOKEN = regex.compile(r"\w+")
# TAB lets these stay in a mention that counts as masked. It finds them with a tagger, and this is a list.
_HARMLESS = frozenset(
    """a about an and as at before between but by during for from in into mr mrs ms no nor nr of on or over s since the
    to under until with""".split()  # noqa: SIM905
)


def count_entities(example: Example, marks: Iterable[Range | Span]) -> Counter[str]:
    """An entity is masked only if all its mentions are. Without TAB's own entities, equal phrases are one."""
    places = [(start, end) for start, end, *_ in marks]
    marked = {at for start, end in places for at in range(start, end)}
    known = list_entity_mentions(example.source)
    entities: dict[str, list[tuple[Range, str]]] = {}
    for span in example.spans:
        entity, kind = known.get((span.start, span.end), (fold(example.text[span.start : span.end]), ""))
        entities.setdefault(entity, []).append(((span.start, span.end), kind))
    counts: Counter[str] = Counter()
    for mentions in entities.values():
        words = (word for place, _ in mentions for word in _TOKEN.finditer(example.text, *place))
        is_masked = all(word[0].lower() in _HARMLESS or marked.issuperset(range(*word.span())) for word in words)
        kinds = {kind for _, kind in mentions}
        for name in ("all", *(["direct"] if "direct" in kinds else ["quasi"] if "quasi" in kinds else [])):
            counts.update({name: 1, f"{name} masked": is_masked})
    is_private = covered_by((span.start, span.end) for span in example.spans)
    tokens = {word.span() for place in places for word in _TOKEN.finditer(example.text, *place)}
    counts.update({"tokens": len(tokens), "tokens masked": sum(map(is_private, tokens))})
    return counts


def summarise_entities(counts: Counter[str]) -> dict[str, Json]:
    names = {"all": "entity_recall", "direct": "direct_recall", "quasi": "quasi_recall", "tokens": "token_precision"}
    return {name: round(100 * counts[f"{key} masked"] / counts[key], 1) for key, name in names.items() if counts[key]}
