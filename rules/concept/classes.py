"""Concepts for classes: logistic regression on a text's sentence vector and its character n-grams."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from macgraph.models.embedder import load_embedder
from macgraph.models.hub import fetch_model
from macgraph.rules.concept.taught import Taught, assign_folds, identify_encoder
from macgraph.state.example import Example
from macgraph.store.weights import Array, Weights

FOLDS, INVERSE_PENALTY, NGRAM_WEIGHT = 5, 30.0, 0.6
_NGRAMS = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 5), n_features=2**13, alternate_sign=False, binary=True)


def teach_classes(train: list[Example], embedder: str, seed: int) -> Taught:
    names = sorted({example.label or "" for example in train})
    # A class's name is one more example of it, so that every fold knows every class.
    features = _extract_features([*(e.text for e in train), *(name.replace("_", " ") for name in names)], embedder)
    wanted = np.array([*(names.index(example.label or "") for example in train), *range(len(names))])
    folds = np.array([*assign_folds(train, FOLDS, seed), *[-1] * len(names)])
    predictions = np.zeros((len(wanted), len(names)), np.float32)
    for fold in set(folds) - {-1}:
        tensors = _fit(features[folds != fold], wanted[folds != fold])
        predictions[folds == fold] = _classify(tensors, features[folds == fold])
    taught_by = {name: sum(example.label == name for example in train) for name in names}
    about = {"task": "label", "names": names, "taught_by": taught_by}
    about |= identify_encoder(embedder, fetch_model(embedder, "embedder"))
    return Taught(Weights.build(_fit(features, wanted), **about), list(predictions[: len(train), None]))


def build_class_predictor(tensors: Mapping[str, Array], embedder: str) -> Callable[[Sequence[str]], list[Array]]:
    return lambda texts: list(_classify(tensors, _extract_features(texts, embedder))[:, None]) if texts else []


def _extract_features(texts: Sequence[str], embedder: str) -> Any:
    texts = [text.encode(errors="replace").decode() for text in texts]
    meaning = normalize(load_embedder(embedder).embed_documents(texts))
    return sparse.hstack([meaning, NGRAM_WEIGHT * _NGRAMS.transform(texts)], format="csr", dtype=np.float32)


def _fit(features: Any, wanted: Array) -> dict[str, Array]:
    if wanted.max() == 0:
        return {"weight": np.zeros((1, features.shape[1]), np.float32)}
    weight = LogisticRegression(C=INVERSE_PENALTY, fit_intercept=False, max_iter=300).fit(features, wanted).coef_
    # For two classes, scikit-learn gives the second's row alone.
    return {"weight": (np.vstack([0 * weight, weight]) if len(weight) == 1 else weight).astype(np.float32)}


def _classify(tensors: Mapping[str, Array], features: Any) -> Array:
    return np.asarray(softmax(features @ tensors["weight"].T, axis=1), np.float32)
