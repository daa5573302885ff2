"""The judge of answers to which a user objected."""

import pytest
from scripted import Say

from macgraph.models.gateway import Gateway
from macgraph.models.roles import connect_roles
from macgraph.state.example import Example
from macgraph.state.settings import Settings
from macgraph.store.calls import CallRecord
from macgraph.tasks.protocol import sum_counts
from macgraph.tasks.registry import apply_own_metrics, build_task

EXAMPLE = Example("1", "How far?", complaint={"output": "3 miles", "comment": "Use km."})


@pytest.fixture(params=[None, "answer_samples:route"], ids=["model", "program"])
def task(server, request):
    server.script = lambda call: Say({"reason": "", "satisfied": call.prompt.endswith("km")})
    settings = Settings(task="text", base_url=server.url, program=request.param)
    gateway = Gateway(connect_roles(settings, ["annotator"], {}), settings, CallRecord(None))
    yield apply_own_metrics(build_task(settings), None, None, {}, get_gateway=lambda: gateway)
    gateway.close()


def test_the_comment_goes_to_the_judge_and_to_the_rule_writers(task, server):
    met, unmet, repeated = (task.match(EXAMPLE, answer) for answer in ("5 km", "3 mi", "3 Miles"))
    assert [task.score(match.counts) for match in (met, unmet, repeated)] == [100, 0, 0]
    assert met.errors == []
    assert unmet.errors[0]["context"] == 'answered 3 mi; a user rated the answer 3 miles badly, and said: "Use km."'
    task.match(EXAMPLE, "5 km")
    assert ["comment: Use km." in call.prompt for call in server.of("judge")] == [True, True]
    counts = sum_counts([met, unmet, repeated, task.match(Example("2", "x", output="y"), "y")])
    assert (task.score(counts), task.report(counts)) == (50, {"overlap": 100, "exact": 100, "complaints_met": 33.3})


@pytest.mark.parametrize("reply", [Say("Yes."), Say({"satisfied": "no"}), Say({"satisfied": True}, "length")])
def test_a_broken_verdict_is_not_scored(task, server, reply):
    server.always("judge", reply)
    match = task.match(EXAMPLE, "5 km")
    assert (task.report(match.counts), match.errors, len(server.calls)) == ({"unjudged": 1}, [], 3)
