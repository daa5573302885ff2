"""The size of a chunk goes by the model, unless it is given."""

import pytest

import macgraph
from macgraph.evals.benchmark import Benchmark
from macgraph.evals.data_sets import DataSet
from macgraph.learning import demo
from macgraph.learning.new_run import plan_run
from macgraph.probing.new_probe import plan_probe
from macgraph.state.checking import validate_input
from macgraph.state.settings import DEFAULT_MODEL, Settings

SERVER = "http://localhost:8000/v1"
SMALL, USUAL = {"size": 400, "overlap": 50}, {"size": 1200, "overlap": 120}
BY_MODEL = [
    ({}, SMALL),
    ({"model": DEFAULT_MODEL}, SMALL),
    ({"model": "HuggingFaceTB/SmolLM2-1.7B-Instruct"}, SMALL),
    ({"model": "larger.gguf"}, USUAL),
    ({"base_url": SERVER}, USUAL),
]


def longest_chunk(task):
    return max(len(passage.text) for passage in task.passages("word " * 1000))


@pytest.mark.parametrize(
    ("given", "chunking"),
    [
        *BY_MODEL,
        ({"agent_base_url": SERVER}, SMALL),
        ({"roles": {"annotator": {"base_url": SERVER}}}, USUAL),
        ({"program": "tagger.py:tag"}, USUAL),
        ({"chunking": {"size": 1200}}, USUAL),
        ({"base_url": SERVER, "chunking": {"size": 400}}, SMALL),
        ({"chunking": {"size": 400, "overlap": 0}}, {"size": 400, "overlap": 0}),
    ],
)
def test_a_run_takes_the_chunks_of_its_annotator_unless_it_is_given_some(given, chunking):
    plan = plan_run(validate_input(Settings, given), demo.TRAIN, demo.VAL, None, None)
    assert plan.settings.chunking.model_dump() == chunking


@pytest.mark.parametrize(("options", "chunking"), BY_MODEL)
def test_a_bare_list_takes_the_chunks_of_its_model(options, chunking):
    assert longest_chunk(macgraph.load(["Mark dates."], **options).engine.task) == chunking["size"]


def test_a_bare_list_does_not_take_its_chunks_to_another_model(server, tmp_path):
    macgraph.load(["Mark dates."]).save(tmp_path / "saved.json")
    macgraph.load(tmp_path / "saved.json", base_url=server.url).invoke("word " * 200)
    assert len(server.calls) == 1


def test_a_bare_list_is_exported_alike_whether_or_not_it_was_loaded():
    assert macgraph.export(macgraph.load(["Mark dates."]), "prompt") == macgraph.export(["Mark dates."], "prompt")


def test_a_constitution_keeps_its_chunks_on_another_model():
    assert longest_chunk(macgraph.load({"rules": ["Mark dates."], "chunking": USUAL}).engine.task) == 1200
    assert (
        longest_chunk(macgraph.load({"rules": ["Mark dates."], "chunking": SMALL}, base_url=SERVER).engine.task) == 400
    )


@pytest.mark.parametrize(("model", "chunking"), BY_MODEL)
def test_the_peers_get_the_same_chunks(model, chunking, tmp_path):
    assert longest_chunk(Benchmark(DataSet([], [], []), tmp_path, model, {}).task) == chunking["size"]


@pytest.mark.parametrize(("target", "chunking"), [({}, SMALL), ({"target_base_url": SERVER}, USUAL)])
def test_a_probed_tagger_takes_the_chunks_of_the_target(target, chunking):
    plan = plan_probe({"tagger": ["Mark dates."], **target}, demo.TRAIN)
    assert plan.settings.tagger.chunking.model_dump() == chunking
