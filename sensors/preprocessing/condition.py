"""Whether a device that is sending can tell anything about its room."""

import zlib
from typing import Literal

import cv2
import numpy as np

from sensors.preprocessing.camera import DARKEST_MEAN
from sensors.samples import SECOND_NS

Condition = Literal["ok", "dark", "covered", "frozen", "silent", "wrong-units"]

# Darkness is not here: it is a state of the room, and no fault of the device.
FAULTS: dict[Condition, str] = {
    "covered": "the picture has no detail at all; check whether the lens is covered",
    "frozen": "every picture is exactly the same; the camera or its capture program may have hung",
    "silent": "the sound is digital silence; check the wiring, the channel and any mute",
    "wrong-units": "the numbers cannot be m/s² and rad/s; map the topic with its accel_unit and gyro_unit",
}
_FAINT_EDGE, _CLEAR_EDGE, _DARK_DEVIATION = 1.2, 4.0, 2.2  # levels of 255
_LAMP_PERCENT = 1.5  # of a picture; an exit sign does not make a blackout light


def picture_condition(picture: np.ndarray) -> Condition:
    """A dim picture with no contrast is dark, and a lit one with no edge above its noise is covered."""
    small = cv2.resize(picture, (28, 28), interpolation=cv2.INTER_AREA).astype(np.float32)
    if max(cv2.mean(picture)) <= 2 * DARKEST_MEAN:
        unlit = np.minimum(small, np.percentile(small, 100 - _LAMP_PERCENT, (0, 1)))
        return "dark" if unlit.std((0, 1)).max() < _DARK_DEVIATION else "ok"
    edges = np.abs(small - cv2.blur(small, (3, 3), borderType=cv2.BORDER_REPLICATE))[1:-1, 1:-1]
    if np.count_nonzero(edges > _CLEAR_EDGE) >= 8:  # as in nearly every picture, with no sorting
        return "ok"
    strongest = np.partition(edges, -8, axis=None)[-8]
    return "ok" if strongest > np.clip(6 * np.median(edges), _FAINT_EDGE, _CLEAR_EDGE) else "covered"


class Sameness:
    """Notices a stream that has stopped changing."""

    def __init__(self, after_s: float) -> None:
        self._after_ns = after_s * SECOND_NS
        self._checksum: int | None = None
        self._since_ns = 0

    def is_stuck(self, values: np.ndarray, t_ns: int) -> bool:
        if (checksum := zlib.crc32(np.ascontiguousarray(values).data)) != self._checksum:
            self._checksum, self._since_ns = checksum, t_ns
        return t_ns - self._since_ns >= self._after_ns
