"""Identity, tax and health numbers: by their shape and check digits, or by the name that stands before them."""

import re
from collections.abc import Iterator
from importlib import import_module

from macgraph.rules.pattern.identifiers.scanning import DATE, Scan, stands_alone
from macgraph.state.example import Range

# Shapes that are telling enough without a name, each with the python-stdnum modules of which one must accept it.
_NUMBERS = {
    r"\d{3}([ \-–])\d{2}\1\d{4}": ("us.ssn", "us.itin"),
    r"\d{3}([ \-])\d{3}\1\d{3}": ("ca.sin",),
    r"\d{3}\.\d{3}\.\d{3}-\d{2}": ("br.cpf",),
    r"\d{2}\.\d{2}\.\d{2}-\d{3}\.\d{2}": ("be.nn",),
    r"756\.?\d{4}\.?\d{4}\.?\d{2}": ("ch.ssn",),
    r"[12] ?\d{2} ?[01]\d ?\d{2} ?\d{3} ?\d{3} ?\d{2}": ("fr.nir",),
    r"(?<!\d )\d{4} \d{4} \d{4}(?! \d{4})": ("in_.aadhaar",),
    r"\d{2} \d{3} \d{3} \d{3}": ("de.idnr",),
    r"(?:\d{2})?\d{6}-\d{4}": ("se.personnummer", "dk.cpr", "fi.hetu"),
    r"\d{6}-\d{7}": ("kr.rrn",),
    r"\d{11}": ("pl.pesel", "no.fodselsnummer"),
    r"\d{17}[\dXx]": ("cn.ric",),
    r"(?:\d{8}|\d{2}\.\d{3}\.\d{3})-?[A-Za-z]": ("es.dni",),
}
_CODES = {
    r"[XYZ]-?\d{7}-?[A-Z]": ("es.nie",),
    r"[A-Z]{6}\d{2}[A-Z]\d{2}[A-Z]\d{3}[A-Z]": ("it.codicefiscale",),
    r"[A-Z]{4}\d{6}[HM][A-Z]{5}[A-Z\d]\d": ("mx.curp",),
    r"[A-Z]{5}\d{4}[A-Z]": ("in_.pan",),
    r"\d{6}[A\-]\d{3}[A-Z\d]": ("fi.hetu",),
    r"[A-CEGHJ-PR-TW-Z]{2} ?\d{2} ?\d{2} ?\d{2} ?[A-D]": (),  # British National Insurance, which has no check digit
}
LONGEST_CODE = 18

_NUMBER_SHAPES = [(re.compile(rf"(?<!\d){shape}(?!\d)"), modules) for shape, modules in _NUMBERS.items()]
_CODE_SHAPES = [(re.compile(shape), modules) for shape, modules in _CODES.items()]
_DIGIT_AND_CAPITAL = re.compile(r"[A-Z](?![a-z])(?:(?<=[0-9].)|(?<=[0-9][ \-].))")  # every code has such a place
_SIX_DIGITS = re.compile(r"[0-9](?:[A-Z]{0,5}+[ .\-]?[0-9]){5,24}+(?:[A-Z0-9]|[ .\-][A-Z]\b(?! [a-z]))*+[a-z]?")
_LETTERS_BEFORE = re.compile(r"(?<![A-Z])(?:[A-Z]{1,5}|(?<=\W)(?!SSN|NHS|ID|NO)[A-Z]{1,3}[ \-]|(?<=\W)[a-z]{1,2})\Z")


def find_national_ids(scan: Scan) -> Iterator[Range]:
    text = scan.text
    for start, end, _, other in scan.long_numbers:
        if other in ("measure", "record"):
            continue
        if end - start >= 11 or text[end : end + 2].lstrip("-")[:1].isalpha():
            for shape, modules in _NUMBER_SHAPES:
                found = shape.finditer(text, start, end + 2)
                yield from (each.span() for each in found if _is_valid(text, each, modules))
    for place in _DIGIT_AND_CAPITAL.finditer(text):
        for shape, modules in _CODE_SHAPES:
            found = shape.finditer(text, max(0, place.start() - LONGEST_CODE), place.end() + LONGEST_CODE)
            yield from (each.span() for each in found if _is_valid(text, each, modules))
    codes = (_include_letters(text, *code.span()) for code in _SIX_DIGITS.finditer(text))
    for start, end, kinds, _ in scan.read_numbers(codes):
        if "national_id" in kinds and not DATE.fullmatch(text, start, end):
            yield start, end - len(".0") * text.endswith(".0", start, end)


def _include_letters(text: str, start: int, end: int) -> Range:
    letters = _LETTERS_BEFORE.search(text, max(0, start - 5), start)
    return letters.start() if letters else start, end


def _is_valid(text: str, found: re.Match[str], modules: tuple[str, ...]) -> bool:
    number = re.sub(r"[ –]", "", found[0])
    accepted = (import_module(f"stdnum.{module}").is_valid(number) for module in modules)
    return stands_alone(text, *found.span()) and (not modules or any(accepted))
