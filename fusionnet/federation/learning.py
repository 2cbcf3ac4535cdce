"""A linear head on frozen features: what a site sums or trains, and what is made of the sums."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fusionnet.lessons.judges import Head
from fusionnet.model.graph import softmax
from fusionnet.teaching.discriminant import solved

ABSENT = -200.0  # the bias of a class that nobody has
LDA_SHRINKAGE = 1.0
_STEPS_PER_EPOCH, _MOMENTUM = 10, 0.9


@dataclass(frozen=True)
class Samples:
    """One site's, for one head."""

    vectors: np.ndarray
    classes: np.ndarray
    count: int  # of classes

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.classes, minlength=self.count).astype(float)

    def sums(self, vectors: np.ndarray | None = None) -> np.ndarray:
        """(classes, features), of its own vectors unless others are given."""
        members = np.eye(self.count)[self.classes].T
        return np.asarray(members @ (self.vectors if vectors is None else vectors))


@dataclass(frozen=True)
class Pace:
    rate: float
    pull: float  # back to the first weights; for the whole federation's samples, and not for each


def class_means(counts: np.ndarray, sums: np.ndarray) -> np.ndarray:
    return np.asarray(sums / counts.clip(1)[:, None])


def trained(
    samples: Samples, head: Head, first: Head, everyone: np.ndarray, pace: Pace, epochs: int, mu: float
) -> list[np.ndarray]:
    """Softmax regression by SGD, from `head`. `everyone` is each class's count over all sites.

    Each logit is shifted by the site's share of its class, so that a site does not unteach what it lacks.
    """
    inputs, counts, rng = head.inputs(samples.vectors), samples.counts, np.random.default_rng(0)
    shift = np.log((counts / everyone.clip(1)).clip(1e-12)).astype(np.float32)
    # Every class weighs the same, but for one that the census missed.
    weighs = ((everyone > 0) * everyone[everyone > 0].mean() / everyone.clip(1))[samples.classes].astype(
        np.float32
    )
    weights, bias = head.weights.copy(), head.bias.copy()
    speed, bias_speed, pull = np.zeros_like(weights), np.zeros_like(bias), float(pace.pull / everyone.sum())
    for _ in range(epochs):
        for batch in np.array_split(rng.permutation(len(inputs)), min(_STEPS_PER_EPOCH, len(inputs))):
            errors = softmax(inputs[batch] @ weights + bias + shift)
            errors[np.arange(len(batch)), samples.classes[batch]] -= 1
            errors *= weighs[batch, None] / len(batch)
            slope = (
                inputs[batch].T @ errors + pull * (weights - first.weights) + mu * (weights - head.weights)
            )
            speed = _MOMENTUM * speed + slope
            bias_speed = _MOMENTUM * bias_speed + errors.sum(0) + mu * (bias - head.bias)
            weights, bias = weights - pace.rate * speed, bias - pace.rate * bias_speed
    return [weights, bias]


def lda_sums(samples: Samples) -> list[np.ndarray]:
    """Each class's count and sum, and the upper half of the sum of all outer products."""
    vectors = samples.vectors.astype(float)
    return [samples.counts, samples.sums(), (vectors.T @ vectors)[np.triu_indices(vectors.shape[1])]]


def lda(sums: Sequence[np.ndarray], total: float, shrinkage: float, least_spread: float) -> Head:
    """The discriminant of the `total` samples that were summed, standardised."""
    counts, by_class, upper = sums
    products = np.zeros((by_class.shape[1],) * 2)
    products[np.triu_indices(len(products))] = upper
    products += np.triu(products, 1).T
    means, centre = class_means(counts, by_class), by_class.sum(0) / total
    spread = np.sqrt((np.diag(products) / total - centre**2).clip(0)) + least_spread
    scatter = (products - by_class.T @ means) / total / np.outer(spread, spread)
    while True:
        try:
            weights, bias = solved((means - centre) / spread, scatter, shrinkage)
            break
        except np.linalg.LinAlgError:  # noise for privacy leaves some variances below zero
            shrinkage *= 10
    bias = np.where(counts < 0.5, ABSENT + bias.min(), bias)
    return Head(*(array.astype(np.float32) for array in (centre, spread, weights * (counts >= 0.5), bias)))
