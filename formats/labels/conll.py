"""CoNLL and IOB: a token to a line with its tag last, or a sentence to a line as token|tag."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate

from macgraph.formats.files.records import Fields, ReadContext, Record, Records, build_record
from macgraph.formats.files.text_stream import TextStream
from macgraph.state.errors import InputError

Token = tuple[str, str]  # a word and its tag

_TAG = re.compile(r"[OBI]|[BIESLU][-_]\S+")
_GAP = re.compile(r"[ \t]+")
_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_NEW_DOCUMENT = "-DOCSTART-"


def looks_like_conll(head: str) -> bool:
    lines = [line for line in _LINE_BREAK.split(head)[:500] if line.strip() and not line.startswith("#")]
    tagged = [tokens for tokens in map(_parse_line, lines) if tokens]
    tags = {tag for tokens in tagged for _, tag in tokens}
    is_headed_table = bool(lines) and "text" in lines[0].lower().split("\t") and not _parse_line(lines[0])
    return len(tagged) > 0.7 * len(lines) and bool(tags - {"B", "I"}) and not is_headed_table


def read_conll(text: TextStream, reading: ReadContext) -> Records:
    return Records("conll", _read_records(text, reading), share_read=text.share_read)


def _read_records(text: TextStream, reading: ReadContext) -> Iterator[Record]:
    sentences: Iterable[tuple[int, int, list[Token]]] = _read_sentences(text, reading)
    several_documents = False
    if reading.labelled:
        sentences = list(sentences)
        several_documents = len({document for _, document, _ in sentences}) > 1
    for number, (line, document, tokens) in enumerate(sentences, 1):
        source: Fields = {"document": f"document-{document}"} if several_documents else {}
        source["text"] = " ".join(word for word, _ in tokens)
        if reading.labelled:
            source["spans"] = _decode_tags(tokens)
        yield build_record(source, text.name, f"line {line}", number)


def _read_sentences(text: TextStream, reading: ReadContext) -> Iterator[tuple[int, int, list[Token]]]:
    """Yield each sentence's first line, the number of its document, and its tokens."""
    sentence: list[Token] = []
    first, document = 1, 0
    for number, line in enumerate(text.lines(), 1):
        line = line.lstrip("\ufeff").strip(" \t\r\n")
        tokens = None if line.startswith(_NEW_DOCUMENT) else _parse_line(line)
        is_whole_sentence = bool(tokens) and not _TAG.fullmatch(_GAP.split(line)[-1])
        if tokens and not is_whole_sentence:
            first = first if sentence else number
            sentence += tokens
        elif tokens or not line.strip() or line.startswith(_NEW_DOCUMENT):
            if sentence:
                yield first, document, sentence
            if tokens:
                yield number, document, tokens
            sentence, document = [], document + line.startswith(_NEW_DOCUMENT)
        elif line.startswith("#") and not sentence:
            reading.note("comment line(s) were skipped", f"line {number}")
        else:
            raise InputError(f"{text.name}, line {number}: no token with a tag; end the line with O, B-TYPE or I-TYPE.")
    if sentence:
        yield first, document, sentence


def _parse_line(line: str) -> list[Token] | None:
    line = line.strip(" \t")
    columns = line.split("\t") if "\t" in line else _GAP.split(line)
    if len(columns) > 1 and _TAG.fullmatch(tag := columns[-1].strip()):
        return [(columns[0].strip(" "), tag)]
    pieces = [piece.rsplit("|", 2) for piece in _GAP.split(line)]
    if all(len(parts) > 1 and _TAG.fullmatch(parts[-1]) for parts in pieces):
        return [(parts[0] or "|", parts[-1]) for parts in pieces]
    return None


def _decode_tags(tokens: list[Token]) -> list[Fields]:
    """Turn tags into spans. An I tag that continues nothing starts a span, as in IOB1."""
    spans: list[Fields] = []
    is_open = False
    for (word, tag), start in zip(tokens, accumulate((len(word) + 1 for word, _ in tokens), initial=0), strict=False):
        if tag[0] in "IEL" and is_open and spans[-1]["label"] == tag[2:]:
            spans[-1]["end"] = start + len(word)
        elif tag != "O":
            spans.append({"start": start, "end": start + len(word), "label": tag[2:]})
        is_open = tag[0] in "BI"
    return spans
