"""What can be federated: scenes and states each give these."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from fusionnet.federation.learning import Pace, Samples
from fusionnet.lessons.judges import Head

LEAST_SAMPLES = 5  # of a class at one site; a sum of fewer says too much of each
Arrays = list[np.ndarray]


class WithdrawalError(Exception):
    """Why a site takes no part. The coordinator is told `reason`, which holds nothing of the site's data."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(f"{reason}: {detail}" if detail else reason)
        self.reason = reason


@dataclass(frozen=True)
class Holding:
    """A site's features, which never leave it."""

    heads: list[Samples]
    census: Arrays  # sums, from which training starts; the first of each head's is its classes' counts
    size: int  # how many samples there are; it is public, and with `Subject.bound` it bounds every sum


@dataclass(frozen=True)
class Start:
    heads: list[Head]
    counts: list[np.ndarray]  # for each head, of each class over all sites
    extras: dict[str, np.ndarray]  # for the saved model


class Subject(Protocol):
    sign: str  # the file that such a model's folder has
    bound: float  # of what one sample adds to any number in a census
    pace: Pace

    def start(self, census: Arrays | None) -> Start:
        """From all sites' summed census, or under differential privacy, from nothing."""

    def save(self, heads: list[Head], extras: dict[str, np.ndarray], name: str, folder: Path) -> None: ...
