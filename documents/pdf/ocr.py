"""The words in a picture of a page, from Tesseract."""

import csv
import io
import os
import shutil
import subprocess
from typing import NamedTuple

from PIL.Image import Image

from macgraph.documents.document import UnreadableError

LANGUAGES_VARIABLE = "MACGRAPH_OCR_LANGUAGES"
MOST_SECONDS = 300


class Word(NamedTuple):
    text: str
    box: tuple[int, int, int, int]  # left, top, right and bottom, in pixels
    confidence: float  # from 0 to 100
    gap: str  # the white space before it


def recognise_words(picture: Image) -> list[Word]:
    if not (program := shutil.which("tesseract")):
        raise UnreadableError("it has a scanned page, which needs Tesseract; install that")
    picture.convert("L").save(given := io.BytesIO(), "PPM")
    languages = os.environ.get(LANGUAGES_VARIABLE, "eng")
    command = [program, "stdin", "stdout", "-l", languages, "--psm", "3", "tsv"]
    one_thread = os.environ | {"OMP_THREAD_LIMIT": "1"}  # more are slower, by its own manual
    done = subprocess.run(command, input=given.getvalue(), capture_output=True, env=one_thread, timeout=MOST_SECONDS)
    if done.returncode:
        raise UnreadableError(f'Tesseract failed on a scanned page; check that it has the languages "{languages}"')
    words: list[Word] = []
    last = ["", "", ""]
    for row in csv.DictReader(io.StringIO(done.stdout.decode()), delimiter="\t", quoting=csv.QUOTE_NONE):
        if (row["text"] or "").strip():
            left, top, width, height = (int(row[name]) for name in ("left", "top", "width", "height"))
            line = [row["block_num"], row["par_num"], row["line_num"]]
            gap = "" if not words else " " if line == last else "\n" if line[:2] == last[:2] else "\n\n"
            words.append(Word(row["text"].strip(), (left, top, left + width, top + height), float(row["conf"]), gap))
            last = line
    return words
