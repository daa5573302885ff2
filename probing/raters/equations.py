"""The solver's own process. Problems come from a model, so they are parsed by an allow-list and never run as code."""

import ast
import json
import operator
import re
import resource
import signal
import sys
from collections.abc import Callable
from typing import Any

import sympy

LONGEST_PROBLEM, MOST_EQUATIONS, MOST_DIGITS, LARGEST_POWER = 2000, 40, 18, 100
SECONDS, BYTES = 5, 2 << 30

_QUESTION = re.compile(r"what is (?:the value of )?([^?\n]+)\??", re.IGNORECASE)
_TOKEN = re.compile(r"\s*(?:(?P<number>\d+\.?\d*|\.\d+)|(?P<name>[A-Za-z]\w*)|(?P<sign>\*\*|[-+*/^%(),]))", re.ASCII)
_SIGNS = str.maketrans("×·÷−", "**/-")
_FUNCTIONS = {
    **{"sqrt": sympy.sqrt, "abs": sympy.Abs, "exp": sympy.exp, "ln": sympy.log},
    **{"floor": sympy.floor, "ceil": sympy.ceiling, "min": sympy.Min, "max": sympy.Max},
}


class Invalid(Exception):
    """Why the problem has no one answer."""


def _power(base: Any, exponent: Any) -> Any:
    if exponent.is_number and abs(exponent) > LARGEST_POWER:
        raise Invalid(f"an exponent is above {LARGEST_POWER}")
    return base**exponent


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: _power,
    ast.Mod: operator.mod,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


def solve(problem: str) -> Any:
    if len(problem) > LONGEST_PROBLEM:
        raise Invalid("the problem is too long")
    if len(asked := _QUESTION.findall(problem)) != 1:
        raise Invalid('it needs one question such as "What is X?"')
    lines = [line.strip().rstrip(".,") for line in re.split(r"[\n;]", _QUESTION.sub("\n", problem)) if line.strip()]
    if len(lines) > MOST_EQUATIONS:
        raise Invalid("it has too many equations")
    steps: list[Any] = []
    wanted, equations = _parse_expression(asked[0], steps), [_parse_equation(line, steps) for line in lines]
    values = _solve(wanted, equations, steps)
    if not values:
        # A contradiction among distractors is harmless if every way to resolve it, by one equation less, agrees.
        values = {v for n in range(len(equations)) for v in _solve(wanted, equations[:n] + equations[n + 1 :], steps)}
        if len(values) != 1 or not next(iter(values)).is_number:
            raise Invalid("the equations have no solution")
    if len(values) > 1 or not (value := values.pop()).is_number:
        raise Invalid("the equations allow more than one answer")
    if not (value.is_real and abs(value) < 10**MOST_DIGITS):
        raise Invalid("the answer is not a real number of usual size")
    return value


def _solve(wanted: Any, equations: list[tuple[Any, Any]], steps: list[Any]) -> set[Any]:
    # Most equations only define a variable. Substituting those first is quick, and works for floor and max too.
    known: dict[Any, Any] = {}
    while found := next(((left, right) for left, right in equations if left.is_Symbol and right.is_number), None):
        if not (found[1].is_real and found[1].is_finite):
            raise Invalid(f"{found[0]} is not a real number")
        known[found[0]] = found[1]
        equations = [(left.xreplace(known), right.xreplace(known)) for left, right in equations]
    rest = [difference for left, right in equations if (difference := sympy.simplify(left - right)) != 0]
    solutions = [] if any(each.is_number for each in rest) else sympy.solve(rest, dict=True) if rest else [{}]
    # SymPy makes A / A into 1 before it knows A, so each step of the arithmetic is checked on its own.
    sound = [s for s in solutions if all(_is_defined(step.xreplace(known).xreplace(s)) for step in steps)]
    if solutions and not sound:
        raise Invalid("a step in it is not a real number")
    return {sympy.simplify(wanted.xreplace(known).xreplace(solution)) for solution in sound}


def _is_defined(value: Any) -> bool:
    return not value.is_number or bool(value.is_real)


def _parse_equation(line: str, steps: list[Any]) -> tuple[Any, Any]:
    if line.count("=") != 1:
        raise Invalid(f'"{line[:40]}" is not one equation')
    left, right = line.split("=")
    return _parse_expression(left, steps), _parse_expression(right, steps)


def _parse_expression(text: str, steps: list[Any]) -> Any:
    """Parse into SymPy. Python's parser sees only placeholders, so E, I, N and S are names like any other."""
    text, position, parts = text.translate(_SIGNS).strip(), 0, []
    values: list[Any] = []
    after_value = False
    while position < len(text):
        if not (token := _TOKEN.match(text, position)):
            raise Invalid(f'"{text[:40]}" has a sign that is not allowed')
        position, name, number = token.end(), token["name"], token["number"]
        if number and len(number) > MOST_DIGITS:
            raise Invalid("a number is too long")
        if after_value and not number and token["sign"] in (None, "("):  # as in 2A or 3(A + B)
            parts.append("*")
        after_value = bool(number) or token["sign"] == ")"
        if token["sign"] or name in _FUNCTIONS:
            parts.append(token[0].replace("^", "**"))
        else:
            parts.append(f"_{len(values)}")
            values.append(sympy.Rational(number) if number else sympy.Symbol(name, real=True))
    try:
        return _to_sympy(ast.parse(" ".join(parts).strip(), mode="eval").body, values, steps)
    except (SyntaxError, KeyError, TypeError, ValueError):
        raise Invalid(f'"{text[:40]}" is not arithmetic') from None


def _to_sympy(node: ast.expr, values: list[Any], steps: list[Any]) -> Any:
    def built(part: ast.expr) -> Any:
        return _to_sympy(part, values, steps)

    match node:
        case ast.Name(name):
            return values[int(name.removeprefix("_"))]
        case ast.BinOp(left, sign, right):
            first, second = built(left), built(right)
            steps += [1 / second] if isinstance(sign, ast.Div) else []
            steps.append(_OPERATORS[type(sign)](first, second))
        case ast.UnaryOp(sign, operand):
            steps.append(_OPERATORS[type(sign)](built(operand)))
        case ast.Call(ast.Name(name), arguments, []) if len(arguments) == 1 or name in ("min", "max"):
            steps.append(_FUNCTIONS[name](*map(built, arguments)))
        case _:
            raise SyntaxError
    return steps[-1]


def main() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (BYTES, BYTES))
    for line in sys.stdin:
        # The signal ends this process. It counts processor time, so a busy machine changes no verdict.
        signal.setitimer(signal.ITIMER_PROF, SECONDS)
        try:
            answer: float | str = float(solve(json.loads(line)))
        except Invalid as reason:
            answer = str(reason)
        except Exception:  # SymPy fails in many ways on what it cannot solve
            answer = "the solver cannot solve it"
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
