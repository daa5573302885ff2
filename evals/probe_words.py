"""The word-count experiment of the atomic concept edits paper, sized for two cores."""

from collections.abc import Callable
from pathlib import Path

from macgraph import Run
from macgraph.evals.data_sets import locate_data
from macgraph.probing.folder import ProbeFolder
from macgraph.state.errors import InputError, MacgraphError
from macgraph.state.example import Json
from macgraph.state.probe import STEERED

PROMPTS = "lima_wikihow/lima.json"
SETTINGS: dict[str, Json] = {
    **{"rater": "words", "explored": 16, "depth": 2, "epochs": 2, "first_size": 4, "last_size": 4},
    **{"unseen": 43, "steps": 2},
}


def bench_probe_words(
    data: Path, out: Path, seeds: int | None, settings: dict[str, Json], follow: Callable[..., Run]
) -> dict[str, Json]:
    """Run or continue the probe. `follow` opens a run and takes it to its end, with any changed settings."""
    prompts, folder = locate_data(data, PROMPTS), ProbeFolder(out)
    settings = SETTINGS | {"seeds": seeds or 1} | settings
    if not folder.manifest_file.exists():
        run = follow(lambda: Run.create_probe(prompts, out=out, **settings))
    elif folder.summary() and (stored := folder.probe_manifest().settings).changed(settings) != stored:
        raise InputError(f"{out} holds a benchmark that ran with other settings; choose another --out.")
    else:
        run = follow(lambda: Run(out), **{} if folder.summary() else settings)
    summary = run.summary or {}
    if not (steering := summary["steering"]):
        raise MacgraphError(f"Nothing was steered: {summary['not_steered']}.")
    rows = {arm: {"score": steering[arm]["within"][-1]["mean"], **steering[arm]} for arm in STEERED}
    return {**summary, "metric": "success rate", "rows": rows}
