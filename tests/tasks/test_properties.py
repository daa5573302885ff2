"""What must hold for any input, tried on a fixed series of generated ones."""

from generated import marked, seeded, texts, words
from hypothesis import given
from hypothesis import strategies as st

from macgraph.tasks.spans.chunking import chunk_text
from macgraph.tasks.spans.grounding import TextIndex, build_container_finder


@seeded
@given(texts, st.lists(words, min_size=1, max_size=3), texts)
def test_a_phrase_is_found_where_it_stands_whatever_its_case_and_spacing(before, phrase, after):
    text = f"{before} {' '.join(phrase)} {after}"
    assert (len(before) + 1, len(text) - len(after) - 1) in TextIndex(text).find("\n ".join(phrase).upper())


@seeded
@given(marked())
def test_what_is_found_is_inside_the_text_and_is_found_again(pair):
    text, ranges = pair
    index = TextIndex(text)
    for start, end in (found for edges in ranges for found in index.find(text[slice(*edges)])):
        assert 0 <= start < end <= len(text)
        assert text[start:end] == text[start:end].strip()
        assert index.find(text[start:end])


@seeded
@given(st.lists(st.lists(st.integers(0, 9), min_size=2, max_size=2, unique=True).map(sorted).map(tuple), max_size=6))
def test_a_container_is_found_whenever_there_is_one(ranges):
    container = build_container_finder(ranges)
    for inner in ranges:
        around = {outer for outer in ranges if outer != inner and outer[0] <= inner[0] and inner[1] <= outer[1]}
        assert container(inner) in (around or {None})


@seeded
@given(st.lists(texts, min_size=5, max_size=30).map("".join), st.integers(100, 130), st.integers(0, 25))
def test_chunks_are_short_and_hold_every_short_stretch_whole(text, size, overlap):
    passages = chunk_text(text, size, overlap)
    assert all(text[p.start : p.end] == p.text and len(p.text) <= size for p in passages)
    for start in range(len(text)):
        end = min(len(text), start + max(overlap, 1))
        assert not text[start:end].strip() or any(p.start <= start and end <= p.end for p in passages)
