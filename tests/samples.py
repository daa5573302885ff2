"""Invented letters. People, dates, amounts and illnesses are private in them; towns are not."""

import json
import re
import string
import sys
import time
from pathlib import Path

from scripted import KINDS

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "macgraph"]
# Patterns would leave the agents nothing to do on `letters`. The default preset is tested on `referrals`.
PROSE = ["--set", "patterns=false"]
WITHOUT_CONCEPTS = ["--kinds", "pattern,prose"]  # an encoder would leave the agents nothing to do on `referrals`
ALL_RULES = {"Mark people.", "Mark dates.", "Mark amounts."}
BY_MEANING = "Mark illnesses."


def labelled(text, name=None, kinds=("people", "dates", "amounts", "illnesses")):
    spans = [
        {"start": found.start(), "end": found.end(), "label": kind}
        for kind in kinds
        for found in re.finditer(KINDS[kind], text)
    ]
    return {"text": text, "spans": spans} | ({"id": name} if name else {})


def letter(n):
    surname = "Zq" + "".join(string.ascii_lowercase[int(digit)] for digit in f"{n:03}")
    town = ("Oslo", "Lima", "Cairo")[n % 3]
    return labelled(f"Ms {surname} wrote from {town} on {n % 28 + 1} May {1900 + n} about ${n + 100}.", f"letter-{n}")


def letters(count, first=0):
    return [letter(n) for n in range(first, first + count)]


def referral(n):
    """A letter that also lists five words. Neither its shape nor its place tells a pattern which is the illness."""
    stem = "".join("bdfgklmnpr"[int(digit)] + "a" for digit in f"{n:03}")
    words = [stem + ending for ending in ("lome", "nade", "rist", "vure")]
    words.insert(n % 5, stem + "itis")
    return labelled(f"{letter(n)['text']} Then {' '.join(words)} came up.", f"letter-{n}")


def referrals(count, first=0):
    return [referral(n) for n in range(first, first + count)]


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def spanning(text, *phrases, label=""):
    spans = [{"start": text.index(p), "end": text.index(p) + len(p), "label": label} for p in phrases]
    return {"text": text, "spans": spans}


def judgments(count, first=0, citing=4):
    """Dates are private. The first few also cite an act whose date is not, which tempts an exception for November."""
    months = ["March", "April", "June", "October"]
    records = []
    for n in range(first, first + count):
        dates = f"{n % 28 + 1} {months[n % 4]} {1940 + n % 60}", f"{n % 19 + 10} {months[n % 3]} {1990 + n % 30}"
        cited = [f" Under the act of {day} November 19{50 + day}, it was heard." for day in (1, 2, 3)]
        text = f"Claimant {n} was born on {dates[0]}, and applied on {dates[1]}." + "".join(cited * (n < citing))
        records.append(spanning(text, *dates, label="DATE"))
    return records
