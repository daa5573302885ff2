import pytest

import macgraph

pytestmark = pytest.mark.quick


def test_an_entity_counts_only_when_every_mention_is_masked():
    text = "Mr Roe of Oslo met Ms Doe, the Jane whom Mr Justice heard."
    mentions = [
        ("Mr Roe", "e1", "DIRECT"),
        ("Oslo", "e2", "QUASI"),
        ("Ms Doe", "e3", "QUASI"),
        ("Jane", "e3", "DIRECT"),
    ]
    entities = [
        {
            "start_offset": text.index(phrase),
            "end_offset": text.index(phrase) + len(phrase),
            "entity_id": entity,
            "identifier_type": kind,
        }
        for phrase, entity, kind in mentions
    ]
    figures = macgraph.load([{"pattern": "title [name]"}]).evaluate([{"text": text, "entities": entities}])
    measures = [figures[name] for name in ("entity_recall", "direct_recall", "quasi_recall", "token_precision")]
    assert measures == [33.3, 50, 0, 66.7]
