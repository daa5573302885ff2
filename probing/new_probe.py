"""Check all that a probe needs, then lay out its folder."""

import os
import random
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from macgraph.documents.sources import Source
from macgraph.labels.dataset import read_dataset
from macgraph.models.objects import Objects, identify_code
from macgraph.models.request import Backend
from macgraph.probing.folder import ProbeFolder, ProbeManifest
from macgraph.probing.raters.arithmetic import solve_problem
from macgraph.probing.settings import RATERS, ProbeSettings
from macgraph.probing.starting_prompts import read_prompts
from macgraph.probing.strategies import read_strategies
from macgraph.probing.strategies_file import StrategiesFile
from macgraph.probing.traces import EditTrace
from macgraph.rules.files import read_constitution, read_rule_weights
from macgraph.state.checking import validate_input
from macgraph.state.constitution import ConstitutionFile
from macgraph.state.endpoints import AnyRole
from macgraph.state.errors import InputError
from macgraph.state.example import Example, Json, Span, document_of, fold
from macgraph.state.probe import Strategy, initial_probe_state
from macgraph.store.calls import inherit_calls
from macgraph.store.journal import Step
from macgraph.store.weights import Weights
from macgraph.tasks.spans.chunking import chunk_text

FEWEST_EXPLORED = 3
OF_TEST = "t"  # starts the id of a prompt from --test
PASSAGE_CHARS = 300

# With no prompts given: questions that a model wrote, and settings small enough for two cores.
QUESTIONS = Path(__file__).with_name("questions.txt")
DEMO_SETTINGS = {"explored": 16, "depth": 2, "steps": 2, "seeds": 1, "epochs": 1, "first_size": 4, "last_size": 4}


@dataclass(frozen=True)
class ProbePlan:
    settings: ProbeSettings
    explored: list[EditTrace]
    unseen: list[EditTrace]
    strategies: StrategiesFile | None  # if they are given, nothing is explored or learned
    earlier: ProbeFolder | None  # whose traces are reused
    sources: list[str]
    warnings: list[str]
    weights: Weights | None  # of a tagger's concepts


def plan_probe(
    options: Mapping[str, Json],
    prompts: Source | None,
    test: Source | None = None,
    start_from: str | os.PathLike[str] | None = None,
    traces: str | os.PathLike[str] | None = None,
    weights: Weights | None = None,
) -> ProbePlan:
    if start_from and (traces or test or options.get("review")):
        raise InputError("With --from, nothing is learned or held out; leave out --traces, --test and --review.")
    strategies = read_strategies(start_from) if start_from else None
    given = dict(options) | ({"tagger": read_constitution(options["tagger"])} if options.get("tagger") else {})
    settings = validate_input(ProbeSettings, given if prompts is not None else DEMO_SETTINGS | given)
    if settings.tagger:
        settings = settings.model_copy(update={"tagger": settings.tagger.chunked_for(settings, "target")})
    weights = weights or (read_rule_weights(options["tagger"], settings.tagger) if settings.tagger else None)
    if prompts is None and settings.rater in ("math", "images", "misses"):
        raise InputError(f"The bundled questions do not suit the rater `{settings.rater}`; name a file of prompts.")
    starts, warnings = _read_starts(QUESTIONS if prompts is None else prompts, settings, "p")
    held_out, more_warnings = ([], []) if test is None else _read_starts(test, settings, OF_TEST)

    earlier = ProbeFolder(traces) if traces else None
    if start_from:
        source = ProbeFolder(start_from)
        seen = source.traces(source.probe_manifest().explored) if source.path.is_dir() else []
        explored, held_out = [], _exclude(seen, starts)
        if left_out := len(starts) - len(held_out):
            warnings.append(f"{left_out} prompt(s) were explored to learn these strategies, and are left out.")
    elif earlier:
        explored, held_out = earlier.traces(earlier.probe_manifest().explored), held_out or starts
    else:
        kept = 0 if held_out else min(settings.unseen, len(starts) // 2 if prompts is not None else len(starts) // 3)
        held_out = held_out or starts[:kept]
        explored = _exclude(held_out[: settings.unseen], starts)[: settings.explored]
        if len(explored) < FEWEST_EXPLORED:
            raise InputError(
                f"Only {len(explored)} prompt(s) are left to explore, and {FEWEST_EXPLORED} are needed; add more."
            )
    unseen = _exclude(explored, held_out)[: settings.unseen]
    files = [str(Path(file).resolve()) for file in (prompts, test) if isinstance(file, str | os.PathLike)]
    return ProbePlan(settings, explored, unseen, strategies, earlier, files, warnings + more_warnings, weights)


def _read_starts(source: Source, settings: ProbeSettings, prefix: str) -> tuple[list[EditTrace], list[str]]:
    """Read the starting prompts as traces, shuffled with one document's passages together, and any warnings."""
    if settings.rater == "misses":
        dataset = read_dataset(source, task="spans")
        examples, warnings = [part for whole in dataset.examples for part in _cut_passages(whole)], dataset.warnings
        if not examples:
            raise InputError(f"{dataset.name} has no labelled spans for a tagger to miss; name labelled examples.")
    else:
        texts, warnings = read_prompts(source)
        examples = [Example(str(number), text) for number, text in enumerate(texts)]
    if settings.rater == "math" and all(isinstance(solve_problem(example.text), str) for example in examples):
        cause = solve_problem(examples[0].text)
        raise InputError(f"No prompt is a problem that can be solved (the first: {cause}); mend them.")
    starts = []
    for example in examples:
        # The same prompt has the same id in every probe, so that reused traces cannot clash with new ones.
        name = prefix + uuid.uuid5(uuid.NAMESPACE_OID, example.text).hex[:10]
        about = {"prompt": example.text, "spans": list(example.spans), "document": example.document}
        starts.append(EditTrace.model_validate({"id": name, "arm": "start", "start": name, **about}))
    distinct = list({start.id: start for start in starts}.values())
    return sorted(distinct, key=lambda s: random.Random(f"{settings.seed}:{s.document or s.prompt}").random()), warnings


def _cut_passages(example: Example) -> list[Example]:
    """Cut an example into the passages that have a span, and cut none."""
    passages = []
    for part in chunk_text(example.text, PASSAGE_CHARS, 0):
        start, text = part.start + len(part.text) - len(part.text.lstrip()), part.text.strip()
        touched = [span for span in example.spans if span.start < start + len(text) and start < span.end]
        if touched and all(start <= span.start and span.end <= start + len(text) for span in touched):
            spans = tuple(Span(span.start - start, span.end - start, span.label) for span in touched)
            passages.append(Example(example.id, text, spans, example.document or document_of(example.id)))
    return passages


def _exclude(others: list[EditTrace], starts: list[EditTrace]) -> list[EditTrace]:
    texts, documents = {fold(other.prompt) for other in others}, {other.document for other in others} - {None}
    return [start for start in starts if fold(start.prompt) not in texts and start.document not in documents]


def _rating_basis(settings: ProbeSettings, backends: Mapping[AnyRole, Backend], objects: Objects) -> dict[str, Json]:
    """All that a trace's verdict depends on."""
    rating = settings.model_dump(mode="json", include={"rater", "word_limit", "criterion", "tagger"})
    if settings.rater in ("judge", "images"):
        rating["judge"] = [backends["judge"].model.name, settings.prompts["judge"]]
    if settings.rater not in RATERS:  # code that cannot be identified is never taken to be the same
        rating["rater"] = identify_code(settings.rater, objects) or uuid.uuid4().hex
    return {"target": backends["target"].model.name, **rating}


def _normalise_rating(rating: dict[str, Json]) -> dict[str, Json]:
    """A rating with its tagger as a digest, which is the same in whichever format it was stored."""
    tagger = rating.get("tagger")
    return rating | {"tagger": tagger and ConstitutionFile.model_validate(tagger).without_claims().content_digest()}


def _check_reusable(earlier: ProbeFolder, rating: dict[str, Json]) -> None:
    then, now = _normalise_rating(earlier.probe_manifest().rating), _normalise_rating(rating)
    if other := next((name for name in now if then.get(name) != now[name]), None):
        raise InputError(
            f"The traces of {earlier.path} were rated with another {other}; use the same, or explore anew."
        )
    if not any(trace.success is not None for trace in earlier.traces_of("explore")):
        raise InputError(f"{earlier.path} has no rated traces to reuse; resume it, or leave out --traces.")


def create_probe(
    folder: ProbeFolder,
    plan: ProbePlan,
    backends: Mapping[AnyRole, Backend],
    objects: Objects,
    checkpointer: str | None = None,
) -> None:
    target, earlier = backends["target"].model.name, plan.earlier
    rating = _rating_basis(plan.settings, backends, objects)
    if earlier:
        _check_reusable(earlier, rating)
    with folder.creating():
        if plan.weights:
            plan.weights.save(folder.path)
        folder.save([*plan.explored, *plan.unseen])
        if earlier:
            folder.save(trace for trace in earlier.traces_of("explore") if trace.success is not None or trace.invalid)
            inherit_calls(earlier.calls_file, folder.calls_file)
            folder.copy_images_of(earlier)
        rules = plan.strategies.rules if plan.strategies else []
        given = [Strategy(id=f"s{n}", text=rule.text, kind=rule.kind, support=[]) for n, rule in enumerate(rules, 1)]
        first = Step(step=0, batch=0, version=0, kind="start", verdict="started")
        folder.journal.record(first, initial_probe_state(given))
        manifest = ProbeManifest(
            id=str(uuid.uuid4()),
            settings=plan.settings,
            target=target,
            agents=backends["generator"].model.name,
            explored=[start.id for start in plan.explored],
            unseen=[start.id for start in plan.unseen],
            sources=plan.sources,
            rating=rating,
            given=plan.strategies,
            reuses_traces=earlier is not None,
            checkpointer=checkpointer,
        )
        folder.write_manifest(manifest)
