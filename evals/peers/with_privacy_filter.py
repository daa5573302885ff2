"""OpenAI's privacy filter, which learns nothing from the labels."""

from macgraph.state.example import Range

DETECTOR = "openai/privacy-filter"


def mark_by_privacy_filter(texts: list[str]) -> list[list[Range]]:
    """Its pieces are joined where they touch, and trimmed of spaces."""
    from transformers import pipeline

    detect = pipeline("token-classification", DETECTOR, aggregation_strategy="simple", dtype="float32")
    marks = []
    for text in texts:
        spans: list[Range] = []
        for found in detect(text):
            start, end = int(found["start"]), int(found["end"])
            spans.append((spans.pop()[0] if spans and spans[-1][1] >= start else start, end))
        marks.append([(end - len(phrase), end) for start, end in spans if (phrase := text[start:end].lstrip())])
    return marks
