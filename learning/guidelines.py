"""The annotators' guidelines. They are too long for a small model, so it sees the parts that bear on its errors."""

import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import regex

from macgraph.documents.registry import DOCUMENTS, HEAD_BYTES, detect_kind
from macgraph.labels.texts import open_texts
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.state.tries import Mistake
from macgraph.store.files import open_bytes, read_text
from macgraph.tasks.spans.chunking import chunk_text

PART_CHARS, TITLE_WORDS = 300, 3
SHARE_OF_BEST = 0.4  # a part that bears less on the errors than this would distract
LABEL_WEIGHT, PHRASE_WEIGHT, CONTEXT_WEIGHT = 8.0, 1.0, 0.2

_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\p{L}\p{M}]{2,}")
_HEADING = regex.compile(r"^#{1,6} .{1,80}$", regex.MULTILINE)
_PARAGRAPH_END = regex.compile(r"\n\s*\n|\n(?=\s*(?:[-*•]|\d+[.)])\s)")


def read_text_options(options: Mapping[str, Json]) -> dict[str, Json]:
    """Replace the paths in the `guidelines` and `policy` options with their files' texts, which a run keeps."""
    named = (name for name in ("guidelines", "policy") if options.get(name) is not None)
    return {**options, **{name: _read_prose(options[name], name) for name in named}}


def _read_prose(given: object, name: str) -> str:
    if not isinstance(given, str | os.PathLike) or "\n" in str(given):
        raise InputError(f"`{name}` is the path of a file; save the text in one.")
    with open_bytes(Path(given)) as file:
        is_document = detect_kind(file.read(HEAD_BYTES), os.fspath(given)) in DOCUMENTS
    text = next(iter(open_texts(given))).text if is_document else read_text(Path(given))
    if text.startswith("{\\rtf"):
        raise InputError(f"{given} is rich text (RTF); save the {name} as docx, PDF, text or Markdown.")
    if not text.strip():
        raise InputError(f"{given} is empty; write the {name} in it, or leave out --{name}.")
    return text


class Guidelines:
    """Guidelines split into short parts, which are ranked by their relevance to some errors."""

    def __init__(self, text: str) -> None:
        self._parts: list[str] = []
        heading = ""
        blocks = _PARAGRAPH_END.split(_HEADING.sub(r"\n\g<0>\n", "\n".join(text.splitlines())))
        for paragraph in filter(None, (" ".join(block.split()) for block in blocks)):
            # A heading says what the paragraph under it is about.
            if _HEADING.fullmatch(paragraph):
                heading += paragraph.strip("# ") + ": "
            else:
                self._parts += [heading + piece.text.strip() for piece in chunk_text(paragraph, PART_CHARS, overlap=0)]
                heading = ""
        self._parts += [heading.removesuffix(": ")] * bool(heading)
        self._words = [_words(part) for part in self._parts]
        self._titles = [_words(" ".join(part.split()[:TITLE_WORDS])) for part in self._parts]
        self._counts = Counter(word for words in self._words for word in words)

    def about(self, errors: Sequence[Mistake], most_chars: int) -> list[str]:
        """The parts that fit `most_chars`, in their own order: all, or those sharing the errors' rarest words."""
        weights: dict[str, float] = {}
        for field, weight in (("context", CONTEXT_WEIGHT), ("phrase", PHRASE_WEIGHT), ("group", LABEL_WEIGHT)):
            weights |= dict.fromkeys(_words(" ".join(str(error.get(field)) for error in errors)), weight)
        idf = {w: weights[w] * math.log(1 + len(self._parts) / self._counts[w]) for w in weights if self._counts[w]}
        scores = [
            math.fsum(idf.get(word, 0) for word in (*words, *title))
            for words, title in zip(self._words, self._titles, strict=True)
        ]
        all_fit = sum(map(len, self._parts)) <= most_chars
        chosen, room = [], most_chars
        for number in sorted(range(len(self._parts)), key=lambda number: -scores[number]):
            if (all_fit or scores[number] > SHARE_OF_BEST * max(scores)) and len(self._parts[number]) <= room:
                chosen.append(number)
                room -= len(self._parts[number])
        return [self._parts[number] for number in sorted(chosen)]


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in _WORD.findall(text.casefold())}
