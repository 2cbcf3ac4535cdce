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
        factor = cho_factor(scatter + shrinkage * np.eye(len(scatter)), overwrite_a=True, check_finite=False)
        if is_few:
            weights = (means.T - apart.T @ cho_solve(factor, apart @ means.T)) / shrinkage
        else:
            weights = cho_solve(factor, means.T)
        yield weights.astype(np.float32), (-0.5 * (means * weights.T).sum(1)).astype(np.float32)
