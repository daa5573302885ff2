import pytest
from answer_samples import tickets
from samples import letters

import macgraph
from macgraph.state.settings import DEFAULT_EMBEDDER, DEFAULT_ENCODER, Settings
from macgraph.store.run_folder import RunFolder

pytestmark = pytest.mark.quick


def test_an_unknown_setting_is_named_and_costs_nothing(learn, server, run):
    with pytest.raises(macgraph.InputError, match='"prune" is not valid: there is nothing by that name'):
        learn(prune=1)
    assert (server.calls, run.path.exists()) == ([], False)


def test_an_unknown_setting_gets_one_sentence_at_the_command_line(cli, data):
    result = cli("learn", data, "--no-model", "--out", "run", "--set", "prune=false")
    assert (result.status, result.err.count("\n"), '"prune" is not valid' in result.err) == (2, 1, True)


@pytest.mark.parametrize("examples", [letters(40), tickets(40)], ids=["spans", "classes"])
def test_a_run_that_names_no_kinds_learns_concepts_and_prose_as_users_do(server, examples):
    settings = RunFolder(macgraph.Run.create(examples, out="run", base_url=server.url).path).manifest().settings
    assert (settings.concepts, settings.learns_prose, settings.learns_patterns) == (True, True, "spans" in examples[0])
    assert (settings.encoder, settings.embedder) == (DEFAULT_ENCODER, DEFAULT_EMBEDDER)


def test_another_preset_replaces_what_the_first_had_set_and_keeps_the_rest():
    assert Settings(epochs=7).changed({"preset": "paper"}) == Settings(preset="paper", epochs=7)
