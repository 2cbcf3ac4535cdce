"""Where a visitor is on the floor, and how lively, through time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

RATE_HZ = 20


def smoothed(values: np.ndarray, width: int) -> np.ndarray:
    """A centred moving average along the first axis, with the ends held."""
    padding = [(width // 2, (width - 1) // 2)] + [(0, 0)] * (values.ndim - 1)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(values, padding, "edge"), width, axis=0)
    return np.asarray(windows.mean(-1))


@dataclass(frozen=True)
class Track:
    """Sampled at RATE_HZ. Positions are metres to the right of the camera and away from it."""

    position_m: np.ndarray  # (n, 2)
    gesture: np.ndarray  # (n,) from 0, still, to 1, talking with both hands
    vigour: np.ndarray  # (n,) from 0, calm, to 1, dancing
    bow: np.ndarray  # (n,) from 0, upright, to 1, bent to the floor or squatting

    @classmethod
    def still(cls, position_m: np.ndarray) -> "Track":
        return cls(np.tile(position_m, (2, 1)), *np.zeros((3, 2)))

    @cached_property
    def velocity_mps(self) -> np.ndarray:
        return np.asarray(np.gradient(self.position_m, 1 / RATE_HZ, axis=0))

    @cached_property
    def speed_mps(self) -> np.ndarray:
        return np.asarray(np.linalg.norm(self.velocity_mps, axis=1))

    @cached_property
    def strides(self) -> np.ndarray:
        """Gait cycles so far. A stride is two steps, and lengthens with speed."""
        return np.cumsum(self.speed_mps / (0.65 + 0.55 * self.speed_mps) / RATE_HZ)

    @cached_property
    def heading_rad(self) -> np.ndarray:
        """The way the visitor last walked; 0 faces away from the camera."""
        walking = np.where(self.speed_mps > 0.3, np.arange(len(self.speed_mps)), 0)
        right, away = self.velocity_mps[np.maximum.accumulate(walking)].T
        return smoothed(np.unwrap(np.arctan2(right, away)), RATE_HZ // 2)

    def at(self, values: np.ndarray, t_s: float) -> np.ndarray:
        """One of this track's series, interpolated at a moment."""
        index = min(max(t_s * RATE_HZ, 0), len(values) - 1.001)
        low = int(index)
        return np.asarray(values[low] + (values[low + 1] - values[low]) * (index - low))


class Route:
    """Builds a track one action at a time."""

    def __init__(self, start_m: np.ndarray) -> None:
        self._rows = [np.array([*start_m, 0.0, 0.0, 0.0])]

    @property
    def here_m(self) -> np.ndarray:
        return self._rows[-1][:2]

    @property
    def duration_s(self) -> float:
        return len(self._rows) / RATE_HZ

    def go(self, to_m: np.ndarray, duration_s: float, gesture: float = 0, vigour: float = 0) -> None:
        steps = np.linspace(self.here_m, to_m, max(1, round(duration_s * RATE_HZ)) + 1)[1:]
        self._rows.extend(np.array([*step, gesture, vigour, 0]) for step in steps)

    def walk(self, to_m: np.ndarray, speed_mps: float, gesture: float = 0) -> None:
        self.go(to_m, float(np.linalg.norm(to_m - self.here_m)) / speed_mps, gesture)

    def stay(self, duration_s: float, gesture: float = 0, vigour: float = 0) -> None:
        self.go(self.here_m, duration_s, gesture, vigour)

    def bow(self, depth: float, move_s: float, hold_s: float, gesture: float) -> None:
        down = np.linspace(0, depth, round(move_s * RATE_HZ))
        for bow in (*down, *[depth] * round(hold_s * RATE_HZ), *down[::-1]):
            self._rows.append(np.array([*self.here_m, gesture, 0, bow]))

    def track(self) -> Track:
        rows = smoothed(np.array(self._rows), RATE_HZ // 2)  # nobody starts or stops at once
        return Track(rows[:, :2], *rows[:, 2:].T)
