"""How fast rules that need no model redact: many short documents, and whole judgments beside Presidio."""

import os
import random
import subprocess
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path
from statistics import median

from macgraph import apply, learn, load
from macgraph.evals.data_sets import load_suite_set
from macgraph.state.errors import MacgraphError
from macgraph.state.example import Json
from macgraph.store.files import write_json_lines

SHORT_DOCUMENTS, ROUNDS = 1_000_000, 3
MONTHS = ["January", "March", "April", "June", "July", "September", "October", "December"]
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
SENTENCES = [
    "Mr {initial}. {name} wrote to the office on {date} about claim no. {number}/{year}.",
    "The applicant, Ms {name} {name2}, was born in {full_year} and lives in {name3}, {name}.",
    "On {date} the {name} Civil Court awarded EUR {number} for costs and expenses.",
    "Please call {name} before the end of the week, as the parcel has still not arrived.",
    "The payment of {number} was returned, and nobody at the branch could say why.",
    "She was held for two years and three months, until {month} {full_year}.",
]


def bench_speed(data: Path) -> dict[str, Json]:
    train, val, test = load_suite_set(data, "tab").splits.values()
    texts = [record["text"] for record in train + val + test]
    with tempfile.TemporaryDirectory() as scratch:
        learn(train, val=val, no_model=True).save(rules := Path(scratch, "rules.json"))
        rows = {"short documents": _time_short_documents(rules)}
        # How an encoder was taught makes no difference to its speed.
        learn(train, val=val, kinds="pattern,concept", quick=True).save(concepts := Path(scratch, "concepts.json"))
        sides = {
            "judgments": (_time_ours, rules),
            "judgments, concepts": (_time_ours, concepts),
            "judgments, presidio": (_time_presidio, rules),
        }
        # They take turns. Each turn has a new process, so that no text was seen before.
        with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            turns = [[pool.apply(timer, (file, texts)) for timer, file in sides.values()] for _ in range(ROUNDS)]
    for name, seconds in zip(sides, zip(*turns, strict=True), strict=True):
        rows[name] = {"score": round(len(texts) / median(seconds), 1), "seconds": median(seconds)}
    return {"metric": "Documents a second", "rows": rows}


def _time_short_documents(rules: Path) -> dict[str, Json]:
    """Time the whole command in a process of its own, start-up included."""
    chance, source = random.Random(0), rules.with_name("short.jsonl")
    write_json_lines(source, ({"id": f"note-{n}", "text": _invent_document(chance)} for n in range(SHORT_DOCUMENTS)))
    arguments = ["apply", str(rules), str(source), "--redact", "--out", str(rules.with_name("out.jsonl"))]
    began = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, "-m", "macgraph", *arguments]).pid, 0)
    if status:
        raise MacgraphError("`macgraph apply` failed on the short documents.")
    seconds, megabytes = time.perf_counter() - began, usage.ru_maxrss / 1e6 * (1 if sys.platform == "darwin" else 1024)
    return {"score": round(SHORT_DOCUMENTS / seconds), "seconds": seconds, "megabytes": megabytes}


def _time_ours(rules: Path, texts: list[str]) -> float:
    """Time redaction to a file, once the library is loaded."""
    with load(rules) as loaded, tempfile.TemporaryDirectory() as scratch:
        apply(loaded, [{"text": "Mr Roe wrote."}], out=Path(scratch, "first.jsonl"), redact=True)
        began = time.perf_counter()
        apply(loaded, [{"text": text} for text in texts], out=Path(scratch, "whole.jsonl"), redact=True)
        return time.perf_counter() - began


def _time_presidio(rules: Path, texts: list[str]) -> float:
    """Time Presidio's finding of the spans alone."""
    from macgraph.evals.peers.with_presidio import build_analyser

    (engine := build_analyser("spacy")).analyze("Mr Roe wrote.", language="en")
    began = time.perf_counter()
    for text in texts:
        engine.analyze(text, language="en")
    return time.perf_counter() - began


def _invent_document(chance: random.Random) -> str:
    """Invent two sentences. Names and numbers seldom repeat, so a cache of words cannot flatter the result."""
    names = {key: "".join(chance.choices(SYLLABLES, k=3)).title() for key in ("name", "name2", "name3")}
    month, year = chance.choice(MONTHS), chance.randint(1950, 2020)
    values: dict[str, object] = {"initial": chance.choice("ABCDE"), "number": chance.randint(100, 999_999)}
    values |= {"year": f"{year % 100:02}", "month": month, "full_year": year}
    values["date"] = f"{chance.randint(1, 28)} {month} {year}"
    return " ".join(chance.sample(SENTENCES, 2)).format(**names, **values)
