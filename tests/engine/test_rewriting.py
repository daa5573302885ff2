import pytest

from macgraph.engine.treatments.rewriting import redact_text
from macgraph.engine.treatments.stand_ins import placeholder
from macgraph.state.example import Span

pytestmark = pytest.mark.quick


def test_overlapping_spans_share_one_placeholder():
    assert redact_text("a bc de f", [Span(5, 7, ""), Span(2, 6, ""), Span(3, 4, "")], placeholder) == "a [REDACTED] f"
