import pytest

import macgraph
from macgraph.state.settings import PRESETS, RETIRED, Settings

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("name", sorted(RETIRED))
def test_a_retired_setting_is_named_and_costs_nothing(learn, server, run, name):
    with pytest.raises(macgraph.InputError, match=f'"{name}" is now decided by the preset, so leave it out'):
        learn(**{name: 1})
    assert (server.calls, run.path.exists()) == ([], False)


def test_a_retired_setting_gets_one_sentence_at_the_command_line(cli, data):
    result = cli("learn", data, "--no-model", "--out", "run", "--set", "prune=false")
    assert (result.status, result.err.count("\n"), '"prune" is now decided' in result.err) == (2, 1, True)


def test_the_learn_fixture_leaves_the_default_preset_as_users_get_it(learn, run):
    learn()
    assert run.manifest().settings.model_dump().items() >= PRESETS["default"].items()


def test_another_preset_replaces_what_the_first_had_set_and_keeps_the_rest():
    assert Settings(epochs=7).changed({"preset": "paper"}) == Settings(preset="paper", epochs=7)
