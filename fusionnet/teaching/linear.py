"""Quick teaching: a shrunk linear discriminant for each kind of sensor, on the frozen features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fusionnet.lessons.about import CurvePoint, Features
from fusionnet.lessons.describers import DESCRIBERS, pooled
from fusionnet.lessons.judges import Head, evidence, standardised
from fusionnet.model.graph import softmax
from fusionnet.teaching.discriminant import discriminants
from fusionnet.teaching.examples import Example
from fusionnet.teaching.splits import FOLDS
from fusionnet.teaching.tracks import Window
from sensors.samples import Kind

_SHRINKAGES = (10, 3, 1, 0.3, 0.1, 0.03, 0.01, 0.003)  # the plainest first
_SHARPNESS = np.geomspace(0.03, 100, 45)
_CLOSE = 0.005  # in loss; of the choices that are this near the best, the most cautious is taken
LEAST_SPREAD = 2e-3  # about what half precision resolves
_CURVE_SHARES = (1 / 8, 1 / 4, 1 / 2, 1)


def vectors_of(kind: Kind, windows: Sequence[Window], features: Features) -> np.ndarray:
    columns = DESCRIBERS[kind].columns(features)
    vectors = np.empty((len(windows), len(pooled(windows[0].read()[:, columns]))), np.float32)
    for vector, window in zip(vectors, windows, strict=True):
        vector[:] = pooled(window.read()[:, columns])
    return vectors


@dataclass(frozen=True)
class _Samples:
    vectors: np.ndarray  # standardised
    states: np.ndarray
    count: int  # of states

    def discriminants(
        self, chosen: np.ndarray, shrinkages: Sequence[float]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return discriminants(self.vectors[chosen], self.states[chosen], self.count, shrinkages)

    def loss(self, logits: np.ndarray) -> float:
        own = evidence(softmax(logits))[np.arange(len(logits)), self.states]
        return float(-np.average(own, weights=1 / np.bincount(self.states)[self.states]))


def _first_near_best(losses: Sequence[float]) -> int:
    return int(np.argmax(np.array(losses) <= min(losses) + _CLOSE))


def _tuned(samples: _Samples, folds: np.ndarray) -> tuple[float, float]:
    """The shrinkage, and the factor that calibrates the logits, by cross-validation over blocks of time."""
    logits = np.zeros((len(_SHRINKAGES), len(folds), samples.count))
    for fold in np.unique(folds):
        for own, (weights, bias) in zip(
            logits, samples.discriminants(folds != fold, _SHRINKAGES), strict=True
        ):
            own[folds == fold] = samples.vectors[folds == fold] @ weights + bias
    choices = []
    for shrinkage, own in zip(_SHRINKAGES, logits, strict=True):
        factors = _SHARPNESS / (own.std(1).mean() + 1e-9)
        losses = [samples.loss(factor * own) for factor in factors]
        choices.append((min(losses), shrinkage, float(factors[_first_near_best(losses)])))
    return choices[_first_near_best([loss for loss, _, _ in choices])][1:]


def fit_heads(
    examples: Sequence[Example], kinds: Sequence[Kind], count: int, features: Features, taught_s: float
) -> tuple[dict[Kind, Head], list[CurvePoint]]:
    """The heads, and how the accuracy on the last block grows with the time that is taught before it."""
    states, folds = (np.array([getattr(one, name) for one in examples]) for name in ("state", "fold"))
    is_early = folds < FOLDS - 1
    progress = np.ones(len(examples))  # through the early examples of its state
    for state in range(count):
        own = is_early & (states == state)
        progress[own] = np.arange(own.sum()) / max(own.sum(), 1)
    heads, summed = {}, np.zeros((len(_CURVE_SHARES), len(examples), count))
    for kind in kinds:
        owners = np.array([index for index, one in enumerate(examples) for _ in one.windows.get(kind, ())])
        vectors = vectors_of(
            kind, [window for one in examples for window in one.windows.get(kind, ())], features
        )
        centre, spread = vectors.mean(0), vectors.std(0) + np.float32(LEAST_SPREAD)
        samples = _Samples(vectors := standardised(vectors, centre, spread), states[owners], count)
        shrinkage, factor = _tuned(samples, folds[owners])
        [(weights, bias)] = samples.discriminants(owners >= 0, [shrinkage])
        heads[kind] = Head(centre, spread, factor * weights, factor * bias)
        for total, share in zip(summed, _CURVE_SHARES, strict=True):
            [(weights, bias)] = samples.discriminants(progress[owners] < share, [shrinkage])
            found = evidence(softmax(factor * (vectors @ weights + bias)))
            np.add.at(total, owners, found / np.bincount(owners)[owners, None])
    is_right = summed.argmax(2) == states
    curve = [
        CurvePoint(
            at=round(taught_s * share * is_early.mean(), 1),
            training=right[progress < share].mean(),
            validation=right[~is_early].mean(),
        )
        for right, share in zip(is_right, _CURVE_SHARES, strict=True)
        if is_early.any() and not is_early.all()
    ]
    return heads, curve
