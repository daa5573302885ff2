import pytest

from macgraph.engine.treatments.rewriting import redact_text
from macgraph.engine.treatments.stand_ins import placeholder

pytestmark = pytest.mark.quick


def test_overlapping_spans_share_one_placeholder():
    assert redact_text("a bc de f", [(5, 7, ""), (2, 6, ""), (3, 4, "")], placeholder) == "a [REDACTED] f"
