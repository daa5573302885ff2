"""brat's standoff form: NAME.txt, with NAME.ann beside it."""

import re
from collections.abc import Iterator
from pathlib import Path

from macgraph.documents.records.record import Fields, ReadContext, Record, Records, build_record
from macgraph.documents.text_files import list_files
from macgraph.state.errors import InputError
from macgraph.store.files import read_text

_ENTITY = re.compile(r"T\S*\s+(\S+) +(\d{1,15} \d{1,15}(?:; ?\d{1,15} \d{1,15})*)(?:\s(.*))?")
_OTHER = re.compile(r"[REAMN*#]\S*\s")
_LINE_BREAK = re.compile(r"\r\n|\r|\n")


def is_brat(path: Path) -> bool:
    if path.is_dir():
        return any(file.suffix.lower() == ".ann" for file in list_files(path))
    return path.suffix.lower() in (".ann", ".txt") and find_sibling(path, ".ann").is_file()


def find_sibling(file: Path, suffix: str) -> Path:
    capitals = file.with_suffix(suffix.upper())
    return capitals if capitals.is_file() and not file.with_suffix(suffix).is_file() else file.with_suffix(suffix)


def read_brat(path: Path, reading: ReadContext) -> Records:
    files = list(list_files(path)) if path.is_dir() else [find_sibling(path, ".ann")]
    for file in files:
        if file.suffix.lower() == ".txt" and not find_sibling(file, ".ann").exists():
            reading.note("text(s) have no .ann file and were left out", file.name)
    folder = path if path.is_dir() else path.parent
    marked = enumerate((file for file in files if file.suffix.lower() == ".ann"), 1)
    return Records("brat", (_read_record(file, folder, number, reading) for number, file in marked))


def _read_record(file: Path, folder: Path, number: int, reading: ReadContext) -> Record:
    name = file.relative_to(folder).with_suffix("").as_posix()
    if not find_sibling(file, ".txt").is_file():
        raise InputError(f"{file} has no text beside it; add {file.with_suffix('.txt').name}.")
    saved = read_text(find_sibling(file, ".txt"), reading.file.encoding)
    entities = list(_read_entities(file, reading))
    # The text may have gained or lost carriage returns since it was marked, and brat counts a BOM as a character.
    unix = _LINE_BREAK.sub("\n", saved)
    forms = [(text, bom) for bom in (0, 1) for text in (unix, saved, unix.replace("\n", "\r\n"))]
    text, bom = max(forms, key=lambda form: sum(_is_aligned(form[0], form[1], entity) for entity in entities))
    spans: list[Fields] = []
    for entity in entities:
        pieces = [{"start": a - bom, "end": b - bom, "label": entity["label"]} for a, b in entity["pieces"]]
        if len(pieces) > 1:
            reading.note("discontinuous span(s) were cut into their pieces", entity["place"])
            reading.note("span(s) were added by cutting discontinuous ones", entity["place"], len(pieces) - 1)
        # Offsets in UTF-16 are settled later, by the phrase.
        if not _is_aligned(text, bom, entity) and max(text, default="") <= "\uffff":
            raise InputError(f"{file.parent / entity['place']}: the offsets do not hold this phrase; mend them.")
        spans += pieces if len(pieces) > 1 else [pieces[0] | {"text": entity["phrase"] or None}]
    return build_record({"id": name, "text": text, "spans": spans}, str(file), "its T lines", number)


def _read_entities(file: Path, reading: ReadContext) -> Iterator[Fields]:
    for number, line in enumerate(_LINE_BREAK.split(read_text(file, reading.file.encoding)), 1):
        place = f"{file.name}, line {number}"
        if entity := _ENTITY.fullmatch(line.strip()):
            pieces = [tuple(map(int, piece.split())) for piece in entity[2].split(";")]
            yield {"label": entity[1], "pieces": pieces, "phrase": entity[3] or "", "place": place}
        elif _OTHER.match(line):
            reading.note("relation(s), event(s), attribute(s) and note(s) were left out", place)
        elif line.strip():
            raise InputError(f'{file}, line {number}: not a brat line; write it like "T1<tab>NAME 0 3<tab>Kim".')


def _is_aligned(text: str, bom: int, entity: Fields) -> bool:
    """Whether an entity's offsets hold its phrase. Spacing is ignored, since tools join pieces differently."""
    marked = "".join(text[start - bom : end - bom] for start, end in entity["pieces"])
    return not entity["phrase"] or "".join(marked.split()) == "".join(entity["phrase"].split())
