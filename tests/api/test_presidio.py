"""A constitution as one of Presidio's recognisers."""

import pytest
from presidio_analyzer import AnalyzerEngine, Pattern, PatternRecognizer, RecognizerRegistry
from presidio_analyzer.nlp_engine import NoOpNlpEngine
from samples import letters
from scripted import Fail

import macgraph
from macgraph.presidio import ConstitutionRecognizer

PATTERN = {"text": "Mark a title and a name.", "pattern": '"Ms" capitalised'}


def engine_with(*recognizers):
    nlp = NoOpNlpEngine([{"lang_code": "en", "model_name": "none"}])
    return AnalyzerEngine(RecognizerRegistry(list(recognizers)), nlp)


def test_presidio_reports_the_spans_beside_its_own():
    postcodes = PatternRecognizer("POSTCODE", patterns=[Pattern("five digits", r"\d{5}", 0.5)])
    engine = engine_with(ConstitutionRecognizer([PATTERN]), postcodes)
    found = engine.analyze("Ms Roe, 10115", language="en", return_decision_process=True)
    assert [(each.entity_type, each.start, each.end) for each in found] == [("PRIVATE", 0, 6), ("POSTCODE", 8, 13)]
    assert found[0].analysis_explanation.textual_explanation == PATTERN["text"]


def test_presidio_can_ask_for_one_label():
    macgraph.learn(letters(40), no_model=True, out="run")
    engine = engine_with(ConstitutionRecognizer(macgraph.load("run", typed=True)))
    [found] = engine.analyze(text := letters(1, 70)[0]["text"], language="en", entities=["amounts"])
    assert text[found.start : found.end] == "$170"


def test_a_failed_call_is_an_error_in_presidio_too(server):
    server.always("annotator", Fail(401))
    with pytest.raises(macgraph.ModelError):
        engine_with(ConstitutionRecognizer(macgraph.load(["Mark amounts."], base_url=server.url))).analyze(
            "$5", language="en"
        )
