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
_SPELLINGS = {"²": "2", "^": "", " ": "", "°": "deg", "dps": "deg/s", "µ": "u", "μ": "u", "sec": "s"}

_AXIS = re.compile(r"\b(a|acc|accel|acceleration|accelerometer|g|gyr|gyro|gyroscope) ?([xyz])(?: ?axis)?\b")


def unit_name(text: str) -> str:
    text = text.lower()
    for spelling, usual in _SPELLINGS.items():
        text = text.replace(spelling, usual)
    return text


def axis_named(text: str) -> str | None:
    """One of AXES, for a topic or a heading such as `mpu6050_accel_x` or `GyroZ`."""
    found = _AXIS.findall(re.sub(r"[\W_]+", " ", text.lower()))
    return found[-1][0][0] + found[-1][1] if found else None


def units_fit(second: np.ndarray) -> tuple[bool | None, bool | None]:
    """Whether a second of samples (n, 6) is in m/s², and whether in rad/s; None where it does not show.

    Gravity gives the scale of acceleration, and must swing round as far as the gyroscope says.
    """
    accel, gyro = second[:, :3], second[:, 3:]
    gravity = float(np.linalg.norm(accel.mean(0)))
    if 0.85 < gravity < 1.15 or gravity > 100:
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
