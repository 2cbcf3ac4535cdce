"""The shrunk linear discriminant. On little data it beats logistic regression, and it has a closed form."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve


def class_means(vectors: np.ndarray, classes: np.ndarray, count: int) -> np.ndarray:
    means = np.zeros((count, vectors.shape[1]), np.float32)
    for one in np.unique(classes):
        means[one] = vectors[classes == one].mean(0)
    return means


def discriminants(
    vectors: np.ndarray, classes: np.ndarray, count: int, shrinkages: Sequence[float]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Weights and bias, for vectors whose features have about unit spread. All classes are equally likely."""
    means = class_means(vectors, classes, count)
    apart = vectors - means[classes]
    apart /= np.float32(np.sqrt(max(len(apart), 1)))
    is_few = len(apart) < apart.shape[1]  # then the smaller system, between the samples, is solved
    scatter = (apart @ apart.T if is_few else apart.T @ apart).astype(np.float64)
    for shrinkage in shrinkages:
        if is_few:
            inner = _solution(scatter, shrinkage, apart @ means.T)
            yield _with_bias((means.T - apart.T @ inner) / shrinkage, means)
        else:
            yield solved(means, scatter, shrinkage)


def solved(means: np.ndarray, scatter: np.ndarray, shrinkage: float) -> tuple[np.ndarray, np.ndarray]:
    """From each class's mean, and the covariance within classes."""
    return _with_bias(_solution(scatter, shrinkage, means.T), means)


def _solution(scatter: np.ndarray, shrinkage: float, wanted: np.ndarray) -> np.ndarray:
    factor = cho_factor(scatter + shrinkage * np.eye(len(scatter)), overwrite_a=True, check_finite=False)
    return np.asarray(cho_solve(factor, wanted))


def _with_bias(weights: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return weights.astype(np.float32), (-0.5 * (means * weights.T).sum(1)).astype(np.float32)
