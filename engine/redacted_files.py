"""A document file written back with stand-ins, and read again to see that the marked phrases are gone."""

from macgraph.documents.document import Document, Segment
from macgraph.documents.reading_back import read_back
from macgraph.engine.mentions.finding import list_present
from macgraph.engine.mentions.spellings import Spellings, skeleton
from macgraph.engine.mentions.value_lists import ValueFinder
from macgraph.engine.rewriters import Redaction, Rewriter
from macgraph.engine.treatments.rewriting import Mark
from macgraph.rules.everyday_words import is_everyday

_APART = "\n\n" + "#" * 40 + "\n\n"  # too wide a gap for a phrase to be found across it


class WithheldError(Exception):
    """Why a document's output may not be released."""


def rewrite_file(file: Document, marks: list[Mark], rewriter: Rewriter) -> bytes:
    phrases = _replace_marks(file, marks, rewriter)
    if isinstance(rewriter, Redaction):
        _replace_names(file, rewriter)
    try:
        content: bytes = file.save()
        seen = (
            _APART.join(read_back(content, file.kind, phrases)) if phrases and isinstance(rewriter, Redaction) else ""
        )
    except MemoryError:
        raise
    except Exception as error:  # a library's own message may quote the text
        raise WithheldError(f"it could not be written back and checked ({type(error).__name__})") from None
    # Some are meant to stay in other places, such as a name that an exception covers.
    remaining = list_present(phrases, seen) if seen else set()
    if remaining := remaining and remaining - list_present(remaining, _APART.join(file.list_written())):
        raise WithheldError(f"{len(remaining)} marked phrase(s) were still in it when it was read again")
    return content


def _replace_marks(file: Document, marks: list[Mark], rewriter: Rewriter) -> set[str]:
    by_text: dict[int, tuple[list[Segment], list[Mark]]] = {}
    for start, end, label in sorted(marks):
        for alike, place in file.locate(start, end):
            by_text.setdefault(id(alike), (alike, []))[1].append((*place, label))
    phrases: set[str] = set()
    for alike, own in by_text.values():
        replacements = rewriter.plan(text := alike[0].text, own)
        phrases.update(text[start:end] for start, end, _ in replacements)
        for segment in alike:
            segment.replace(replacements)
    return phrases


def _replace_names(file: Document, redaction: Redaction) -> None:
    """Authors, and whoever is named beside a marked address, go wherever their whole name stands."""
    named = [
        *(piece for piece in file.authors if piece.text.strip()),
        *(name for name, address in file.owners if address.replacements and name.text.strip()),
    ]
    names = {piece.text.strip() for piece in named}
    finder = ValueFinder(name for name in names if len(skeleton(name)) > 3 and not all(map(is_everyday, name.split())))
    _replace_marks(file, [(*place, redaction.person_label) for place in finder.find(Spellings(file.text))], redaction)
    for piece in named:
        piece.replacements = tuple(redaction.plan(piece.text, [(0, len(piece.text), redaction.person_label)]))
