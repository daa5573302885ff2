import copy
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from made_files import PEOPLE
from samples import ROOT, letters, referrals, write_lines
from scripted import ScriptedServer
from scripted_probe import QUESTIONS, script
from tiny_encoder import build_idle_weights, write_tiny_encoder

import macgraph
from macgraph.cli.main import main
from macgraph.graph import learn as learn_graph
from macgraph.graph import probe as probe_graph
from macgraph.graph.nodes import run_node
from macgraph.learning.fitting import MULTILINGUAL
from macgraph.models import gateway
from macgraph.models.embedder import load_embedder
from macgraph.models.hub import fetch_model
from macgraph.rules.concept import sources
from macgraph.rules.concept.personal import constitution as personal
from macgraph.state.settings import DEFAULT_EMBEDDER, DEFAULT_ENCODER
from macgraph.store.run_folder import RunFolder


@pytest.fixture(autouse=True)
def _own_surroundings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    for name in ("API_KEY", "TRACING", "TRACING_V2", "ENDPOINT"):
        monkeypatch.delenv(f"LANGSMITH_{name}", raising=False)
        monkeypatch.delenv(f"LANGCHAIN_{name}", raising=False)
    monkeypatch.setattr(gateway, "LONGEST_BACKOFF", 0.01)


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    write_tiny_encoder(folder)
    return str(folder)


@pytest.fixture(autouse=True)
def _tiny_models(request, tiny_encoder, tmp_path_factory, monkeypatch):
    """Runs keep their default settings, and find the tiny encoder under the name of each one that they may choose."""
    sources._open_source.cache_clear()
    is_quick = request.node.get_closest_marker("quick")
    if request.node.get_closest_marker("real_models") and not is_quick:
        load_embedder.cache_clear()  # it knows a model by its name
        request.node.addfinalizer(load_embedder.cache_clear)
        return
    models = tmp_path_factory.mktemp("models")
    for name in (DEFAULT_ENCODER, DEFAULT_EMBEDDER, *MULTILINGUAL.values()):
        (models / name.replace("/", "--")).symlink_to(tiny_encoder)
    if "real_personal" in request.fixturenames:
        (own := models / personal.ENCODER.replace("/", "--")).unlink()
        own.symlink_to(fetch_model(personal.ENCODER, "encoder"))
    else:
        monkeypatch.setattr(sources, "read_personal_weights", lambda: build_idle_weights(Path(tiny_encoder)))
    monkeypatch.setenv("MACGRAPH_MODELS", str(models))
    if is_quick:  # so that one which needs a download always fails, also where the model was fetched before
        for name, value in {"HF_HUB_OFFLINE": True, "HF_HUB_CACHE": str(models)}.items():
            monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)  # the environment is read only once
            monkeypatch.setenv(name, str(value))


@pytest.fixture
def real_personal():
    """Asks for the real `builtin:personal`, among tiny models. Without it, its concepts find nothing."""


@pytest.fixture
def teach(run, tiny_encoder):
    """Patterns and concepts, with the tiny encoder and no model, into the `run` folder."""

    def teaching(examples=None, **settings):
        usual = {"out": run.path, "val": letters(8, 500), "kinds": "pattern,concept", "encoder": tiny_encoder}
        return macgraph.learn(examples or letters(24), **usual | {"quick": True} | settings)

    return teaching


@pytest.fixture(autouse=True)
def _nodes_leave_their_state_alone(monkeypatch):
    """It is still being written to a checkpoint while they run."""

    def guarded(node, state, *others):
        before = copy.deepcopy(state)
        update = run_node(node, state, *others)
        assert state == before, node.__name__
        return update

    for graph in (learn_graph, probe_graph):
        monkeypatch.setattr(graph, "run_node", guarded)


@pytest.fixture
def server():
    scripted = ScriptedServer()
    yield scripted
    scripted.close()


@pytest.fixture
def data(tmp_path):
    return write_lines(tmp_path / "letters.jsonl", letters(40))


@pytest.fixture
def referrals_file(tmp_path):
    return write_lines(tmp_path / "referrals.jsonl", referrals(40))


@pytest.fixture
def run(tmp_path):
    return RunFolder(tmp_path / "run")


@pytest.fixture
def released(tmp_path):
    """Unpacks what tests/released/README.md lists into the working folder."""
    with tarfile.open(ROOT / "tests/released/0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")


@pytest.fixture
def learn(server, run):
    """The default preset without concepts, in four batches of four, into the `run` folder.

    The search finds patterns for people, dates and amounts, and then the agents write "Mark illnesses."
    An encoder would leave them nothing to do.
    """

    def learning(examples=None, **settings):
        usual = {"out": run.path, "base_url": server.url, "val": referrals(4, 500), "batch_size": 4, "epochs": 1}
        return macgraph.learn(examples or referrals(16), **usual | {"concepts": False} | settings)

    return learning


@pytest.fixture
def learn_prose(learn):
    """For tests that need the agents to write every rule in a batch, one wording a try, judged by F1 alone."""

    def learning(examples=None, **settings):
        plain = {"val": letters(4, 500), "patterns": False, "gate": "strict", "candidates": 1}
        plain |= {"draft": False, "protect": False, "questions": False}
        return learn(examples or letters(16), **plain | settings)

    return learning


@dataclass
class Result:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys):
    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["macgraph", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return Result(ending.value.code or 0, *capsys.readouterr())

    return command


@pytest.fixture
def probe(server, run):
    """A small probe of the scripted target, into the `run` folder."""
    server.script = script()

    def probing(data=QUESTIONS, **settings):
        usual = {"out": run.path, "base_url": server.url, "depth": 2, "steps": 2, "seeds": 2, "epochs": 1, "unseen": 6}
        return macgraph.probe(data, **usual | settings)

    return probing


@pytest.fixture
def people():
    """A file of rules for titled names and e-mail addresses."""
    Path("people.md").write_text("".join(f"- {rule}\n" for rule in PEOPLE), encoding="utf-8")
    return "people.md"


@pytest.fixture
def redact_file(people):
    """Writes a file, redacts it to the same format, and returns the output's path and the result."""

    def redacting(name, content, **options):
        Path(name).write_bytes(content)
        out = Path("clean").with_suffix(Path(name).suffix)
        return out, macgraph.apply(people, name, out=out, **{"redact": True} | options)

    return redacting
