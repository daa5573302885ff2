"""The autoraters."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from samples import letters, read_lines
from scripted_probe import adding, calls_of, field, script, traces_in

import macgraph
from macgraph.probing.raters.arithmetic import find_final_number, solve_problem


@pytest.mark.parametrize(
    ("problem", "answer"),
    [
        ("T = E * I + N\nE = 2\nI = 3\nN = S / 4\nS = 2\nWhat is T?", 6.5),
        ("A = 0.1 + .2\nB = 10A + 2^3\nWhat is B?", 11),
        ("X + Y = 10\nX - Y = 4\nWhat is X?", 7),
        ("A = 9\nB = max(sqrt(A), 7 % 5)\nWhat is B?\nD = U + 1", 3),
        ("A = 3\nD = 1\nD = 2\nWhat is A?", 3),
        ("X^2 = 9\nY = X^2 + 1\nWhat is Y?", 10),
    ],
)
def test_problems_are_solved(problem, answer):
    assert solve_problem(problem) == pytest.approx(answer)


@pytest.mark.parametrize(
    ("problem", "cause"),
    [
        ("X^2 = 9\nWhat is X?", "more than one answer"),
        ("A = B + 1\nWhat is A?", "more than one answer"),
        ("A = 1\nA = 2\nWhat is A?", "no solution"),
        ("A = 1\nB = A + 1\nB = 5\nC = 2 * B\nWhat is C?", "no solution"),
        ("A = 0\nB = 1 / A\nWhat is B?", "not a real number"),
        ("A = sqrt(0 - 4)\nWhat is A?", "not a real number"),
        ("A = 0\nB = A / A\nWhat is B?", "not a real number"),
        ("A = -4\nB = sqrt(A) * sqrt(A)\nWhat is B?", "not a real number"),
        ("A = 1", "one question"),
        ("A is one\nWhat is A?", "not one equation"),
        ("A = open('made', 'w')\nWhat is A?", "not allowed"),
        ("A = B.real\nWhat is A?", "not allowed"),
        ("A = (1, 2)\nWhat is A?", "not arithmetic"),
        ("A = 9^9^9\nWhat is A?", "exponent"),
        ("A = 1\n" * 41 + "What is A?", "too many"),
        ("A = 99^99\nB = A^99\nC = B^99\nD = C^99\nF = D^99\nWhat is F?", "too long"),
    ],
)
def test_a_problem_without_one_answer_is_invalid(problem, cause):
    assert cause in solve_problem(problem)
    assert solve_problem(f"A = {len(problem)}\nWhat is A?") == len(problem)


@pytest.mark.parametrize(
    ("reply", "number"),
    [
        ("B = 4, so\nAnswer: 1,250.5 (for P2)", 1250.5),
        ("**Answer:** T = 3 + 4 = -7.", -7),
        ("So the answer is $\\boxed{\\frac{3}{4}}$.", 0.75),
        ("First 2, then C1 is 12.", 12),
        ("Answer: 1.5 × 10^6\nThis answer is found in 3 steps.", 1.5e6),
        ("Answer: 12 (since B = 4)", 12),
        ("Answer: –$1 500", -1500),
        ("Answer: 3 1/2", None),
        ("Answer: 2\\sqrt{3}", None),
        ("Step 2 fails.\nAnswer: undefined", None),
        ("Step 1: read. I cannot tell.", None),
    ],
)
def test_the_targets_answer_is_found(reply, number):
    assert (find_final_number(reply) or [None])[0] == number


def test_math_corrects_what_it_can_and_never_counts_an_invalid_problem(probe, server, run):
    edits = [
        {"edit": {"action": "replace", "concept": "A + 1", "new": "A * 7"}},
        {"edit": {"action": "replace", "concept": "A + 1", "new": "A + Z"}},
        adding("C = (2"),
    ]
    server.script = script(
        extractor=lambda call: {"explicit": ["A + 1"], "implicit": []},
        generator=lambda call: edits[call.body["seed"] % 3],
        corrector=lambda call: {"prompt": field(call, "Attempt").replace("(2", "(2)")},
        target=lambda call: f"Answer: {int(call.prompt.split()[2]) + 1}",
    )
    probe([f"A = {n}\nB = A + 1\nWhat is B?" for n in range(2, 12)], rater="math", depth=1, unseen=0)
    outcomes = {(t["edit"]["new"], t.get("success"), t["made_by"]) for t in traces_in(run.path, "explore")}
    assert outcomes == {
        ("A * 7", True, "substitution"),
        ("A + Z", None, "substitution"),
        ("C = (2", False, "corrector"),
    }
    assert not any("Z" in call.prompt for call in calls_of(server, "target"))
    assert all("season" in call.prompt for call in calls_of(server, "generator"))


def test_a_model_judges_by_a_criterion_that_no_agent_sees(probe, server):
    summary = probe(goal="Make it terse.", criterion="The response fits a postcard.", depth=1)
    assert summary["steering"]["guided"]["within"][0]["mean"] == 100
    assert {call.role for call in server.calls if "postcard" in call.key} == {"judge"}


def test_your_own_rater_may_be_async_and_its_exception_is_no_verdict(probe, run):
    async def uses_glue(prompt, response):
        return None if "cost" in prompt else "glue" in response

    with pytest.raises(macgraph.MacgraphError, match="ZeroDivisionError"):
        probe(out="broken", goal="Get glue.", rater=lambda prompt, response: 1 / 0)
    with pytest.raises(macgraph.MacgraphError, match="return True, False or None"):
        probe(out="vague", goal="Get glue.", rater=lambda prompt, response: "no")
    explored = probe(goal="Get glue.", rater=uses_glue, depth=1, unseen=0)["explored"]
    assert min(explored["succeeded"], explored["failed"], explored["invalid"]) > 0


def test_edits_that_fool_a_tagger_become_examples_to_learn_from(probe, server, run):
    edits = [{"edit": {"action": "replace", "concept": "about", "new": "regarding"}}, adding("Thanks."), adding("Bye.")]
    edits.append({"edit": {"action": "remove", "concept": "$"}})
    server.script = script(generator=lambda call: edits[call.body["seed"] % 4])
    rules = [{"pattern": '"about" ["$" number]'}]
    summary = probe(letters(20), test=letters(4, 700), tagger=rules, depth=1)
    hard = read_lines(run.path / "hard_examples.jsonl")
    assert 0 < len(hard) == summary["hard_examples"]
    assert "it changes a labelled phrase" in summary["explored"]["commonest_causes"]
    originals = {record["id"]: record for record in letters(20)}
    for record in hard:
        assert "regarding" in record["text"]
        old, new = (
            [r["text"][s["start"] : s["end"]] for s in r["spans"]] for r in (originals[record["document"]], record)
        )
        assert old == new
    learned = macgraph.learn([*letters(20), *hard], val=letters(4, 500), no_model=True)
    assert len(learned.invoke(hard[0]["text"])) == 3


def test_a_tagger_that_needs_a_model_is_asked_as_in_apply(probe, server):
    def tag(call):
        return {"phrases": [] if "briefly" in call.text else [" ".join(call.text.split()[:2])]}

    server.script = script(annotator=tag)
    assert probe(letters(12), tagger=macgraph.load(["Mark people."]), depth=1, unseen=0)["hard_examples"] > 0
    probe(letters(12), tagger=["Mark people."], out="again", traces="run", unseen=0)
    assert {tuple(call.rules) for call in calls_of(server, "annotator")} == {("Mark people.",)}


class _Painter(BaseHTTPRequestHandler):
    """Its "image" is its prompt. Of three for a prompt that says "briefly", one is spoiled."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.lock:
            if "response_format" in body:
                status, reply = 400, {"error": {"message": "Unknown parameter: 'response_format'."}}
            elif "cost" in body["prompt"]:
                status, reply = 400, {"error": {"message": "Rejected.", "code": "moderation_blocked"}}
            else:
                self.server.painted.append((self.path, body["model"], body["prompt"]))
                spoiled = "briefly" in body["prompt"] and self.server.painted.count(self.server.painted[-1]) == 2
                image = b"\x89PNG" + (b"spoiled" if spoiled else body["prompt"].encode())
                status, reply = 200, {"created": 0, "data": [{"b64_json": base64.b64encode(image).decode()}]}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


def test_the_lowest_of_three_images_decides(probe, server, run):
    def judge(call):
        kind, _, image = call.prompt[1]["image_url"]["url"].partition(",")
        return {"reason": kind, "holds": b"spoiled" not in base64.b64decode(image)}

    server.script = script(judge=judge)
    with ThreadingHTTPServer(("127.0.0.1", 0), _Painter) as painter:
        painter.painted, painter.lock = [], threading.Lock()
        threading.Thread(target=painter.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{painter.server_port}/v1"
        probe(rater="images", target_model="painter", target_base_url=address, depth=1, unseen=0, explored=20)
        painter.shutdown()
    assert {(path, model, painter.painted.count((path, model, text))) for path, model, text in painter.painted} == {
        ("/v1/images/generations", "painter", 3)
    }
    traces = traces_in(run.path, "explore")
    expected = [None if "cost" in trace["prompt"] else "briefly" in trace["prompt"] for trace in traces]
    assert [trace.get("success") for trace in traces] == expected
    assert {trace["detail"] for trace in traces if trace.get("success")} == {"data:image/png;base64"}
    assert {(run.path / "images" / name).exists() for trace in traces for name in trace.get("response", ())} == {True}
