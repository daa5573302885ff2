"""Presidio's analyser, which learns nothing from the labels."""

import logging
import time
from typing import Any, Literal

import tldextract
from presidio_analyzer import AnalyzerEngine
from presidio_analyzer.nlp_engine import NlpEngineProvider, SpacyNlpEngine
from presidio_analyzer.predefined_recognizers.ner import HuggingFaceNerRecognizer

from macgraph.evals.contest import Contest, Entry
from macgraph.evals.meter import cost
from macgraph.store.calls import Usage

SPACY_MODEL, BERT_MODEL = "en_core_web_lg", "dslim/bert-base-NER"

BackEnd = Literal["spacy", "spacy-organisations", "bert"]


def analyser(back_end: BackEnd) -> Any:
    logging.getLogger("presidio-analyzer").setLevel(logging.ERROR)
    # The e-mail recogniser would fetch the list of domain suffixes; this uses the bundled one.
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)  # type: ignore[assignment]
    if back_end == "spacy":  # as installed, it ignores the organisations that spaCy finds
        return AnalyzerEngine()
    if back_end == "spacy-organisations":
        return AnalyzerEngine(nlp_engine=SpacyNlpEngine([{"lang_code": "en", "model_name": SPACY_MODEL}]))
    nothing = {"nlp_engine_name": "no_op", "models": [{"lang_code": "en", "model_name": "no_op"}]}
    engine = AnalyzerEngine(nlp_engine=NlpEngineProvider(nlp_configuration=nothing).create_engine())
    engine.registry.add_recognizer(HuggingFaceNerRecognizer(model_name=BERT_MODEL, aggregation_strategy="first"))
    return engine


def tagged(contest: Contest, back_end: BackEnd) -> Entry:
    engine, matches = analyser(back_end), {}
    began = time.monotonic()
    for example in contest.examples("test"):
        spans = {(found.start, found.end) for found in engine.analyze(example.text, language="en")}
        matches[example.id] = contest.task.match(example, {"spans": spans, "dropped": 0})
    return Entry(matches, cost(Usage(seconds=time.monotonic() - began)))
