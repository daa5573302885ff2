"""What the files that an example of the manual writes must hold."""

import csv
import json
import re
from contextlib import contextmanager
from pathlib import Path

from lxml import etree
from made_files import unzip
from samples import read_json, read_lines
from scripted import KINDS

import macgraph

EMAIL = r"\w+@example\.org"
PERSONAL = "|".join(KINDS[kind] for kind in ("people", "dates", "amounts"))
STAND_IN = r"\[[A-Z][^\]]*\]"


def _list_files():
    return {file: file.stat().st_mtime_ns for file in Path().rglob("*") if file.is_file()}


@contextmanager
def checking_written_files():
    """Whatever is written within must open as its ending says, and a run that finished must have rules."""
    before = _list_files()
    yield
    for file, changed in _list_files().items():
        if before.get(file) != changed:
            check_file(file)


def check_file(file):
    is_in_a_run = any((folder / "run.json").exists() for folder in file.parents)
    assert is_in_a_run or file.suffix == ".lock" or file.stat().st_size, f"{file} is empty"
    if file.name == "constitution.json":
        stored = read_json(file)
        assert stored.get("rules") or stored.get("strategies"), f"{file} has no rule"
    elif file.suffix == ".json":
        assert read_json(file)
    elif file.suffix == ".jsonl":
        assert all(isinstance(record, dict) for record in read_lines(file))
    elif file.suffix == ".csv":
        assert len(set(map(len, csv.reader(read_text(file).splitlines())))) == 1
    elif file.suffix == ".html":
        assert re.search(r"<h1.*</html>", read_text(file), re.DOTALL), f"{file} is no whole page"
    elif file.suffix == ".md":
        assert macgraph.load(file).rules


def read_text(path):
    """Of a file, or of all in a folder."""
    if path.is_dir():
        return "\n".join(map(read_text, sorted(path.iterdir())))
    if path.suffix == ".docx":
        return "".join(etree.fromstring(unzip(path)["word/document.xml"].encode()).itertext())
    if path.suffix == ".jsonl":
        return "\n".join(json.loads(line)["text"] for line in path.read_text(encoding="utf-8").splitlines())
    return path.read_text(encoding="utf-8")


def check_redacted(given, written, rules):
    """Stand-ins take the place of what is private, and all else is as it was."""
    built_in = {"builtin:identifiers": EMAIL, "builtin:personal": rf"{EMAIL}|(?<=Ms )Roe"}
    private = built_in.get(str(rules).partition("+")[0], PERSONAL)
    assert re.search(private, given), "this example has nothing to redact"
    assert re.sub(STAND_IN, "_", written).splitlines() == re.sub(private, "_", given).splitlines()


def check_marked(given, written):
    def places(records):
        return [sorted((span["start"], span["end"]) for span in record["spans"]) for record in records]

    assert places(read_lines(written)) == places(read_lines(given))
