"""The units and axis names that IMUs use, and how to tell when a unit is wrong."""

import math
import re

import numpy as np

GRAVITY_MPS2 = 9.80665
AXES = ("ax", "ay", "az", "gx", "gy", "gz")

# Each is the size of the unit in m/s², rad/s or seconds, under every spelling that `unit_name` leaves.
ACCEL_UNITS = {"m/s2": 1.0, "g": GRAVITY_MPS2, "mg": GRAVITY_MPS2 / 1000}
GYRO_UNITS = {"rad/s": 1.0, "deg/s": math.pi / 180}
TIME_UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_SPELLINGS = {
    "²": "2",
    "^": "",
    " ": "",
    "°": "deg",
    "dps": "deg/s",
    "µ": "u",
    "μ": "u",
    "seconds": "s",
    "secs": "s",
    "sec": "s",
    "_": "/",
    "mps": "m/s",
}

_AXIS = re.compile(
    r"(?<![a-z0-9])(a|acc|accel|acceleration|accelerometer|g|gyr|gyro|gyroscope)[\W_]?([xyz])(?:[\W_]?axis)?(?![a-z0-9])",
    re.IGNORECASE,
)


def unit_name(text: str) -> str:
    text = text.lower()
    for spelling, usual in _SPELLINGS.items():
        text = text.replace(spelling, usual)
    return text


def split_at_axis(text: str) -> tuple[str, str, str] | None:
    """For a topic or a heading such as `mpu6050_accel_x` or `GyroZ`: what is before, the axis, and after."""
    if not (found := [*_AXIS.finditer(text)]):
        return None
    last = found[-1]
    return text[: last.start()], (last[1][0] + last[2]).lower(), text[last.end() :]


def units_fit(second: np.ndarray) -> tuple[bool | None, bool | None]:
    """Whether a second of samples (n, 6) is in m/s², and whether in rad/s; None where it does not show.

    Gravity gives the scale of acceleration, and must swing round as far as the gyroscope says.
    """
    accel, gyro = second[:, :3], second[:, 3:]
    gravity = float(np.linalg.norm(accel.mean(0)))
    is_steady = np.linalg.norm(accel.std(0)) < gravity / 20 and np.abs(gyro).max() < 2  # and not whirled
    if 0.85 < gravity < 1.15 or gravity > (20 if is_steady else 100):
        return False, None
    if not 7 < gravity < 13:
        return (True if gravity < 0.5 else None), None  # a phone may leave gravity out
    turned_rad = np.linalg.norm(np.cross(gyro, accel.mean(0) / gravity).cumsum(0).std(0)) / len(second)
    tilted_rad = np.linalg.norm(accel.std(0)) / gravity
    if turned_rad > 0.2 + 10 * tilted_rad:
        return True, False
    return True, (True if turned_rad < 3 * tilted_rad > 0.1 else None)


class UnitWatch:
    """Follows a stream's samples. Once a unit is plainly wrong, it stays so until it is plainly right."""

    _SECONDS = 3  # in a row, since a swing can mimic a wrong unit for a moment

    def __init__(self, rate_hz: int) -> None:
        self._rate_hz = rate_hz
        self._pending = np.empty((0, len(AXES)))
        self._wrong_s = [0, 0]

    def is_wrong(self, samples: np.ndarray) -> bool:
        self._pending = np.concatenate([self._pending, samples])
        while len(self._pending) >= self._rate_hz:
            second, self._pending = np.split(self._pending, [self._rate_hz])
            for index, fits in enumerate(units_fit(second)):
                if fits is False:
                    self._wrong_s[index] += 1
                elif fits or self._wrong_s[index] < self._SECONDS:
                    self._wrong_s[index] = 0
        return max(self._wrong_s) >= self._SECONDS
