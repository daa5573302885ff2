"""The words in a picture of a page, from Tesseract."""

import cmath
import csv
import io
import math
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from itertools import groupby
from statistics import fmean
from string import punctuation

import numpy as np
from PIL import Image, ImageStat

from macgraph.documents.document import UnreadableError
from macgraph.documents.field_names import read_label
from macgraph.documents.pdf.glyphs import Box, Glyph, enclose, turn

LANGUAGES_VARIABLE = "MACGRAPH_OCR_LANGUAGES"
MOST_SECONDS = 300
MOST_SKEW = 8  # in degrees

LEAST_CONFIDENCE, LINE_CONFIDENCE, VALUE_CONFIDENCE = 40, 62, 80  # out of 100
_IN_A_VALUE, _VALUE = re.compile(r"[0-9@]"), re.compile(r"@|(?:[0-9]\W*){7}")
CLEAR_SHARE = 0.7  # of the characters on a page that is the right way up


def recognise_glyphs(picture: Image.Image, scale: float = 1) -> list[Glyph]:
    """One for each word, whichever way up the page is. The rules may miss a misread value, so it does not show."""
    tried = []
    for angle in (0, 180, 90, 270):
        words = list(_read_words(picture.convert("L").rotate(angle, expand=True), angle, scale))
        tried.append((sum(len(word.text) for word in words if word.shows), words))
        if tried[-1][0] >= CLEAR_SHARE * sum(len(word.text) for word in words):
            break
    return max(tried, key=lambda each: each[0])[1]


def _read_words(picture: Image.Image, angle: int, scale: float) -> Iterator[Glyph]:
    """A glyph's box is where it would be on a straight page, so that rows line up. Its outline is where it is."""
    size, skew = (picture.width / scale, picture.height / scale), _find_skew(picture)
    straight = picture.rotate(skew, Image.Resampling.BICUBIC, expand=True, fillcolor=ImageStat.Stat(picture).median[0])
    shift = complex(*straight.size) / 2 / scale

    def put_back(box: Box) -> Box:
        corners = (
            (complex(x, y) - shift) * cmath.rect(1, math.radians(skew)) + complex(*size) / 2
            for x in box[::2]
            for y in box[1::2]
        )
        return enclose([(each.real, each.imag, each.real, each.imag) for each in corners])

    for _, found in groupby(_run_tesseract(straight), lambda row: (row["block_num"], row["par_num"], row["line_num"])):
        rows = [row for row in found if row["text"].strip(" |")]  # a bar is a table's rule
        if not rows:
            continue
        # Digits look right upside down too, so a word is trusted only as far as its line is.
        is_clear = sum(float(row["conf"]) - LINE_CONFIDENCE for row in rows) >= 0
        sides = [[int(row[name]) / scale for name in ("left", "top", "width", "height")] for row in rows]
        boxes = [(left, top, left + width, top + height) for left, top, width, height in sides]
        half = max(side[3] for side in sides) / 2
        middle = fmean(each[1] + each[3] for each in boxes) / 2  # the same for a whole line, though it slopes
        for row, box, is_trusted in zip(rows, boxes, _trust_words(rows), strict=True):
            text = row["text"].strip()
            is_sideways = len(text) > 2 and box[3] - box[1] > box[2] - box[0]
            is_sure = is_clear and is_trusted
            # Tesseract doubts a label that touches its value, though it has read it well.
            is_label = text.strip(punctuation).isalpha() and (label := read_label(text)) and label.is_name
            loose, tight = (
                turn(each, angle, *size) for each in ((box[0], middle - half, box[2], middle + half), put_back(box))
            )
            yield Glyph(text, loose, tight, angle, " ", shows=bool(is_sure or is_label) and not is_sideways)


def _find_skew(picture: Image.Image) -> float:
    """The angle, in degrees clockwise, at which the ink falls into the sharpest rows."""
    dots = np.asarray(picture.reduce(2), int)
    down, across = np.nonzero(abs(dots - np.median(dots)) > 64)

    def measure(angle: float) -> float:
        rows = down - across * math.tan(math.radians(angle)) + dots.shape[1]
        return float(np.square(np.bincount(rows.round().astype(int))).sum())

    return max(sorted((step / 4 for step in range(-4 * MOST_SKEW, 4 * MOST_SKEW + 1)), key=abs), key=measure)


def _trust_words(line: list[dict[str, str]]) -> Iterator[bool]:
    """One wrong character hides a number or an address from the rules, so any doubt about it goes for all its parts."""
    for _, found in groupby(line, lambda row: bool(_IN_A_VALUE.search(row["text"]))):
        confidences = [(row["text"], float(row["conf"])) for row in found]
        is_a_value = _VALUE.search(" ".join(text for text, _ in confidences))
        is_doubted = is_a_value and any(confidence < VALUE_CONFIDENCE for _, confidence in confidences)
        yield from (not is_doubted and confidence >= LEAST_CONFIDENCE for _, confidence in confidences)


def _run_tesseract(picture: Image.Image) -> Iterator[dict[str, str]]:
    if not (program := shutil.which("tesseract")):
        raise UnreadableError("it has a scanned page, which needs Tesseract; install that")
    picture.save(given := io.BytesIO(), "PPM")
    languages = os.environ.get(LANGUAGES_VARIABLE, "eng")
    command = [program, "stdin", "stdout", "-l", languages, "--psm", "3", "tsv"]
    one_thread = os.environ | {"OMP_THREAD_LIMIT": "1"}  # more are slower, by its own manual
    done = subprocess.run(command, input=given.getvalue(), capture_output=True, env=one_thread, timeout=MOST_SECONDS)
    if done.returncode:
        raise UnreadableError(f'Tesseract failed on a scanned page; check that it has the languages "{languages}"')
    return csv.DictReader(io.StringIO(done.stdout.decode()), restval="", delimiter="\t", quoting=csv.QUOTE_NONE)
