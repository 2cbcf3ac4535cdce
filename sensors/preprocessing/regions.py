"""The parts of a camera's picture that count."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

Box = tuple[float, float, float, float]  # left, top, right and bottom, as fractions of the picture


@dataclass(frozen=True)
class Regions:
    ignore: tuple[Box, ...] = ()
    watch: tuple[Box, ...] = ()  # with none, the whole picture

    def blanked(self, picture: np.ndarray) -> np.ndarray:
        """Paints over what is ignored, or the CNN would see it from the cells next door."""
        if not self.ignore:
            return picture
        ignored = _covered(self.ignore, len(picture))
        blank = picture.copy()
        blank[ignored] = cv2.mean(picture, (~ignored).view(np.uint8))[:3]
        return blank

    def watched(self, grid: int) -> np.ndarray:
        """Whether each cell counts. Any cell that a box touches is in it."""
        return np.asarray(_covered(self.watch or ((0, 0, 1, 1),), grid) & ~_covered(self.ignore, grid))


@cache
def _covered(boxes: tuple[Box, ...], size: int) -> np.ndarray:
    covered = np.zeros((size, size), bool)
    for left, top, right, bottom in np.round(np.reshape(boxes, (-1, 4)) * size, 6):
        covered[int(top) : math.ceil(bottom), int(left) : math.ceil(right)] = True
    return covered
