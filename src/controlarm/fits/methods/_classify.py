"""What the built-in classifiers share."""

from typing import Any

import numpy as np

from controlarm.errors import UserError
from controlarm.fits.method import Training


def fitted(classifier: Any, train: Training) -> Any:
    """Texts become TF-IDF weights of words and pairs of words. Pixels and embeddings are centred and of unit length."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler

    if train.y.dtype != object or 2 * len(set(train.y)) > len(train.y):
        raise UserError(
            "this method predicts labels, and these rows are paired or have a label each; write one for them"
        )
    if train.x.dtype == object:
        features = [TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)]
    else:
        features = [FunctionTransformer(_flat), StandardScaler(with_std=False), Normalizer()]
    return make_pipeline(*features, classifier).fit(train.x, train.y.astype(str))


def _flat(rows: Any) -> Any:
    return np.asarray(rows, np.float32).reshape(len(rows), -1)
