"""Teaches scene classes from example pictures, together with what their names say."""

import hashlib
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from fusionnet.errors import LessonError
from fusionnet.model.transformer import unit
from fusionnet.scenes.folders import Labelled
from fusionnet.scenes.namer import Manifest, Namer
from fusionnet.scenes.words import checked
from fusionnet.teaching.discriminant import class_means
from sensors.files.images import read_bytes
from sensors.recordings.labels import LabelError

log = logging.getLogger(__name__)

_FOLDS = 3
# How much the words count, and how firmly the examples are held to them. The first needs no examples to
# choose it by, and the last is for names that say nothing, such as "room 2".
_CHOICES = ((0.4, 0.1), (0.8, 0.3), (0.8, 1.0), (0.0, 0.02))
_MOST_LIKENESS = 0.75  # however alike the examples are, this much is still the same kind of scene


def digest_of(path: Path) -> str:
    return hashlib.sha256(read_bytes(path)).hexdigest()[:12]


def classes_of(images: Labelled) -> list[str]:
    try:
        labels = checked(sorted(set(images.values())))
    except LabelError as error:
        raise LessonError(str(error)) from error
    if len(labels) < 2:
        raise LessonError(f"the only class with readable images is {labels[0]!r}, and it takes two or more")
    return labels


def check_known(images: Labelled, labels: Sequence[str]) -> None:
    if strange := sorted(set(images.values()) - set(labels)):
        raise LessonError(f"the class {strange[0]!r} is to be scored, but is not among the model's labels")


def without(images: Labelled, taught: set[str]) -> Labelled:
    """Those that are no copy of a taught image."""
    unseen = {path: label for path, label in images.items() if digest_of(path) not in taught}
    if images and not unseen:
        raise LessonError("all of these images were taught from, so a score would be false; give others")
    if len(unseen) < len(images):
        log.warning("leaving out %d images that were taught from", len(images) - len(unseen))
    return unseen


def blocks_of(images: Labelled, count: int) -> np.ndarray:
    """Each class in runs of neighbouring names, since those are often one burst of photos."""
    sizes, seen, blocks = Counter(images.values()), Counter[str](), []
    for label in images.values():
        blocks.append(seen[label] * count // sizes[label])
        seen[label] += 1
    return np.array(blocks)


@dataclass(frozen=True)
class Fitted:
    namer: Namer
    validated: float | None  # the accuracy in the cross-validation that also chose among four settings


def fit_scenes(images: Labelled, vectors: np.ndarray, by_words: Namer) -> Fitted:
    """Softmax regression that starts from the words, and is pulled back to them."""
    labels, folds = list(by_words.labels), blocks_of(images, _FOLDS)
    classes = np.array([labels.index(label) for label in images.values()])
    is_scored, likeness = np.bincount(classes)[classes] > 1, np.ones(len(classes))
    logs = np.zeros((len(_CHOICES), len(classes), len(labels)), np.float32)
    for fold in np.unique(folds[is_scored]):
        held = is_scored & (folds == fold)
        for own, choice in zip(logs, _CHOICES, strict=True):
            weights, bias = _regressed(vectors[~held], classes[~held], by_words, *choice)
            own[held] = log_softmax(vectors[held] @ weights + bias, 1)
        likeness[held] = (
            vectors[held] @ unit(class_means(vectors[~held], classes[~held], len(labels))).T
        ).max(1)
    best = int(logs[:, np.arange(len(classes)), classes].sum(1).argmax())
    least = (
        min(np.percentile(likeness, 0.3) - 0.05 - 0.5 / len(classes), _MOST_LIKENESS)
        if is_scored.any()
        else 0.5
    )
    manifest = Manifest(labels=labels, least_likeness=least, taught=sorted(set(map(digest_of, images))))
    means = unit(class_means(vectors, classes, len(labels)))
    namer = Namer(labels, *_regressed(vectors, classes, by_words, *_CHOICES[best]), (means, manifest))
    return Fitted(
        namer, float((logs[best].argmax(1) == classes)[is_scored].mean()) if is_scored.any() else None
    )


def _regressed(
    vectors: np.ndarray, classes: np.ndarray, by_words: Namer, share: float, pull: float
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and bias. Every class weighs the same, however many examples it has."""
    centre, truth = vectors.mean(0), np.eye(len(by_words.labels), dtype=np.float32)[classes]
    centred, prior = vectors - centre, share * (vectors @ by_words.weights + by_words.bias)
    weights = (truth.mean() / truth.mean(0)[classes])[:, None]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        change = flat.reshape(by_words.weights.shape).astype(np.float32)
        logs = log_softmax(centred @ change + prior, 1)
        slope = centred.T @ (weights * (np.exp(logs) - truth)) + pull * change
        return float(pull / 2 * flat @ flat - (weights * truth * logs).sum()), slope.ravel().astype(
            np.float64
        )

    found = minimize(
        loss, np.zeros(by_words.weights.size), method="L-BFGS-B", jac=True, options={"maxiter": 40}
    )
    change = found.x.reshape(by_words.weights.shape)
    return share * by_words.weights + change, share * by_words.bias - centre @ change
