"""Starting prompts for a probe: one to a line, a column of a table, or COCO's captions."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from macgraph.documents import limits
from macgraph.documents.data_file import DataFile
from macgraph.documents.records import keys
from macgraph.documents.records.record import ReadContext, Record, is_blank, replace_surrogates, require_objects
from macgraph.documents.sources import Source
from macgraph.labels.sources import open_source
from macgraph.state.errors import InputError
from macgraph.store.files import read_text

LONGEST_PROMPT = 4000  # characters; the mutator writes a prompt out again for every edit
_PROMPT_KEYS = ("prompt", "instruction", "question", "caption", "full_problem")


def read_prompts(source: Source) -> tuple[list[str], list[str]]:
    """The distinct prompts in their order, and warnings."""
    opened, reading = open_source(_resolve_source(source), False, "prompts")
    records = list(opened.stream)
    found = _read_lines(records) if opened.format == "text" else _read_cells(records, reading)
    prompts: dict[str, None] = {}
    for place, value in found:
        if is_blank(value):
            reading.note("record(s) have no prompt and were left out", place)
            continue
        if not isinstance(value, str):
            raise InputError(f"{reading.name}, {place}: the prompt is not a text; name its key with --text-column.")
        prompt = replace_surrogates("\n".join(value.strip().splitlines()))
        if len(prompt) > LONGEST_PROMPT:
            raise InputError(f"{reading.name}, {place}: a prompt may have {LONGEST_PROMPT} characters; shorten it.")
        reading.note("prompt(s) repeat another and were left out", place, prompt in prompts)
        prompts[prompt] = None
    if not prompts:
        raise InputError(f"{reading.name} holds no prompts; write one to a line, or name their key with --text-column.")
    return list(prompts), reading.warnings()


def _resolve_source(source: Source) -> Source:
    """Override detection where it errs: lines with commas are no table, and a JSON list of texts is prompts."""
    if not isinstance(source, str | os.PathLike):
        return source
    file, suffix = source if isinstance(source, DataFile) else DataFile(source), Path(source).suffix.lower()
    if suffix == ".json" and Path(file).is_file() and Path(file).stat().st_size <= limits.LONGEST_JSON:
        with suppress(ValueError, RecursionError):
            values = json.loads(read_text(Path(file), file.encoding))
            if isinstance(values, list) and values and all(isinstance(value, str) for value in values):
                return [{"prompt": value} for value in values]
    return replace(file, format="text") if suffix == ".txt" and not (file.format or file.text_column) else file


def _read_lines(records: list[Record]) -> list[tuple[str, object]]:
    lines = [line.lstrip("\ufeff") for record in records for line in record.fields["text"].splitlines()]
    return [(f"line {number}", line) for number, line in enumerate(lines, 1) if line.strip()]


def _read_cells(records: list[Record], reading: ReadContext) -> list[tuple[str, object]]:
    if len(records) == 1 and "images" in records[0].fields and "annotations" in records[0].fields:
        return _read_captions(records[0], reading)
    if not records:
        return []
    present = keys.list_keys(records)
    usual = None if reading.text_column else next((key for key in _PROMPT_KEYS if key in present), None)
    key = usual or keys.find_text_key(records, reading)
    if key == "instruction":  # Alpaca's layout, where the input belongs to the prompt
        return [(record.place, _join_input(record)) for record in records]
    return [(record.place, record.fields.get(key)) for record in records]


def _join_input(record: Record) -> object:
    instruction, given = record.fields.get("instruction"), record.fields.get("input")
    return f"{instruction}\n{given}" if isinstance(instruction, str) and not is_blank(given) else instruction


def _read_captions(record: Record, reading: ReadContext) -> list[tuple[str, object]]:
    """One caption for each image: its others are paraphrases, which would leak into the unseen prompts."""
    by_image: dict[str, tuple[str, object]] = {}
    for number, caption in enumerate(require_objects(record.fields["annotations"], "annotations", record), 1):
        image, place = str(caption.get("image_id", f"none {number}")), f"annotation {number}"
        reading.note("further caption(s) of an image were left out", place, image in by_image)
        by_image.setdefault(image, (place, caption.get("caption")))
    return list(by_image.values())
