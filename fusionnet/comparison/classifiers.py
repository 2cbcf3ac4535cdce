"""scikit-learn's classifiers. Scaling and LDA are inside the pipeline, so they see only training images."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from fusionnet.model.graph import softmax

_FEW = 10  # features, as LDA leaves of few classes, whose direction alone says too little
# Each takes the number of training images, and of their features.
_MAKERS: dict[str, Callable[[int, int], Any]] = {
    "softmax": lambda *_: LogisticRegression(C=0.01, max_iter=300),
    "tree": lambda *_: DecisionTreeClassifier(),
    "forest": lambda *_: RandomForestClassifier(200, n_jobs=-1),
    "extra-trees": lambda *_: ExtraTreesClassifier(200, n_jobs=-1),
    "boosting": lambda count, _: HistGradientBoostingClassifier(
        max_iter=60,
        max_features=0.1,
        min_samples_leaf=min(20, count // 10 + 1),
        l2_regularization=1,
        early_stopping=False,
    ),
    "mlp": lambda *_: MLPClassifier((256,), alpha=0.1, max_iter=100),
    "svm": lambda *_: SVC(C=3),
    "knn": lambda count, size: KNeighborsClassifier(
        min(5, count), weights="distance", metric="cosine" if size > _FEW else "euclidean"
    ),
}


def reducer(lda: bool) -> Any:
    """Shrunk, since there are often more features than images."""
    return make_pipeline(StandardScaler(), *[LinearDiscriminantAnalysis("eigen", shrinkage=0.5)] * lda)


def probabilities(
    name: str, training: np.ndarray, classes: np.ndarray, test: np.ndarray, seed: int
) -> np.ndarray:
    model = _MAKERS[name](*training.shape)
    model.set_params(**{"random_state": seed} if "random_state" in model.get_params() else {})
    with warnings.catch_warnings(action="ignore"):  # of iterations that run out, which are limited on purpose
        model.fit(training, classes)
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(test))
    margins = model.decision_function(test)
    return softmax(margins if margins.ndim == 2 else np.column_stack([-margins, margins]))
