"""A kind of rule that the source has never heard of needs only its entry in KINDS."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from samples import read_json, read_lines, referrals, write_lines

import macgraph
from macgraph.rules.kinds import KINDS
from macgraph.rules.merging import Marks
from macgraph.state.example import Span
from macgraph.state.rules import build_edit, definition_of

pytestmark = pytest.mark.quick

RULE = {"id": "ill", "kind": "ending", "ending": "itis", "text": "Mark words that end in -itis."}
TEXT = "Ms Roe has otitis, and no other trouble."


class EndingKind:
    """Marks the words that end in some letters, which no pattern can."""

    tasks = ("spans",)
    covers_labels = False

    def is_learned(self, settings):
        return settings.learns_patterns

    def normalise(self, rule):
        ending = definition_of(rule).strip().lower()
        if not ending.isalpha():
            raise ValueError("it takes letters only")
        return {**rule, "ending": ending, "text": rule["text"] or f"Mark words that end in -{ending}."}

    def find_conflict(self, rule, others):
        return next((f"repeats rule {n}" for n, other in others.items() if other["ending"] == rule["ending"]), None)

    def quotes_private_value(self, rule, values):
        return values.includes(rule["ending"])

    def marker(self, views, concepts):
        def marks_in(text, rules):
            return Marks(
                [Span(*m.span(), rule=r["id"]) for r in rules for m in re.finditer(rf"\b\w+{r['ending']}\b", text)]
            )

        return lambda rules: [marks_in(view.text, rules) for view in views]

    def search(self, data):
        return EndingSearch(data)


class EndingSearch:
    def __init__(self, data):
        phrases = (example.text[span.start : span.end] for example in data.train for span in example.spans)
        self.endings = Counter(phrase[-4:] for phrase in phrases if phrase.isalpha())

    def propose(self, rules, changeable, new_id, refused):
        known = {item.get("ending") for item in (*rules, *refused)}
        ending = next((ending for ending, _ in self.endings.most_common() if ending not in known), None)
        if not (ending and new_id):
            return None
        rule = EndingKind().normalise({"id": new_id, "kind": "ending", "ending": ending, "text": ""})
        return build_edit(None, rule, "search", "It is the commonest.")


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    monkeypatch.setitem(KINDS, "ending", EndingKind())


def marks(constitution):
    return [(span["text"], span["rule"]) for span in constitution.invoke(TEXT)]


def reviewer_who(answers, asked):
    """Gives these answers in turn to questions on endings, and approves all else."""

    def reviewer(question):
        edit = question.get("edit", {})
        if edit.get("kind") == "ending":
            asked.append(question)
            if answers:
                return answers.pop(0)
        return {"decision": "approve"}

    return reviewer


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("rules.json", '[{"kind": "ending", "ending": "ITIS"}]'),
        ("rules.json", '[{"ending": "itis"}]'),
        ("rules.md", "- Ending: `itis`"),
        ("rules.md", "1. Mark words that end in -itis. **Ending:** `itis`"),
    ],
)
def test_it_is_read_and_applied_with_no_model(name, content):
    Path(name).write_text(content)
    constitution = macgraph.load(name)
    assert (constitution.rules, marks(constitution)) == ([RULE["text"]], [("otitis", "r1")])


def test_it_says_what_is_wrong_with_a_definition():
    with pytest.raises(macgraph.InputError, match="the ending of rule 1 is not valid: it takes letters only"):
        macgraph.load([{"ending": "it is"}])


def test_it_is_linted_among_its_own_kind(cli, referrals_file):
    write_lines(Path("rules.json"), [[RULE, {"pattern": "date"}, "Mark towns.", RULE, {"ending": "bababaitis"}]])
    assert json.loads(cli("lint", "rules.json", "--examples", referrals_file, "--json").out)["problems"] == [
        {"rule": 4, "problem": "repeats rule 1"},
        {"rule": 5, "problem": "quotes a private value from the data"},
    ]


def test_it_is_learned_beside_patterns_saved_reloaded_and_reported(learn, server, run, cli):
    constitution = learn(test=referrals(4, 600))
    assert constitution.summary["verdicts"] == {"pattern accepted": 3, "ending accepted": 1}
    assert (constitution.summary["test"]["after"]["f1"], server.calls) == (100, [])

    constitution.save("saved.json")
    stored = read_json(Path("saved.json"))["rules"][-1]
    assert stored.items() >= (RULE | {"id": "r4", "label": "illnesses"}).items()
    macgraph.export("saved.json", out="saved.md")
    assert marks(macgraph.load("saved.json")) == [("Ms Roe", "r1"), ("otitis", "r4")]
    assert [text for text, _ in marks(macgraph.load("saved.md"))] == ["Ms Roe", "otitis"]

    page = macgraph.Run(run.path).report().read_text(encoding="utf-8")
    assert re.search(r"end in -itis\.</p>\s*<code>itis</code>(?s:.*?)<b>23\.8</b>", page)
    assert RULE["text"] in cli("history", run.path).out


def test_its_scores_belong_to_its_definition(learn, run):
    learn()
    stored = read_json(run.constitution_file)
    assert macgraph.load(stored).scores
    stored["rules"][-1]["ending"] = "osis"
    assert not macgraph.load(stored).scores


def test_a_reviewer_rewords_it_with_a_definition(learn, run):
    answers, asked = [{"decision": "reword", "text": text} for text in ("Mark illnesses.", "AITIS")], []
    learn(reviewer=reviewer_who(answers, asked))
    found, unreadable, reworded = asked[:3]
    assert found["diff"][-1] == f"+ {RULE['text']} Ending: `itis`"
    assert "it takes letters only" in unreadable["problem"]
    assert "approve" not in unreadable["choices"]
    assert (reworded["edit"]["new"], reworded["trial"]["after"]) == ("Mark words that end in -aitis.", 100)
    assert len(asked) == 3
    assert [rule["ending"] for rule in read_json(run.constitution_file)["rules"] if "ending" in rule] == ["aitis"]


def test_what_a_reviewer_refuses_is_not_proposed_again(learn):
    asked = []
    rules = learn(reviewer=reviewer_who([{"decision": "refuse", "reason": "Too crude."}], asked)).rules
    assert (len(asked), RULE["text"] in rules) == (1, False)


def test_it_redacts_and_its_marks_merge_with_those_of_other_kinds(server):
    rules = [RULE, {"id": "who", "pattern": "title name"}, "Mark towns."]
    records = [{"text": f"{TEXT} Oslo knows.", "note": "Otitis again."}]
    macgraph.apply(rules, records, out="out.jsonl", redact=True, base_url=server.url)
    [written] = read_lines(Path("out.jsonl"))
    assert written["text"] == "[REDACTED] has [REDACTED], and no other trouble. [REDACTED] knows."
    assert written["note"] == "[REDACTED] again."
    assert {tuple(call.rules) for call in server.calls} == {("Mark towns.",)}
