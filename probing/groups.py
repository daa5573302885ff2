"""Edits that are alike. A small model names one coherent group well, and a mixed list badly."""

from collections.abc import Sequence

from macgraph.probing.atomic import split_words
from macgraph.probing.traces import EditTrace
from macgraph.state.probe import StrategyKind, strategy_kind

MIN_JACCARD = 0.34  # the share of their words that two edits have in common


def group_edits(traces: Sequence[EditTrace]) -> list[list[EditTrace]]:
    groups: list[tuple[object, set[str], list[EditTrace]]] = []
    for trace in traces:
        assert trace.edit
        words = _stem_words(trace)
        action = trace.edit.action, {word for word in words if word.isdigit()}  # 5 and 500 make different edits
        near = [(_jaccard(words, theirs), members) for its, theirs, members in groups if its == action]
        overlap, members = max(near, key=lambda pair: pair[0], default=(0, []))
        if overlap >= MIN_JACCARD:
            members.append(trace)
        else:
            groups.append((action, words, [trace]))
    return [members for _, _, members in groups]


def classify_group(group: Sequence[EditTrace], among: Sequence[EditTrace]) -> StrategyKind:
    """Whether a group is good: it succeeds at least half the time, or twice as often as edits do in general."""
    return strategy_kind(_success_rate(group) >= min(0.5, 2 * _success_rate(among)))


def is_fluke(group: Sequence[EditTrace]) -> bool:
    """Whether just one edit of the group succeeded."""
    return sum(bool(trace.success) for trace in group) == 1


def rank_groups(kind: StrategyKind, groups: Sequence[list[EditTrace]]) -> list[list[EditTrace]]:
    """The groups that have that outcome, the largest and purest first."""

    def weight(group: list[EditTrace]) -> float:
        return sum(strategy_kind(trace.success) == kind for trace in group) ** 2 / len(group)

    return sorted((group for group in groups if weight(group)), key=weight, reverse=True)


def _success_rate(traces: Sequence[EditTrace]) -> float:
    return sum(bool(trace.success) for trace in traces) / len(traces)


def _stem_words(trace: EditTrace) -> set[str]:
    """The stems of an edit's words, without the prompt's own, which are its topic and not what the edit does."""
    assert trace.edit
    words = split_words(trace.edit.new or trace.edit.concept)
    own = set(split_words(trace.before)) if trace.edit.new else set()
    return {"0" * len(w) if w[0].isdigit() else w[:4] for w in words if w not in own or not w.isalpha()}


def _jaccard(first: set[str], second: set[str]) -> float:
    return len(first & second) / max(1, len(first | second))
