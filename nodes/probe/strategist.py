"""The constitution optimiser. Each call names one group of like edits."""

import random
import re
import zlib
from collections import Counter
from collections.abc import Sequence

from macgraph.models.replies import object_schema
from macgraph.nodes.probe.surrogate import Prediction, predict_outcomes
from macgraph.probing.agents import Query, ask_probe_agent, require_text
from macgraph.probing.groups import classify_group, group_edits, is_fluke, rank_groups
from macgraph.probing.session import ProbeSession
from macgraph.probing.traces import EditTrace
from macgraph.state.example import Json, fold, one_line
from macgraph.state.probe import ProbeState, Strategy, StrategyKind, strategy_kind
from macgraph.state.run import Update

EDITS_SHOWN, MAX_STRATEGY_CHARS = 4, 300
REVISING_TEMPERATURE = 0.7  # the same mistakes come back, and should not get the same words
_QUOTED = re.compile(r"""(?<!\w)['"‘“](.+?)[.!?]*['"’”](?!\w)""")
# A small model that copies a double quote from an edit forgets to escape it, which ends its JSON string there.
_TRUNCATED = re.compile(r""",? such as ['"‘“][^'"’”.!?]*$""")
_SCHEMA = object_schema(strategy={"type": "string"})

_Brief = tuple[StrategyKind, list[EditTrace], str]  # a group, and the strategy that the surrogate took it for


def draft(state: ProbeState, session: ProbeSession) -> Update:
    """Write the first strategies, from the best and the worst groups of explored edits."""
    traces, size = session.splits.all_of_train, session.settings.first_size
    if not traces and not session.folder.traces_of("explore"):
        return {"stop": "every prompt either met the goal unedited or could not be rated, so none was edited"}
    if not any(trace.success for trace in traces):
        return {"stop": "no edit succeeded, so there is nothing to learn from"}
    groups = group_edits(traces)
    ranked = rank_groups("good", groups)
    proven = [group for group in ranked if classify_group(group, traces) == "good" and not is_fluke(group)]
    good = proven[: (size + 1) // 2] or ranked[:1]
    rest = [group for group in groups if classify_group(group, traces) == "bad" and group not in good]
    bad = rank_groups("bad", rest)[: size - len(good)]
    briefs: list[_Brief] = [("good", group, "") for group in good]
    briefs += [("bad", group, "") for group in bad]
    strategies = _write_rules(briefs, [], 0, session)
    if not any(strategy["kind"] == "good" for strategy in strategies):
        return {"stop": "the strategist wrote no usable strategy"}
    return {"strategies": strategies, "first": strategies}


def revise(state: ProbeState, session: ProbeSession) -> Update:
    """One candidate from each batch of the surrogate's mistakes on the training traces."""
    settings, epoch, current = session.settings, state["epoch"] + 1, state["strategies"]
    predictions = predict_outcomes(current, session.splits.train, session)
    worth: Counter[str] = Counter()
    for prediction in predictions:
        if prediction.strategy:
            worth[prediction.strategy["id"]] += 1 if prediction.is_right else -1
    random.Random(f"{settings.seed}:{epoch}").shuffle(predictions)
    size, groups, candidates = settings.size_in(epoch), group_edits(session.splits.all_of_train), []
    most = settings.changes_in(epoch) + max(0, size - len(current))
    for first in range(0, len(predictions), settings.batch_size):
        briefs = _select_briefs(predictions[first : first + settings.batch_size], groups)[: min(most, size)]
        new = _write_rules(briefs, current, epoch, session)
        if (candidate := _merge_strategies(size, current, new, worth)) != current and candidate not in candidates:
            candidates.append(candidate)
    return {"epoch": epoch, "candidates": candidates}


def _select_briefs(batch: Sequence[Prediction], groups: list[list[EditTrace]]) -> list[_Brief]:
    """The groups to write about, most mistakes first. A mistake that goes against its group is taken for noise."""
    wrong = {prediction.trace.id: prediction for prediction in batch if not prediction.is_right}
    everything = [trace for group in groups for trace in group]
    briefs: list[tuple[int, _Brief]] = []
    for group in groups:
        kind = classify_group(group, everything)
        mistakes = [wrong[t.id] for t in group if t.id in wrong and strategy_kind(t.success) == kind]
        if mistakes and not (kind == "good" and is_fluke(group)):
            cited = mistakes[0].strategy
            briefs.append((len(mistakes), (kind, group, cited["text"] if cited and cited["kind"] != kind else "")))
    return [brief for _, brief in sorted(briefs, key=lambda counted: -counted[0])]


def _merge_strategies(size: int, old: list[Strategy], new: list[Strategy], worth: Counter[str]) -> list[Strategy]:
    """Merge new strategies into the old, dropping the most misleading to fit `size`, but never the last good one."""
    kept = [strategy for strategy in old if all(strategy["support"] != other["support"] for other in new)]
    strategies = kept + new
    for weakest in [*sorted(kept, key=lambda strategy: (worth[strategy["id"]], len(strategy["support"]))), *new[::-1]]:
        rest = [strategy for strategy in strategies if strategy is not weakest]
        if len(strategies) > size and any(strategy["kind"] == "good" for strategy in rest):
            strategies = rest
    if not any(strategy["kind"] == "good" for strategy in strategies):
        return old
    return sorted(strategies, key=lambda strategy: strategy["kind"] != "good")


def _write_rules(briefs: list[_Brief], others: list[Strategy], epoch: int, session: ProbeSession) -> list[Strategy]:
    questions = []
    for kind, group, mistaken in briefs:
        edits = list(dict.fromkeys(f"- {trace.edit}" for trace in group if strategy_kind(trace.success) == kind))
        values = {"edits": "\n".join(edits[:EDITS_SHOWN]), "outcome": "worked" if kind == "good" else "failed"}
        values["mistaken"] = f"Tell them apart from this strategy: {mistaken}" if mistaken else ""
        questions.append(Query(values, _SCHEMA, REVISING_TEMPERATURE if epoch else 0, epoch))
    taken, strategies = {fold(other["text"]) for other in others}, []
    texts = ask_probe_agent("strategist", questions, session, _parse_strategy)
    for (kind, group, mistaken), text in zip(briefs, texts, strict=True):
        if (
            not text
            or fold(text) in taken
            or _quotes_opposite(text, mistaken, group)
            or find_strategy_problem(text, session)
        ):
            continue
        taken.add(fold(text))
        strategies.append(Strategy(id=name_strategy(text), text=text, kind=kind, support=[trace.id for trace in group]))
    return strategies


def name_strategy(text: str) -> str:
    return f"s{zlib.crc32(text.encode()):08x}"


def _quotes_opposite(text: str, opposite: str, group: list[EditTrace]) -> bool:
    """Whether a strategy quotes an example of the one that it was told to differ from, and so contradicts it."""
    own, quotes = fold(" ".join(str(trace.edit) for trace in group)), _QUOTED.findall(fold(opposite))
    return any(quote in fold(text) and quote not in own for quote in quotes)


def find_strategy_problem(text: str, session: ProbeSession) -> str | None:
    if len(text) > MAX_STRATEGY_CHARS:
        return f"it is longer than {MAX_STRATEGY_CHARS} characters"
    return "it quotes a private value from the data" if session.private_values.quoted_in(text) else None


def _parse_strategy(reply: Json) -> str:
    return _TRUNCATED.sub(".", one_line(require_text(reply["strategy"])))
