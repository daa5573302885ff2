"""How fast patterns alone redact: many short documents, and whole documents beside Presidio.

python tests/measure_speed.py RULES DOCUMENTS.jsonl [--short 1000000] [--rounds 3]

RULES is a constitution learned with --no-model. The comparison needs presidio-analyzer and en_core_web_lg.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path
from statistics import median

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


def short_document(chance):
    """Two sentences. Names and numbers seldom repeat, so that a cache of words cannot flatter the result."""
    names = {key: "".join(chance.choices(SYLLABLES, k=3)).title() for key in ("name", "name2", "name3")}
    month, year = chance.choice(MONTHS), chance.randint(1950, 2020)
    values = {"initial": chance.choice("ABCDE"), "number": chance.randint(100, 999_999), "year": f"{year % 100:02}"}
    values |= {"month": month, "full_year": year, "date": f"{chance.randint(1, 28)} {month} {year}"}
    return " ".join(chance.sample(SENTENCES, 2)).format(**names, **values)


def redact_short_documents(rules, count, folder):
    """The whole command in a process of its own, start-up included."""
    chance, characters = random.Random(0), 0
    with (folder / "short.jsonl").open("w") as file:
        for number in range(count):
            characters += len(text := short_document(chance))
            file.write(json.dumps({"id": f"note-{number}", "text": text}) + "\n")
    command = [sys.executable, "-m", "macgraph", "apply", rules, file.name, "--redact", "--out", folder / "out.jsonl"]
    started = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    seconds = time.perf_counter() - started
    if status:
        sys.exit("macgraph apply failed.")
    with (folder / "out.jsonl").open() as file:
        written = sum(1 for _ in file)
    megabytes = usage.ru_maxrss / 1e6 * (1 if sys.platform == "darwin" else 1024)
    print(
        f"{written:,} documents of {characters / count:.0f} characters: {seconds:.1f} s "
        f"({usage.ru_utime + usage.ru_stime:.1f} s of CPU), {megabytes:.0f} MB at most"
    )


def timed(work):
    started, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - started, time.process_time() - cpu


def time_macgraph(rules, path, folder):
    """From file to redacted file."""
    import macgraph

    macgraph.apply(rules, [{"text": "Mr Roe wrote."}], out=folder / "first.jsonl", redact=True)  # loads the library
    return timed(lambda: macgraph.apply(rules, path, out=folder / "whole.jsonl", redact=True))


def time_presidio(rules, path, folder):
    """Finding the spans only, with the texts already in memory."""
    from macgraph.evals.peers.with_presidio import analyser

    engine, texts = analyser("spacy"), texts_in(path)
    engine.analyze("Mr Roe wrote.", language="en")
    return timed(lambda: [engine.analyze(text, language="en") for text in texts])


def texts_in(path):
    return [json.loads(line)["text"] for line in path.read_bytes().splitlines()]


def compare(rules, path, rounds, folder):
    """The two take turns. Each turn has a new process, so that no text was seen before, and loading is not timed."""
    turns = {time_macgraph: [], time_presidio: []}
    with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for _ in range(rounds):
            for side, times in turns.items():
                times.append(pool.apply(side, (rules, path, folder)))
    count = len(texts_in(path))
    for index, clock in enumerate(("wall clock", "CPU")):
        ours, theirs = (median(turn[index] for turn in times) for times in turns.values())
        print(
            f"{count} whole documents, {clock}, median of {rounds}: macgraph {count / ours:.0f} a second, "
            f"Presidio {count / theirs:.1f} a second, {theirs / ours:.0f} times as fast"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rules")
    parser.add_argument("documents", type=Path)
    parser.add_argument("--short", type=int, default=1_000_000, help="0 skips the short documents")
    parser.add_argument("--rounds", type=int, default=3, help="0 skips the comparison")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if given.short:
            redact_short_documents(given.rules, given.short, Path(scratch))
        if given.rounds:
            compare(given.rules, given.documents, given.rounds, Path(scratch))
