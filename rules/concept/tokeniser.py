"""Words as an encoder's tokens, in windows that fit it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from macgraph.rules.concept.words import Word, cut_windows
from macgraph.state.errors import InputError
from macgraph.store.weights import Array

WINDOW_TOKENS, OVERLAP_WORDS, MOST_WORD_TOKENS = 160, 20, 8
LINE_BREAK, CAPITALISED = "¶", "^"


class Window(NamedTuple):
    text: int  # its number
    first: int  # the number of its first word in that text
    words: Sequence[Word]

    @property
    def content(self) -> str:
        return "\0".join(word.gap + word.text for word in self.words)


class Tokeniser:
    def __init__(self, folder: Path, normalises: bool = False) -> None:
        """If it `normalises`, each word is read in the case that the vocabulary knows, and a line break as a sign."""
        self._tokenizer = _open_tokenizer(folder)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        if len(edges := self._tokenizer.encode("").ids) != 2:
            raise InputError(f"{folder} is not an encoder such as BERT or RoBERTa; name another with --encoder.")
        self._start, self._end = edges
        self._unknown = next(filter(None, map(self._tokenizer.token_to_id, ("[UNK]", "<unk>"))), self._end)
        self._normalises, self._line_break = normalises, self._encode(LINE_BREAK if normalises else "\n")
        self._tokenise = lru_cache(maxsize=200_000)(self._tokenise_word)

    def count(self, words: Sequence[Word]) -> int:
        return sum(len(self._tokenise(word.gap, word.text)[0]) for word in words)

    def encode(self, words: Sequence[Word]) -> tuple[list[int], list[int]]:
        """A window's tokens, and the place of each word's first."""
        row, firsts = [self._start], []
        for word in words:
            tokens, first = self._tokenise(word.gap, word.text)
            firsts.append(len(row) + first)
            row += tokens
        return [*row, self._end], firsts

    def cut(self, texts: Sequence[Sequence[Word]]) -> Iterator[Window]:
        for number, words in enumerate(texts):
            lengths = [len(self._tokenise(word.gap, word.text)[0]) for word in words]
            for first, last in cut_windows(lengths, WINDOW_TOKENS, OVERLAP_WORDS):
                yield Window(number, first, words[first:last])

    def _tokenise_word(self, gap: str, text: str) -> tuple[list[int], int]:
        """Its tokens, after any for a line break, and where its own begin. No token spans two words."""
        lead = self._line_break if gap == "\n" else []
        own = self._encode(word := " " * bool(gap) + text.encode(errors="replace").decode())
        if self._normalises and len(text) > 1 and text.isupper():  # in capitals, most words fall into single letters
            lower, title = self._encode(word.lower()), self._encode(word.title())
            own = lower if len(lower) == 1 else min(title, lower, own, key=len)
        elif self._normalises and text.islower() and len(title := self._encode(word.title())) < len(own):
            lead, own = [*lead, *self._encode(CAPITALISED)], title
        return [*lead, *(own[:MOST_WORD_TOKENS] or [self._unknown])], len(lead)

    def _encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids


def join_windows(texts: Sequence[Sequence[Word]], predicted: Iterable[tuple[Window, Array]], width: int) -> list[Array]:
    """For each text, a row of probabilities for each word. Of two windows, the one with more context leads."""
    sums = [np.zeros((len(words), width), np.float32) for words in texts]
    totals = [np.zeros((len(words), 1), np.float32) for words in texts]
    for (number, first, words), rows in predicted:
        from_edge = np.minimum(np.arange(1, len(words) + 1), np.arange(len(words), 0, -1))[:, None]
        sums[number][first : first + len(words)] += rows * from_edge
        totals[number][first : first + len(words)] += from_edge
    return [summed / total for summed, total in zip(sums, totals, strict=True)]


def _open_tokenizer(folder: Path) -> Tokenizer:
    try:
        if (file := folder / "tokenizer.json").exists():
            return Tokenizer.from_file(str(file))
        from transformers import AutoTokenizer  # it takes seconds to import

        return AutoTokenizer.from_pretrained(folder, local_files_only=True).backend_tokenizer
    except Exception as error:  # the library raises no class of its own
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"{folder} is not a text encoder in safetensors ({cause}); name another.") from None
