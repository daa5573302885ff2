"""Identity, tax and health numbers: by their shape and check digits, or by the name that stands before them."""

import re
from collections.abc import Iterator
from importlib import import_module

import regex

from macgraph.rules.pattern.identifiers.cues import read_words_before
from macgraph.rules.pattern.identifiers.scanning import DATE, Scan, stands_alone
from macgraph.state.example import Range

# Shapes that are telling enough without a name, each with the python-stdnum modules of which one must accept it.
_SHAPES = {
    r"\d{3}(?:-\d\d-| \d\d |–\d\d–)\d{4}": "us.ssn us.itin",
    r"\d{3}(?:-\d{3}-| \d{3} )\d{3}": "ca.sin",
    r"\d{3}\.?\d{3}\.?\d{3}-\d\d|\d\d[. ]\d\d[. ]\d\d[ .\-]\d{3}[ .\-]\d\d|\d{6}[ \-]\d{3}[ \-]\d\d": "br.cpf be.ssn",
    r"756[. ]?\d{4}[. ]?\d{4}[. ]?\d\d": "ch.ssn",
    r"[12] ?\d\d ?[01]\d ?\d[\dAB] ?\d{3} ?\d{3} ?\d\d": "fr.nir",
    r"(?<!\d[ \-])\d{4}[ \-]\d{4}[ \-]\d{4}(?![ \-]\d{4})": "in_.aadhaar",
    r"\d\d \d{3} \d{3} \d{3}|\d{6}[ \-]\d{5}": "de.idnr no.fodselsnummer",
    r"(?:\d\d)?\d{6}[\-+]\d{4}": "se.personnummer dk.cpr is_.kennitala",
    r"\d{6}[ \-]\d{7}|\d{6} \d{4} \d\d ?\d|(?!1[5-9])\d{13}": "kr.rrn za.idnr ro.cnp",  # but no time in milliseconds
    r"\d{11}": "pl.pesel no.fodselsnummer br.cpf be.nn de.idnr ee.ik",
    r"\d{17}[\dXx]": "cn.ric",
    r"\d{6}/\d{4}|\d{4}\.\d\d\.\d{3}": "cz.rc nl.bsn",
    r"\d{3}-\d{7}-\d\d?|\d{5}-\d{7}-\d|\d\d-\d{8}-\d": "be.eid do.cedula pk.cnic ar.cuit",
    r"\d{6}-\d\d-\d{4}|\d[ \-]\d{4}[ \-]\d{5}[ \-]\d\d[ \-]\d|\d\d?\.\d{3}\.\d{3}-[\dKk]": "my.nric th.pin cl.rut",
    r"(?i:(?:\d{8}|\d\d\.\d{3}\.\d{3}|[KLMXYZ]-?\d{7})-?[A-Z])|\d{7}[A-W][ABHTWX]?": "es.nif ie.pps",
    r"(?i:[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\w{3}[A-Z])": "it.codicefiscale",
    r"[A-Z]{4}\d{6}(?:[HM][A-Z]{5}[A-Z\d]\d|[A-Z\d]{2}[A\d](?<!\d{3}))": "mx.curp mx.rfc",
    r"[A-Z]{5}\d{4}[A-Z]": "in_.pan",
    r"(?i:\d{6}[A-FU-Y+\-]\d{3}[A-Z\d])": "fi.hetu",
    r"[A-CEGHJ-PR-TW-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]": "",  # British National Insurance, which has no check digit
}
_MODULES = {re.compile(rf"(?<!\d)(?:{shape})(?!\d)"): modules.split() for shape, modules in _SHAPES.items()}
_ANY_SHAPE = re.compile(f"(?<![A-Za-z0-9])(?:{'|'.join(_SHAPES)})")
_CODE = re.compile(
    r"[0-9](?:(?:[A-Za-z]{0,2}+[ .\-–/+]?[0-9]){5,}+|[0-9]{3}(?=[A-Z]\b)|[0-9][A-Z][0-9]{2}[A-Z]"
    r"|[0-9]{0,2}(?:,[0-9]{3}){2,}+(?![ .\-–/+]?\w))"  # as a spreadsheet groups a number
    r"(?:[A-Z0-9]|-[A-Z]\b|[ .][A-Z]\b(?! [a-z]))*+[a-z]?"
)
_LETTERS_BEFORE = regex.compile(r"(?r)(?<![A-Z])[A-Z]{1,6}|\b(?!ID|NO)(?:[A-Z]{1,3}[ \-]|[a-z]{1,2})")


def find_national_ids(scan: Scan) -> Iterator[Range]:
    text = scan.text
    for start, end, kinds, _, is_surely_other in scan.read_numbers(_find_codes(text)):
        if "national_id" in kinds and not DATE.fullmatch(text, start, end):
            yield start, end - len(".0") * text.endswith(".0", start, end)
        if not is_surely_other and (end - start >= 9 or not text[end - 1].isdigit()):
            window = max(0, start - 6) if text[start - 1 : start].isalpha() else start, end + 3
            for shape, modules in _MODULES.items() if _ANY_SHAPE.search(text, *window) else ():
                found = (each for each in shape.finditer(text, *window) if stands_alone(text, *each.span()))
                yield from (each.span() for each in found if _is_valid(re.sub("[ –]", "", each[0]), modules))


def _find_codes(text: str) -> Iterator[Range]:
    for code in _CODE.finditer(text):
        letters = _LETTERS_BEFORE.match(text, max(0, code.start() - 7), code.start())
        is_its_name = letters and not letters[0].isalpha() and "national_id" in read_words_before(letters[0]).named
        yield (letters if letters and not is_its_name else code).start(), code.end()


def _is_valid(number: str, modules: list[str]) -> bool:
    try:
        return not modules or any(import_module(f"stdnum.{module}").is_valid(number) for module in modules)
    except KeyError:  # stdnum.cn.ric, for a county that it does not know; the check digit and the date were right
        return True
