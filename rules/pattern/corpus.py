"""Labelled examples, laid out so that a set of marks is scored in microseconds."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import filterfalse, islice, pairwise

from macgraph.documents.view import normalise_example
from macgraph.rules.pattern.language import can_be_written
from macgraph.rules.pattern.places import Places, bits, common, count, positions_in
from macgraph.rules.pattern.row import Texts
from macgraph.rules.pattern.tokens import is_word, key_of, kinds_of, quoted
from macgraph.state.example import Example

MAX_SPAN, MAX_REPEATED = 24, 6  # in tokens; a longer false alarm is taken to be the only one of its kind
MIN_DOCUMENTS = 3
SAMPLE = 400
WEIGHTS = (1, 0.5, 0.3, 0.12)  # for a phrase in 1, 2, up to 4, and more places

_Phrases = defaultdict[tuple[int, str], list[int]]  # a text's number and a phrase -> its starts


class Corpus:
    """Labelled examples as bit sets. The metric counts a phrase once in a text, so its places share a weight of 1."""

    def __init__(self, examples: Sequence[Example], is_private: Callable[[str], bool]) -> None:
        examples = list(map(normalise_example, examples))
        self._texts, self._is_private = Texts([example.text for example in examples]), is_private
        self.row = row = self._texts.row
        private: list[int] = []
        self._documents = [example.origin for example in examples]
        self._phrases = [{e.text[span.start : span.end] for span in e.spans} for e in examples]
        self.total = sum(map(len, self._phrases))
        labelled: defaultdict[int, _Phrases] = defaultdict(lambda: defaultdict(list))
        by_label: defaultdict[str, defaultdict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for number, example in enumerate(examples):
            for (start, end), label in {(span.start, span.end): span.label for span in example.spans}.items():
                offset = self._texts.offsets[number]
                first, length = row.stretch_around((offset + start, offset + end))
                private += range(first, first + length)
                if (stretch := self._texts.stretch_of(number, (start, end))) and stretch[1] <= MAX_SPAN:
                    labelled[stretch[1]][number, example.text[start:end]].append(stretch[0])
                    by_label[label][stretch[1]].append(stretch[0])
        self.private = bits(private, len(row.words))  # the tokens that any span touches
        self._by_label = {
            label: {n: bits(at, len(row.words)) for n, at in found.items()} for label, found in by_label.items()
        }
        self._right = {length: self._group_by_weight(phrases) for length, phrases in labelled.items()}
        self.right: Places = {length: sum(masks) for length, masks in self._right.items()}
        self._wrong: dict[int, list[int]] = {}
        self._options: dict[str, tuple[str, ...]] = {}
        self._spelling = {key_of(word): word for word, _ in reversed(Counter(row.words).most_common())}

    def hits(self, marks: Places) -> float:
        return sum(_weigh(starts, self._right[length]) for length, starts in common(marks, self.right).items())

    def false_alarms(self, marks: Places) -> float:
        return sum(_weigh(starts, self._false_masks(length)) for length, starts in marks.items())

    def wrong_among(self, marks: Places) -> Places:
        return common(marks, {length: sum(self._false_masks(length)) for length in marks})

    def usual_label(self, hits: Places) -> str:
        """The most frequent label among these hits."""
        return max(self._by_label, key=lambda label: count(common(hits, self._by_label[label])), default="")

    def labelled_like(self, hits: Places) -> Places:
        return self._by_label.get(self.usual_label(hits), {})

    def document_at(self, position: int) -> str:
        return self._documents[bisect_right(self._texts.firsts, position) - 1]

    def _false_masks(self, length: int) -> list[int]:
        if length > MAX_REPEATED and length not in self._wrong:
            everywhere = (1 << len(self.row.words)) - 1
            self._wrong[length] = [everywhere ^ self.right.get(length, 0), *[0] * (len(WEIGHTS) - 1)]
        if length not in self._wrong:
            row = self.row
            found: _Phrases = defaultdict(list)
            for number, (low, high) in enumerate(pairwise(self._texts.firsts)):
                phrases = self._phrases[number]
                for first in range(low, high - length):
                    if (phrase := row.text[row.starts[first] : row.ends[first + length - 1]]) not in phrases:
                        found[number, phrase].append(first)
            self._wrong[length] = self._group_by_weight(found)
        return self._wrong[length]

    def _group_by_weight(self, phrases: _Phrases) -> list[int]:
        """Group the phrases' starts into one mask for each of WEIGHTS."""
        groups: list[list[int]] = [[] for _ in WEIGHTS]
        for starts in phrases.values():
            groups[min(len(WEIGHTS), (len(starts) - 1).bit_length() + 1) - 1] += starts
        return [bits(starts, len(self.row.words)) for starts in groups]

    def options_at(self, position: int) -> tuple[str, ...]:
        """What a pattern may say to match this token: the word itself if it gives nobody away, then its kinds."""
        word = self.row.words[position]
        if word not in self._options:
            kinds = kinds_of(word) if word else ()
            usual = self._spelling[key_of(word)]
            places = positions_in(self.row.fitting([quoted(usual)]))
            is_a_value = any(map(str.isdigit, word)) or {"initials", "email", "link"} & {*kinds}
            sayable = not is_a_value and self.is_spread(places, MIN_DOCUMENTS)
            literal = (quoted(usual),) if sayable and not self._is_private(usual) else ()
            self._options[word] = tuple(filter(can_be_written, (*literal, *kinds)))
        return self._options[word]

    def commonest(self, mask: int, most: int) -> list[str]:
        """The words and the kinds that match most of these tokens, up to `most` of each."""
        positions = islice(positions_in(mask), SAMPLE)
        counts = Counter(option for at in positions if at < len(self.row.words) for option in self.options_at(at))
        ranked = [option for option, times in counts.most_common() if times > 1]
        return [*filter(is_word, ranked)][:most] + [*filterfalse(is_word, ranked)][:most]

    def is_spread(self, positions: Iterable[int], fewest_documents: int) -> bool:
        """Whether the positions lie in at least `fewest_documents` documents."""
        documents = set()
        for position in positions:
            documents.add(self.document_at(position))
            if len(documents) == fewest_documents:
                return True
        return False


def _weigh(starts: int, masks: list[int]) -> float:
    return sum(weight * (starts & mask).bit_count() for weight, mask in zip(WEIGHTS, masks, strict=True))
