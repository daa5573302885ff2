import numpy as np
import pytest
import regex
from samples import labelled, letters

import macgraph
from macgraph.models.hub import fetch_model, models_folder
from macgraph.rules.concept import tagger, words
from macgraph.rules.concept.encoder import Encoder
from macgraph.rules.concept.onnx_graph import Layers, Pretrained
from macgraph.rules.concept.words import find_words
from macgraph.state.settings import DEFAULT_ENCODER
from macgraph.store.weights import Weights

TEXTS = [" ".join(record["text"] for record in letters(20)), "Ms Roe\nwrote.", ""]


def adapt(name):
    """An encoder with adapters and a head that change its answers, and the same as stored weights."""
    encoder, rng = Encoder(folder := fetch_model(name, "encoder")).float(), np.random.default_rng(0)
    encoder.reset_head(2)
    encoder.add_adapters()
    tensors = {name: rng.normal(0, 0.02, each.shape).astype(np.float32) for name, each in encoder.dump().items()}
    encoder.restore(tensors)
    return encoder, (folder, Pretrained.open(folder), Weights.build(tensors))


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(DEFAULT_ENCODER, id="tiny"),
        *(
            pytest.param(name, marks=pytest.mark.real_models)
            for name in (DEFAULT_ENCODER, "distilbert/distilbert-base-multilingual-cased")
        ),
    ],
)
def test_the_runtime_gives_what_pytorch_gives(name, monkeypatch):
    monkeypatch.setattr("macgraph.rules.concept.encoder._choose_dtype", lambda: "float32")
    monkeypatch.setattr(tagger, "_start_layers", lambda pretrained, adapters, *_: Layers(pretrained, adapters, False))
    encoder, stored = adapt(name)
    for ours, theirs in zip(tagger.Tagger(*stored).predict(TEXTS), encoder.predict(TEXTS), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-3)


def test_a_text_gets_the_same_answer_whatever_is_read_with_it():
    predict = tagger.Tagger(*adapt(DEFAULT_ENCODER)[1]).predict
    assert np.array_equal(predict(TEXTS)[1], predict(TEXTS[1:2])[0])
    assert len(list((models_folder() / "int8-checked").iterdir())) == 1


def test_where_int8_is_wrong_the_float_model_runs(monkeypatch):
    def overflowing(pretrained, adapters, is_quantised):
        layers = Layers(pretrained, adapters, is_quantised)
        return (lambda tokens: [np.roll(each, 1) for each in layers(tokens)]) if is_quantised else layers

    monkeypatch.setattr(tagger, "Layers", overflowing)
    encoder, stored = adapt(DEFAULT_ENCODER)
    np.testing.assert_allclose(tagger.Tagger(*stored).predict(TEXTS)[0], encoder.predict(TEXTS)[0], atol=5e-3)
    assert not (models_folder() / "int8-checked").exists()


@pytest.mark.quick
@pytest.mark.parametrize("text", ["ສະບາຍດີ", "សួស្តី", "မင်္ဂလာပါ"])
def test_a_script_without_spaces_is_read_by_characters(text):
    assert len(find_words(text)) == len(text)


def test_a_run_that_stored_one_row_for_a_lao_phrase_still_forks(teach, run, monkeypatch):
    with monkeypatch.context() as released:
        released.setattr(words, "_WORD", regex.compile(words._WORD.pattern.replace(words._NEWLY_CUT, "")))
        teach([labelled(f"{record['text']} ສະບາຍດີ") for record in letters(24)])
    macgraph.Run(run.path).fork(out="fork", max_leak=5).resume()
    assert "Roe" not in macgraph.load("fork").redact("Ms Roe wrote from Oslo on 3 May 1950 about $120.")
