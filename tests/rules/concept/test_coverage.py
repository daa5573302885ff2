"""No label is left unmarked for want of a gain, of room, or of an encoder that reads its script."""

import shutil

import pytest
from samples import labelled, letters, read_json, spanning

import macgraph
from macgraph.learning.fitting import MULTILINGUAL
from macgraph.state.settings import DEFAULT_ENCODER

TEXT = "Ms Zqxyz wrote from Lima on 7 May 1961 about $384."
PRIVATE = ["Ms Zqxyz", "7 May 1961", "$384"]
RUSSIAN = [spanning(f"Клиент Иванов звонил {n} раз.", "Иванов") for n in range(10)]


def marked(rules):
    return [span["text"] for span in rules.invoke(TEXT)]


def list_definitions(run):
    return [rule["concept"].split()[0] for rule in read_json(run.constitution_file)["rules"] if "concept" in rule]


def fill(count):
    return [{"pattern": f'"unheard{letter}"'} for letter in "abcdefghijklmnopqrstuvwxyz"[:count]]


def with_towns(records):
    """Most towns are not labelled, so a rule for them alone scores lower."""
    kinds = ("people", "dates", "amounts", "towns")
    return [labelled(record["text"], kinds=kinds[: 3 + (n % 10 == 0)]) for n, record in enumerate(records)]


def test_a_concept_that_gains_nothing_alone_shares_a_rule(teach, run, monkeypatch):
    monkeypatch.setattr("macgraph.rules.concept.search.THRESHOLDS", (0.01,))
    monkeypatch.setattr("macgraph.rules.concept.groups.Grouper._lacks_evidence", lambda self, group: False)
    rules = teach(with_towns(letters(60)), kinds="concept", val=with_towns(letters(20, 500)))
    assert "Lima" in marked(rules)
    assert [definition.endswith("|towns") for definition in list_definitions(run)].count(True) == 1
    assert rules.summary["verdicts"] == {"concept accepted": 3}


def test_failed_concepts_do_not_end_the_search(teach, run, monkeypatch):
    monkeypatch.setattr("macgraph.learning.search.PATIENCE", 0)
    assert marked(teach(kinds="concept")) == PRIVATE


def test_a_concept_that_other_rules_cover_is_not_merged(teach, run):
    assert marked(teach(kinds="concept", start_from=[{"pattern": "number month number"}])) == PRIVATE
    assert sorted(list_definitions(run)) == ["amounts", "people"]


@pytest.mark.parametrize(("given", "learned"), [(2, 2), (3, 1)])
def test_concepts_merge_to_fit_the_room_that_starting_rules_leave(teach, run, given, learned):
    assert marked(teach(kinds="concept", start_from=fill(given), max_rules=4)) == PRIVATE
    assert len(list_definitions(run)) == learned


def test_concepts_take_room_that_is_kept_for_prose(teach, run, server):
    teach(kinds="concept,prose", base_url=server.url, start_from=fill(3), max_rules=4, epochs=1)
    assert [sorted(names.split("|")) for names in list_definitions(run)] == [["amounts", "dates", "people"]]


def test_no_room_for_concepts_is_refused_at_the_start(teach, run, tiny_encoder):
    with pytest.raises(macgraph.InputError, match="no room for concept rules; raise --max-rules above 4"):
        teach(start_from=fill(4), max_rules=4)
    assert not run.path.exists()
    macgraph.learn(letters(24), out="patterns", no_model=True, max_rules=2)
    with pytest.raises(macgraph.InputError, match="no room for concept rules"):
        macgraph.fork("patterns", out="fork", kinds="pattern,concept", encoder=tiny_encoder)


def test_a_full_list_that_has_every_concept_needs_no_room(teach, run):
    teach(max_rules=3)
    assert marked(teach(out="again", start_from=run.path, max_rules=3)) == PRIVATE


def read_setting(run, name):
    return read_json(run.path / "run.json")["settings"][name]


def test_another_script_gets_the_multilingual_encoder_and_forks_keep_it(caplog):
    run = macgraph.Run.create(RUSSIAN, out="run", kinds="concept")
    macgraph.resume("run")
    assert caplog.text.count(f"so the encoder is {MULTILINGUAL['encoder']}") == 1
    assert macgraph.load("run").engine.weights.about["encoder"] == MULTILINGUAL["encoder"]
    assert read_setting(run.fork(out="fork", beta=2), "encoder") == MULTILINGUAL["encoder"]


@pytest.mark.parametrize(
    ("examples", "named", "setting", "chosen"),
    [
        (RUSSIAN, {"encoder": DEFAULT_ENCODER}, "encoder", DEFAULT_ENCODER),
        (letters(10), {}, "encoder", DEFAULT_ENCODER),
        ([spanning(f"{r['text']} 王伟", "王伟") for r in letters(10)], {}, "encoder", MULTILINGUAL["encoder"]),
        ([{"text": f"Привет {n}", "label": "ab"[n % 2]} for n in range(10)], {}, "embedder", MULTILINGUAL["embedder"]),
    ],
)
def test_the_model_follows_the_script_unless_one_is_named(examples, named, setting, chosen):
    assert read_setting(macgraph.Run.create(examples, out="run", kinds="concept", **named), setting) == chosen


def test_fetch_takes_the_multilingual_models_when_asked(cli):
    usual, more = (cli("fetch", "--kinds", "concept", *flag).out for flag in ([], ["--multilingual"]))
    assert (usual.count("multilingual-"), more.count("multilingual-")) == (1, 2)


def test_lint_names_a_concept_that_the_weights_lack(teach, run, cli):
    teach()
    (run.path / "own.md").write_text("- Concept: `people`\n- Concept: `towns`", encoding="utf-8")
    result = cli("lint", run.path / "own.md")
    assert (result.status, 'Rule 2: the concept "towns" was never taught' in result.out) == (1, True)
    assert cli("lint", shutil.copy(run.path / "own.md", "alone.md")).status == 0
