"""One camera's scene label, kept steady through time."""

import cv2
import numpy as np

from fusionnet.scenes.encoder import SIZE_PX, SceneEncoder
from fusionnet.scenes.vocabulary import LABELS
from sensors.payloads.jpeg import decode_frame
from sensors.preprocessing.camera import DARKEST_MEAN
from sensors.samples import Frame

_UNCHANGED_LEVELS = 3  # of 255; a picture this like the last one reuses its answer
_KEPT = 0.6  # how much of the running score each look leaves
_MARGIN = 1.0  # in logits, by which another label must lead


class SceneWatcher:
    def __init__(self, encoder: SceneEncoder) -> None:
        self._encoder = encoder
        self._last: tuple[np.ndarray, np.ndarray] | None = None  # a thumbnail, and its logits
        self._scores: np.ndarray | None = None
        self._label: int | None = None

    def see(self, frame: Frame) -> str | None:
        """The label after this frame. A picture with nothing in it, as in a blackout, changes nothing."""
        picture = decode_frame(frame, SIZE_PX)
        thumbnail = cv2.resize(picture, (32, 32), interpolation=cv2.INTER_AREA)
        if np.ptp(thumbnail, axis=(0, 1)).max() > DARKEST_MEAN:
            if self._last is None or cv2.absdiff(thumbnail, self._last[0]).mean() > _UNCHANGED_LEVELS:
                self._last = thumbnail, self._encoder.logits(picture)
            logits = self._last[1]
            scores = self._scores = (
                logits if self._scores is None else _KEPT * self._scores + (1 - _KEPT) * logits
            )
            if self._label is None or scores.max() - scores[self._label] > _MARGIN:
                self._label = int(scores.argmax())
        return None if self._label is None else LABELS[self._label]
