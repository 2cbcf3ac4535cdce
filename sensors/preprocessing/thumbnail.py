"""A cheap way to tell how much of a picture has changed."""

import cv2
import numpy as np

from sensors.payloads.jpeg import decode_frame
from sensors.preprocessing.camera import DARKEST_MEAN
from sensors.samples import Frame

UNCHANGED = 0.03  # of the cells
_SIDE, _APART = 24, 0.15


def thumbnail_of(frame: Frame) -> np.ndarray | None:
    """At one mean brightness, so that a fade is no change. None if it shows nothing, as in a blackout."""
    small = cv2.resize(decode_frame(frame, _SIDE), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    return small / small.mean() if np.ptp(small, axis=(0, 1)).max() > DARKEST_MEAN else None


def changed(thumbnail: np.ndarray, other: np.ndarray | None) -> float:
    """The share of its cells."""
    return 1.0 if other is None else float((np.abs(thumbnail - other).max(2) > _APART).mean())
