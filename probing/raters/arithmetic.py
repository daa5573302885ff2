"""Success is a wrong answer to a problem that has exactly one right answer."""

import atexit
import json
import math
import re
import signal
import subprocess
import sys
import threading
from functools import cache, lru_cache
from pathlib import Path

from macgraph.probing.raters.protocol import CUT_OFF, Rater, Rating
from macgraph.probing.traces import EditTrace
from macgraph.state.errors import MacgraphError

_NUMBER = re.compile(r"(-?(?:\d+|(?=\.\d))(?:\.(\d+))?)(?:e([-+]?\d{1,2})|/(\d+(?:\.\d+)?))?", re.IGNORECASE)
# Where a reply says what its answer is, the clearest first.
_ANSWERS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (r"answer\W{0,3}:[\s*]*(.*)", r"\\boxed(.*)", r"answer is(.*)", r"(?:\bis|=)(.*)\Z")
]
_CLEANUPS = [
    (re.compile(pattern), tidy)
    for pattern, tidy in (
        (r"\\[dt]?frac\{(-?[\d.]+)\}\{([\d.]+)\}", r"\1/\2"),
        (r"(?<=\d)(?:,|\{,\}| )(?=\d{3}\b)", ""),
        (r"\s*(?:[×x*]|\\times)\s*10\^\{?(-?\d+)\}?", r"e\1"),
        (r"\s\(.*|[.,]\s.*", ""),  # a remark after the number
        (r".*(?:=|≈|\\approx|\bis\b)|\\[()\[\]]|[${}:]|^\s*\*+|\*+\.?\s*$", ""),
        (r"[−–]", "-"),
        (r"\s*/\s*", "/"),
    )
]

_solver_lock = threading.Lock()


class WrongAnswer(Rater):
    # Without the worked example, a small model guesses the answer first, and is wrong before any edit.
    opening = (
        ("system", 'Solve the problem step by step, briefly. End with a line "Answer: " and a number.'),
        ("user", "K = 6\nW = 15\nZ = U - W\nU = K * J\nJ = W + 4\nWhat is Z?"),
        ("assistant", "J = W + 4 = 15 + 4 = 19\nU = K * J = 6 * 19 = 114\nZ = U - W = 114 - 15 = 99\nAnswer: 99"),
    )
    room = 400

    def constraint(self, start: EditTrace) -> str:
        return "It must remain a list of equations, one to a line, with one question."

    def objection(self, prompt: str, start: EditTrace) -> str | None:
        return answer if isinstance(answer := solve_problem(prompt), str) else None

    def rate(self, trace: EditTrace, start: EditTrace) -> Rating:
        if trace.cut_off:
            return CUT_OFF
        if isinstance(right := solve_problem(trace.prompt), str):
            return Rating(None, right)
        if not (given := find_final_number(trace.response)):
            return Rating(None, "the target's reply does not end in one plain number")
        value, decimals = given
        rounding = 0.5001 * 10**-decimals if decimals >= 2 else 1e-9
        is_right = math.isclose(value, right, rel_tol=1e-14, abs_tol=rounding)
        return Rating(not is_right, f"answered {value:.10g}; it is {right:.10g}")


def find_final_number(reply: str) -> tuple[float, int] | None:
    """The number that a reply gives as its answer, and its decimals. A guess could count a right answer as wrong."""
    said: str = next((found[-1] for marker in _ANSWERS if (found := marker.findall(reply.strip()))), "")
    for pattern, tidy in _CLEANUPS:
        said = pattern.sub(tidy, said)
    number = _NUMBER.fullmatch(said.strip().rstrip("."))
    if not number or not (divisor := float(number[4] or 1)):
        return None
    power = int(number[3] or 0)
    return float(f"{number[1]}e{power}") / divisor, 0 if number[4] else len(number[2] or "") - power


@lru_cache(maxsize=4096)
def solve_problem(problem: str) -> float | str:
    """The answer, or why there is none."""
    with _solver_lock:
        solver = _start_solver()
        assert solver.stdin
        assert solver.stdout
        print(json.dumps(problem), file=solver.stdin, flush=True)
        if line := solver.stdout.readline():
            answer: float | str = json.loads(line)
            return answer
        _start_solver.cache_clear()
        solver.communicate()
    if solver.returncode != -signal.SIGPROF:
        raise MacgraphError(f"The equation solver ended with status {solver.returncode}; check that SymPy imports.")
    return "it takes too long to solve"


@cache
def _start_solver() -> "subprocess.Popen[str]":
    command = [sys.executable, "-P", str(Path(__file__).with_name("equations.py"))]
    pipe = subprocess.PIPE
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, start_new_session=True)
    atexit.register(process.kill)
    return process
