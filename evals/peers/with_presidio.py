"""Presidio's analyser, which learns nothing from the labels."""

import logging
from typing import Any, Literal

import tldextract
from presidio_analyzer import AnalyzerEngine
from presidio_analyzer.nlp_engine import NlpEngineProvider, SpacyNlpEngine
from presidio_analyzer.predefined_recognizers.ner import HuggingFaceNerRecognizer

from macgraph.evals.benchmark import Benchmark, RowResult

SPACY_MODEL, BERT_MODEL = "en_core_web_lg", "dslim/bert-base-NER"

BackEnd = Literal["spacy", "spacy-organisations", "bert"]


def build_analyser(back_end: BackEnd) -> Any:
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


def score_presidio(benchmark: Benchmark, back_end: BackEnd) -> RowResult:
    analyse = build_analyser(back_end).analyze
    return benchmark.score_finder(lambda text: [(found.start, found.end) for found in analyse(text, language="en")])
