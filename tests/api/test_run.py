"""One object for a run or a probe, which any process can open."""

import json
import subprocess

import pytest
from samples import BY_MEANING, COMMAND, referrals
from scripted import Fail
from scripted_probe import QUESTIONS, script

from macgraph import InputError, ModelError, Paused, Run

SIZES = {"val": referrals(4, 500), "batch_size": 4, "epochs": 1, "kinds": "pattern,prose"}


def approve(question):
    return {"decision": "approve"}


@pytest.fixture(params=["learning", "probe"])
def create(request, server, run):
    def creating(**settings):
        settings |= {"out": run.path, "base_url": server.url}
        if request.param == "learning":
            return Run.create(referrals(16), **SIZES, **settings)
        server.script = script()
        return Run.create_probe(QUESTIONS, depth=1, steps=1, seeds=1, epochs=1, unseen=2, **settings)

    return creating


@pytest.fixture
def paused(create):
    with pytest.raises(Paused):
        (run := create(review=True)).resume()
    return run


def test_a_run_is_stopped_then_running_then_done(create, server):
    run, seen = create(), []
    assert (run.status, run.question, run.summary, run.evidence, server.calls) == ("stopped", None, None, None, [])
    summary = run.resume(on_start=lambda _: seen.append(Run(run.path).status))
    assert (seen, run.status, Run(run.path).summary) == (["running"], "done", summary)
    calls = len(server.calls)
    assert (Run(run.path).resume(), len(server.calls)) == (summary, calls)
    with pytest.raises(InputError, match="has finished"):
        run.answer("approve")


def test_an_outage_leaves_it_stopped(create, server):
    run, working = create(), server.script
    server.script = lambda call: Fail(401) if call.number > 6 else working(call)
    with pytest.raises(ModelError):
        run.resume()
    assert run.status == "stopped"
    with pytest.raises(InputError, match="not waiting for review"):
        run.answer("approve")
    server.script = working
    assert Run(run.path).resume()["status"] == "done"


def test_its_steps_are_those_that_were_announced(create):
    run, announced = create(), []
    run.resume(on_step=announced.append)
    assert announced
    assert Run(run.path).steps[-len(announced) :] == announced


@pytest.mark.quick
def test_an_answer_calls_no_model_and_another_object_acts_on_it(paused, server):
    question, steps, calls = paused.question, paused.steps, len(server.calls)
    assert (paused.status, question["kind"], Run(paused.path).question) == ("paused", "edit", question)
    paused.answer("refuse", reason="Too vague.", by="legal")
    assert (paused.status, paused.question, paused.decisions) == ("stopped", None, [])
    assert (paused.steps, len(server.calls)) == (steps, calls)

    Run(paused.path).resume(reviewer=approve)
    first, *later = paused.decisions
    assert first.items() >= {"decision": "refuse", "reason": "Too vague.", "by": "legal"}.items()
    assert first["edit"] == question["edit"]
    assert {decision["decision"] for decision in later} == {"approve"}
    assert paused.status == "done"


def test_the_command_line_acts_on_an_answer_once(paused):
    question = paused.question
    paused.answer("approve", by="legal")
    result = subprocess.run([*COMMAND, "resume", paused.path], stdin=subprocess.DEVNULL, capture_output=True)
    assert result.returncode == 3, result.stderr
    assert [decision["by"] for decision in paused.decisions] == ["legal"]
    assert (paused.status, paused.question != question) == ("paused", True)


def test_a_bad_answer_is_refused_and_the_question_stands(paused):
    question = paused.question
    for decision, details, cause in [
        ("maybe", {}, '"decision" is not valid'),
        ("latest", {}, '"decision" is not valid'),
        ("refuse", {"reason": " "}, "needs a reason"),
        ("reword", {}, "needs the new text"),
        ("approve", {"reson": "Fine."}, '"reson" is not valid'),
    ]:
        with pytest.raises(InputError, match=cause):
            paused.answer(decision, **details)
        assert (paused.status, paused.question) == ("paused", question)


def test_no_answer_is_taken_while_another_holds_the_run(paused, run):
    with run.locked():
        assert paused.status == "running"
        with pytest.raises(InputError, match="in use by another process"):
            paused.answer("approve")
    assert paused.status == "paused"


def test_the_evidence_is_there_for_the_sign_off(server, run, cli):
    learning = Run.create(referrals(16), out=run.path, base_url=server.url, review=True, **SIZES)
    with pytest.raises(Paused):
        learning.resume(reviewer=lambda question: approve(question) if question["kind"] == "edit" else None)
    assert (learning.question["kind"], learning.summary) == ("sign_off", None)
    assert json.loads(cli("review", run.path, "--json").out) == learning.question
    last = learning.evidence["rules"][-1]
    assert (last["rule"]["text"], last["weight"]["loss"] > 0) == (BY_MEANING, True)
    learning.answer("approve")
    learning.resume()
    assert learning.constitution().rules == [entry["rule"]["text"] for entry in learning.evidence["rules"]]


@pytest.mark.quick
def test_an_estimate_calls_nothing_and_writes_nothing_and_is_not_passed(learn, server, tmp_path):
    fewest, most = Run.estimate(referrals(16), base_url=server.url, **SIZES).values()
    assert (server.calls, list(tmp_path.iterdir())) == ([], [])
    learn()
    assert fewest["calls"] < most["calls"] >= len(server.calls)
    assert fewest["tokens"] < most["tokens"] >= sum(server.tokens)
    assert Run.estimate(referrals(40), no_model=True) == {"No model": {"calls": 0, "tokens": 0}}


def test_a_folder_with_no_run_is_refused():
    with pytest.raises(InputError, match="holds no run"):
        Run("nowhere")
