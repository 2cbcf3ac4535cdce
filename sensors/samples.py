"""What sensors measure, once it is out of its payload."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Kind = Literal["camera", "mic", "imu"]
KINDS: tuple[Kind, ...] = ("camera", "mic", "imu")

SECOND_NS = 1_000_000_000
MILLISECOND_NS = 1_000_000


@dataclass(frozen=True)
class Frame:
    """Still compressed, because most frames are never looked at."""

    jpeg: bytes
    width_px: int
    height_px: int
    quarter_turns: int = 0  # anticlockwise, that bring it upright


@dataclass(frozen=True)
class Sound:
    samples: np.ndarray  # mono float32, from -1 to 1
    rate_hz: int

    @property
    def duration_ns(self) -> int:
        return len(self.samples) * SECOND_NS // self.rate_hz


@dataclass(frozen=True)
class Motion:
    axes: tuple[float, ...]  # ax, ay, az in m/s² with gravity; gx, gy, gz in rad/s


Sample = Frame | Sound | Motion


@dataclass(frozen=True)
class Timed:
    """A sample on the daemon's timeline. For a sound, the time is that of its start."""

    captured_ns: int
    sample: Sample
