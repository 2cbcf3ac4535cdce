"""Decides whether a picture has changed enough to be worth the CNN."""

import cv2
import numpy as np

from sensors.preprocessing.texture import changed_cells

_LONGEST_S = 1.5  # even if nothing seems to have changed
_ENOUGH = 2.5  # cells
# A change on or beside someone who is already mapped says little about where people are.
_ON_PERSON, _PERSON = 0.04, 0.3


class Thrift:
    """Changes add up from picture to picture, so a small one that lasts is soon looked at too."""

    def __init__(self) -> None:
        self.age_s = 0.0  # of the CNN's last answer
        self._grey: np.ndarray | None = None
        self._weights = np.empty(0, np.float32)
        self._owed = 0.0

    def is_due(self, grey: np.ndarray, elapsed_s: float) -> bool:
        return self.age_s + elapsed_s >= _LONGEST_S or self._owed + self._change(grey) >= _ENOUGH

    def skipped(self, grey: np.ndarray, elapsed_s: float) -> None:
        self.age_s, self._owed = self.age_s + elapsed_s, self._owed + self._change(grey)

    def looked(self, grey: np.ndarray, person: np.ndarray, is_unsettled: bool) -> None:
        """A camera that may have been knocked must be looked through again, to see it come to rest."""
        near = cv2.dilate(person, np.ones((3, 3), np.uint8)) > _PERSON
        self._weights = np.where(near, np.float32(_ON_PERSON), np.float32(1))
        self.age_s, self._owed, self._grey = 0.0, _ENOUGH * is_unsettled, grey

    def _change(self, grey: np.ndarray) -> float:
        return _ENOUGH if self._grey is None else float(self._weights[changed_cells(grey, self._grey)].sum())
