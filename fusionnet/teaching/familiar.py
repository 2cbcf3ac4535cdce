"""What a sensor's input was like while it was taught, and how far from that is unfamiliar."""

from collections.abc import Sequence

import numpy as np

from fusionnet.lessons.describers import DESCRIBERS
from fusionnet.lessons.lesson import strangeness
from fusionnet.teaching.examples import Example
from sensors.samples import Kind

_KEPT = 400
_MARGIN = 1.25  # over how far one block of the taught time is from the others


def familiar(examples: Sequence[Example], kind: Kind) -> dict[str, np.ndarray]:
    found = [
        (DESCRIBERS[kind].gist(w.read()), one.fold) for one in examples for w in one.windows.get(kind, ())
    ]
    gists, folds = map(np.array, zip(*found, strict=True))
    reaches = [
        np.percentile(strangeness(gists[folds == fold], _outline(gists[folds != fold])), 99)
        for fold in np.unique(folds)
        if (folds != fold).any()
    ]
    radius = max(1.0, _MARGIN * float(np.median(reaches or [0])))
    return {f"{kind}.gists": _outline(gists), f"{kind}.radius": np.array([radius], np.float32)}


def _outline(gists: np.ndarray) -> np.ndarray:
    """A few, of which each was the farthest from those before it."""
    chosen, apart = [], np.full(len(gists), np.inf)
    for _ in range(min(_KEPT, len(gists))):
        chosen.append(gists[apart.argmax()])
        apart = np.minimum(apart, ((gists - chosen[-1]) ** 2).sum(1))
    return np.array(chosen)
