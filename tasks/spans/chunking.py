"""Cut a long text at natural boundaries, with an overlap so that no phrase is lost at a seam."""

import regex

from macgraph.state.example import Passage

# Best first. A full stop after a short capitalised word ("Mr.", "J.") is not taken for the end of a sentence.
_BOUNDARIES = [
    regex.compile(pattern)
    for pattern in (
        r"\n[^\S\n]*\n",
        r"\n",
        r"(?<!\b\p{Lu}\p{Ll}{0,2}|\bno)[.!?][\"'”’)]?\s(?!\p{Ll})|[。！？।؟]",
        r"[;:,]\s|[；，、]",
        r"\s",
    )
]


def chunk_text(text: str, size: int, overlap: int) -> list[Passage]:
    """Passages of at most `size` characters. Any stretch of up to `overlap` characters is whole in one of them."""
    passages: list[Passage] = []
    start = 0
    while len(text) - start > size:
        end = _last_boundary(text, start + size * 5 // 8, start + size)
        passages.append(Passage(start, text[start:end]))
        start = _last_boundary(text, end - 2 * overlap, end - overlap)
    passages.append(Passage(start, text[start:]))
    return [passage for passage in passages if passage.text.strip()]


def _last_boundary(text: str, earliest: int, latest: int) -> int:
    for boundary in _BOUNDARIES:
        if ends := [found.end() for found in boundary.finditer(text, earliest, latest)]:
            return ends[-1]
    return latest
