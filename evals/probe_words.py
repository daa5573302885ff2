"""The word-count experiment of the atomic concept edits paper, sized for two cores."""

from pathlib import Path

from macgraph._driver import Attendance
from macgraph._probing import begin_probe, continue_probe, probe_summary
from macgraph.evals.data_sets import located
from macgraph.probing.folder import ProbeFolder
from macgraph.probing.new_probe import plan_probe
from macgraph.state.errors import InputError, MacgraphError
from macgraph.state.example import Json
from macgraph.state.probe import STEERED

PROMPTS = "lima_wikihow/lima.json"
SETTINGS = {
    **{"rater": "words", "explored": 16, "depth": 2, "epochs": 2, "first_size": 4, "last_size": 4},
    **{"unseen": 43, "steps": 2, "seeds": 1},
}


def probe_words(data: Path, folder: ProbeFolder, attendance: Attendance, options: dict[str, Json]) -> dict[str, Json]:
    """A folder that holds an unfinished probe is continued."""
    prompts = located(data, PROMPTS)
    if not folder.manifest_file.exists():
        begin_probe(folder, plan_probe(SETTINGS | options, prompts), attendance, {})
    elif folder.summary() is None:
        continue_probe(folder, attendance, {}, SETTINGS | options)
    elif (stored := folder.probe_manifest().settings).changed(SETTINGS | options) != stored:
        raise InputError(f"{folder.path} holds a benchmark that ran with other settings; choose another --out.")
    summary = probe_summary(folder)
    if not (steering := summary["steering"]):
        raise MacgraphError(f"Nothing was steered: {summary['not_steered']}.")
    rows = {arm: {"score": steering[arm]["within"][-1]["mean"], **steering[arm]} for arm in STEERED}
    return {**summary, "name": "probe-words", "metric": "success rate", "rows": rows}
