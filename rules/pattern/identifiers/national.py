"""Identity, tax and health numbers: by their shape and check digits, or by the name that stands before them."""

import re
from collections.abc import Iterator
from importlib import import_module

from macgraph.rules.pattern.identifiers.scanning import (
    WORD_END,
    WORD_START,
    find_long_numbers,
    find_occurrences,
    lower_case,
    stands_alone,
)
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
_NAMES = (
    *("ssn", "social security", "social insurance", "national insurance", "national id", "nino", "nhs", "passport"),
    *("licence", "license", "tax id", "tax number", "itin", "tfn", "medicare", "dni", "nif", "pasaporte", "bsn"),
    *("pesel", "cpf", "aadhaar", "personnummer", "steuer id", "codice fiscale", "id card", "identity card", "身份证"),
)
_LONGEST_WORDS = {max(name.split(), key=len) for name in _NAMES}
FEWEST_NAMED_DIGITS, LONGEST_CODE, LONGEST_NAME = 6, 18, 20

_NUMBER_SHAPES = [(re.compile(rf"(?<!\d){shape}(?!\d)"), modules) for shape, modules in _NUMBERS.items()]
_CODE_SHAPES = [(re.compile(shape), modules) for shape, modules in _CODES.items()]
_DIGIT_AND_CAPITAL = re.compile(r"[A-Z](?![a-z])(?:(?<=[0-9].)|(?<=[0-9][ \-].))")  # every code has such a place
_NAME = re.compile(rf"(?i){WORD_START}(?:{'|'.join(_NAMES).replace(' ', '[-_ ]?')}){WORD_END}")
_NAMED = re.compile(
    r"(?i:[\W_]{0,3}(?:number|no|nr|num|id|is|was|号码?)(?![a-z])){0,3}[^\w\0]{0,6}"
    r"((?:[A-Z]{1,5}[ \-]?)?\d(?:[A-Z\d]|[ .\-](?=\d|[A-Z]\b(?! [a-z]))){4,24}[a-z]?)(?![A-Za-z\d])"
)


def find_national_ids(text: str) -> Iterator[Range]:
    for start, end in find_long_numbers(text):
        if end - start >= 11 or text[end : end + 2].lstrip("-")[:1].isalpha():
            for shape, modules in _NUMBER_SHAPES:
                found = shape.finditer(text, start, end + 2)
                yield from (each.span() for each in found if _is_valid(text, each, modules))
    for place in _DIGIT_AND_CAPITAL.finditer(text):
        for shape, modules in _CODE_SHAPES:
            found = shape.finditer(text, max(0, place.start() - LONGEST_CODE), place.end() + LONGEST_CODE)
            yield from (each.span() for each in found if _is_valid(text, each, modules))
    for at in find_occurrences(lower_case(text), *_LONGEST_WORDS):
        for name in _NAME.finditer(text, max(0, at - LONGEST_NAME), at + LONGEST_NAME):
            named = name.start() <= at < name.end() and _NAMED.match(text, name.end())
            if named and sum(map(str.isdigit, named[1])) >= FEWEST_NAMED_DIGITS:
                yield named.span(1)


def _is_valid(text: str, found: re.Match[str], modules: tuple[str, ...]) -> bool:
    number = re.sub(r"[ –]", "", found[0])
    accepted = (import_module(f"stdnum.{module}").is_valid(number) for module in modules)
    return stands_alone(text, *found.span()) and (not modules or any(accepted))
