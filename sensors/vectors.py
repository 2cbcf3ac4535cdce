"""Joins the separate sensors of a phone into six axes."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

# Acceleration with gravity, acceleration without it, gravity alone, and rotation.
Vector = Literal["total", "linear", "gravity", "gyro"]
Readings = tuple[np.ndarray, np.ndarray]  # times (n,) in order, and values (n, 3)


def joined(vectors: Mapping[Vector, Readings]) -> Readings | None:
    """At the times of the acceleration, (n,) and (n, 6); None if there is none.

    iOS negates acceleration and gravity alike. That is no matter, as the network sees only lengths and
    the angles between vectors.
    """
    if not (accel := vectors.get("total") or vectors.get("linear")):
        return None
    times, values = accel

    def at_those_times(name: Vector) -> np.ndarray:
        if name not in vectors:
            return np.zeros_like(values)
        own_times, own = vectors[name]
        return np.column_stack([np.interp(times - times[0], own_times - times[0], axis) for axis in own.T])

    gravity = 0 if "total" in vectors else at_those_times("gravity")
    return times, np.hstack([values + gravity, at_those_times("gyro")])
