"""Concept rules from learning to redaction, with a tiny encoder that is really taught."""

import json
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from samples import labelled, letters, read_json, read_lines, referrals, write_lines
from scripted import Fail, Say

import macgraph
from macgraph.presidio import ConstitutionRecognizer
from macgraph.rules.concept import recogniser, teaching, tuning
from macgraph.store.weights import list_weights, read_weights

TEXT = "Ms Zqxyz wrote from Lima on 7 May 1961 about $384."
PRIVATE = ["Ms Zqxyz", "7 May 1961", "$384"]


def marked(rules, text=TEXT):
    return [span["text"] for span in rules.invoke(text)]


def concept_rules(run):
    return {rule["concept"].split()[0]: rule for rule in read_json(run.constitution_file)["rules"] if "concept" in rule}


def listed(run, *lines):
    (path := run.path / "own.md").write_text("\n".join(lines), encoding="utf-8")
    return path


def test_each_label_becomes_a_rule_that_names_itself_on_its_marks(teach, run):
    rules = teach()
    learned = concept_rules(run)
    assert {rule["text"] for rule in learned.values()} == {"Mark people's names.", "Mark dates.", "Mark amounts."}
    assert len(rules.rules) == 8 + 3  # the built-in ones, and no pattern that a concept makes needless
    spans = rules.invoke(TEXT)
    assert [(span["text"], span["rule"]) for span in spans] == [
        (text, learned[name]["id"]) for text, name in zip(PRIVATE, ("people", "dates", "amounts"), strict=True)
    ]
    assert all(0.5 < span["confidence"] <= 1 for span in spans)
    results = ConstitutionRecognizer(rules).analyze(TEXT, [])
    assert [result.score for result in results] == [span["confidence"] for span in spans]
    assert rules.scores["validation"]["metric"] == "protection"


def test_the_default_preset_teaches_concepts_before_any_agent_is_asked(run, server):
    rules = macgraph.learn(letters(30), out=run.path, base_url=server.url)
    assert (marked(rules), len(concept_rules(run)), server.of("decision")) == (PRIVATE, 3, [])
    assert any(name.endswith(".up") for name in read_weights(run.path, None).tensors())


def test_a_rule_can_be_removed_by_itself_and_a_pattern_can_use_a_concept(teach, run):
    teach()
    assert marked(macgraph.load(listed(run, "- Concept: `people|amounts`"))) == ["Ms Zqxyz", "$384"]
    text = "Ms Zqabc wrote from Lima. Judge Ms Zqxyz wrote from Oslo."
    excepting = listed(run, "- Concept: `people`", '- Pattern: `except "Judge" [@people]`')
    assert [span for span in marked(macgraph.load(excepting), text) if "Zq" in span] == ["Ms Zqabc"]
    assert marked(macgraph.load(listed(run, '- Pattern: `"Judge" [@people]`')), text) == ["Ms Zqxyz"]
    with pytest.raises(macgraph.InputError, match='"towns" was never taught; there are amounts, dates, people'):
        macgraph.load(listed(run, "- Concept: `towns`"))


def test_a_reviewer_refuses_one_concept_and_moves_anothers_threshold(teach, run):
    problems = []

    def reviewer(question):
        edit = question.get("edit", {})
        problems.append(question.get("problem"))
        if "amounts" in edit.get("concept", ""):
            return {"decision": "refuse", "reason": "Sums are public."}
        if edit.get("concept", "").startswith("dates") and edit["proposed_by"] == "search":
            return {"decision": "reword", "text": "days >= 0.2"}
        return {"decision": "reword", "text": "dates>=.25"} if question.get("problem") else {"decision": "approve"}

    assert marked(teach(reviewer=reviewer)) == PRIVATE[:2]
    assert concept_rules(run)["dates"]["concept"] == "dates >= 0.25"
    assert any('"days" was never taught' in problem for problem in problems if problem)
    assert "No rule covers amounts" in " ".join(run.summary()["warnings"])


def test_weights_are_private_and_travel_with_a_saved_constitution(tiny_encoder, tmp_path):
    rules = macgraph.learn(letters(30), kinds="concept", encoder=tiny_encoder, quick=True)  # its folder is gone
    rules.save("elsewhere/rules.json")
    [weights] = list_weights(tmp_path / "elsewhere")
    assert stat.S_IMODE(weights.stat().st_mode) == 0o600
    assert "Zq" not in Path("elsewhere/rules.json").read_text(encoding="utf-8")
    again = macgraph.load("elsewhere/rules.json")
    assert (marked(again), again.scores) == (PRIVATE, rules.scores)


@pytest.mark.parametrize("fault", ["missing", "damaged"])
def test_rules_without_their_own_weights_fail(teach, run, cli, fault):
    teach()
    [weights] = list_weights(run.path)
    weights.unlink() if fault == "missing" else weights.write_bytes(weights.read_bytes()[:-1] + b"x")
    result = cli("apply", run.path, write_lines(Path("new.jsonl"), [{"text": TEXT}]), "--redact", "--out", "out.jsonl")
    assert (result.status, f"{weights} is {fault}" in " ".join(result.err.split())) == (2, True)
    assert not Path("out.jsonl").exists()


def test_another_encoder_under_the_same_name_is_refused(teach, run, tiny_encoder):
    teach()
    shutil.copytree(tiny_encoder, "moved")
    assert marked(macgraph.load(run.path, encoder="moved")) == PRIVATE
    model = Path(shutil.copytree(tiny_encoder, "other"), "model.safetensors")
    model.write_bytes(model.read_bytes()[:-1] + b"x")
    with pytest.raises(macgraph.InputError, match="not the encoder that these concepts were taught to"):
        macgraph.load(run.path, encoder="other").invoke(TEXT)


def test_nothing_is_lost_at_a_windows_edge_or_in_an_odd_text(teach, run):
    rules, records = teach(), letters(60, 100)
    text = " ".join(record["text"] for record in records)
    assert marked(rules, text) == [r["text"][s["start"] : s["end"]] for r in records for s in r["spans"]]
    odd = [{"text": "", "note": TEXT}, {"text": "\ud83d 漢字 " + "x" * 5000 + " " + TEXT}]
    assert macgraph.apply(rules, odd, out="out.jsonl", redact=True)["written"] == 2
    assert not any(value in json.dumps(read_lines(Path("out.jsonl"))) for value in PRIVATE)


def test_teaching_that_was_interrupted_ends_with_the_same_weights(teach, run, monkeypatch):
    for stage in ("FOLD_STEPS", "FINAL_STEPS"):
        monkeypatch.setattr(teaching, stage, (50, 50))
    teach(out="whole", quick=False)
    steps, compute_loss = [], tuning.compute_loss

    def interrupting(*arguments):
        steps.append(None)
        if len(steps) == 96:
            raise KeyboardInterrupt
        return compute_loss(*arguments)

    monkeypatch.setattr(tuning, "compute_loss", interrupting)
    with pytest.raises(KeyboardInterrupt):
        teach(quick=False)
    macgraph.resume(run.path)
    assert len(steps) == 150 + 6  # those since the checkpoint at the second part's fortieth
    assert read_weights(run.path, None) == read_weights(Path("whole"), None)
    assert not run.training_folder.exists()


def test_a_trial_sees_no_text_that_taught_its_concept(teach, run):
    """These labels are random, so they can be memorised and not learned."""
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(list("abcdefghijklmnopqrstuvwxyz"), 12, replace=False)) for _ in range(12)]
    records = [
        {"text": text, "spans": [{"start": 2 * n, "end": 2 * n + 1, "label": "x"}]} for n, text in enumerate(texts)
    ]
    teach(records[:8], val=records[8:], kinds="concept")
    assert max(step["trial"]["after"] for step in run.journal.steps() if step.get("trial")) < 50


def test_a_fork_keeps_the_weights_and_serves_another_aim(teach, run, monkeypatch):
    teach()
    monkeypatch.setattr(teaching, "teach_spans", None)
    forked = macgraph.fork(run.path, out="fork", max_leak=1)
    assert marked(forked) == PRIVATE
    assert "cannot show that the aim of 1% is met: 0.0% leaked" in " ".join(forked.summary["warnings"])
    assert not macgraph.fork(run.path, out="lax", max_leak=20).summary["warnings"]
    assert marked(macgraph.load(f"{run.path}@v3")) == PRIVATE


def test_learning_again_keeps_concept_rules_and_needs_their_kind(teach, run):
    teach()
    assert marked(teach(letters(24, 40), out="again", start_from=run.path)) == PRIVATE
    with pytest.raises(macgraph.InputError, match="add concept to --kinds"):
        macgraph.learn(letters(24), no_model=True, start_from=run.path)


def test_patterns_that_concepts_make_needless_are_removed(teach, run):
    earlier = macgraph.learn(letters(24), no_model=True)
    rules = teach(start_from=earlier)
    assert (marked(rules), len(rules.rules)) == (PRIVATE, 8 + 3)


def test_rare_labels_share_a_rule_within_the_budget(teach, run):
    assert marked(teach(max_rules=2)) == PRIVATE
    assert len(concept_rules(run)) == 2
    assert [span["label"] for span in macgraph.load(run.path, typed=True).invoke(TEXT)] == [
        "people",
        "dates",
        "amounts",
    ]


def test_spans_with_no_label_are_clustered_and_a_model_words_their_rules(run, server, tiny_encoder):
    bare = [{**r, "spans": [{**span, "label": ""} for span in r["spans"]]} for r in letters(30)]
    server.always("creator", Say({"rule": "Mark what the model said."}))
    rules = macgraph.learn(bare, out=run.path, base_url=server.url, encoder=tiny_encoder, quick=True, epochs=1)
    assert marked(rules) == PRIVATE
    assert "Mark what the model said." in rules.rules


def test_the_report_says_what_a_concept_was_learned_from_and_draws_the_tradeoff(teach, run):
    teach()
    opened = macgraph.Run(run.path)
    evidence = [entry["concept"] for entry in opened.evidence["rules"] if "concept" in entry]
    assert [(own["taught_by"], own["recall"], own["precision"]) for own in evidence] == [(24, 100, 100)] * 3
    page = opened.report().read_text(encoding="utf-8")
    assert page.count("from 24 labelled spans, and does not read its wording") == 3
    assert "Leakage against over-marking" in page
    assert "Ms Zq" in page
    assert "Zq" not in opened.report(with_text=False).read_text(encoding="utf-8")


def test_a_probe_takes_a_tagger_with_concepts(teach, server, run):
    records = [labelled(record["text"]) for record in letters(12, 200)]
    created = macgraph.Run.create_probe(records, out="probe", tagger=teach(), base_url=server.url)
    assert read_weights(created.path, None) == read_weights(run.path, None)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kinds": "regex"}, "any of pattern, concept and prose"),
        ({"kinds": "prose", "no_model": True}, "prose rules need a model"),
        ({"kinds": "concept", "preset": "paper"}, "the paper has no"),
        ({"max_leak": 100}, "less than 100"),
        ({"kinds": "concept", "encoder": "."}, "not a text encoder"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(macgraph.InputError, match=message):
        macgraph.learn(letters(24), **settings)


def test_a_fork_keeps_what_a_person_removed_or_changed(teach, run):
    teach()
    stored = read_json(run.constitution_file)
    rules = [rule for rule in stored["rules"] if not rule.get("concept", "").startswith("amounts")]
    next(rule for rule in rules if rule.get("concept", "").startswith("people"))["concept"] = "people >= 0.25"
    macgraph.fork(run.path, out="fork", start_from=rules)
    again = macgraph.fork("fork", out="again", beta=2)
    assert marked(again) == PRIVATE[:2]
    assert "`people >= 0.25`" in macgraph.export(again)


def test_a_fork_without_concepts_ships_none(teach, run):
    teach()
    assert marked(macgraph.fork(run.path, out="fork", kinds="pattern")) == PRIVATE
    assert not any("concept" in rule for rule in read_json(Path("fork/constitution.json"))["rules"])
    with pytest.raises(macgraph.InputError, match="never taught"):
        macgraph.fork(run.path, out="misspelt", start_from=[{"concept": "peple"}])
    assert not Path("misspelt").exists()


def test_an_approval_does_not_pass_to_new_weights(teach, run):
    teach(reviewer=lambda question: {"decision": "approve"})
    assert ["approved_by" in rule["provenance"] for rule in concept_rules(run).values()] == [True] * 3
    assert marked(teach(letters(24, 40), out="again", start_from=run.path)) == PRIVATE
    assert "approved_by" not in Path("again/constitution.json").read_text(encoding="utf-8")


def test_a_failing_model_costs_no_teaching(run, server, tiny_encoder):
    server.script = lambda call: Fail(401)
    with pytest.raises(macgraph.ModelError, match="Nothing is lost"):
        macgraph.learn(referrals(20), out=run.path, base_url=server.url, encoder=tiny_encoder, quick=True)
    assert list_weights(run.path)


def test_first_calls_may_come_at_once_and_a_saved_version_names_its_weights(teach, run):
    teach(seed=7)
    recogniser._load_recogniser.cache_clear()
    rules = macgraph.load(f"{run.path}@v3")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: marked(rules), range(4))) == [PRIVATE] * 4
    rules.save("saved/rules.json")
    assert read_json(Path("saved/rules.json"))["weights"] == read_weights(run.path, None).digest


def test_rules_for_unlabelled_spans_can_start_another_run(teach, run):
    bare = [{**r, "spans": [{**span, "label": ""} for span in r["spans"]]} for r in letters(24)]
    macgraph.export(teach(bare), out="rules.md")
    assert marked(teach(bare, out="again", start_from="rules.md")) == PRIVATE


def test_a_strict_aim_marks_what_the_labels_mark_only_now_and_then(teach, run):
    def towns_in_a_tenth(records):
        kinds = ("people", "dates", "amounts", "towns")
        return [labelled(r["text"], kinds=kinds[: 3 + (n % 10 == 0)]) for n, r in enumerate(records)]

    usual = teach(towns_in_a_tenth(letters(60)), val=towns_in_a_tenth(letters(20, 500)), kinds="concept", beta=0.5)
    strict = macgraph.fork(run.path, out="strict", max_leak=0.5)
    assert ("Lima" in marked(usual), "Lima" in marked(strict)) == (False, True)
    assert strict.scores["validation"]["leakage"] == 0 < usual.scores["validation"]["leakage"]
