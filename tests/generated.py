"""Hypothesis strategies for texts, and settings that make their series fixed."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)

LETTERS = "abZéß9я"
words = st.text(LETTERS, min_size=1, max_size=5)
texts = st.text(LETTERS + " \n\r\t,;|\"'.-\\😀中\u2028\u0301İﬁ\u00ad", max_size=30)
filled = texts.filter(str.strip)


@st.composite
def marked(draw):
    text = draw(filled)
    pairs = st.lists(st.integers(0, len(text)), min_size=2, max_size=2).map(sorted)
    return text, [(start, end) for start, end in draw(st.lists(pairs, max_size=3)) if text[start:end].strip()]
