"""Turns a program's pictures, sound and motion into payloads."""

import json
import math
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from sensors.feed import Message
from sensors.payloads.envelope import MAX_SPAN_S, MAX_STAMP_S
from sensors.payloads.imu import encode_motion, read_batch
from sensors.payloads.jpeg import MAX_PIXELS, encode_frame, read_frame
from sensors.payloads.sound import MAX_CHANNELS, MAX_RATE_HZ, MIN_RATE_HZ, encode_sound
from sensors.samples import SECOND_NS, Sound
from sensors.topics import checked_name

Result = TypeVar("Result")


class Sensors(ABC, Generic[Result]):
    """`t` is when a picture, or the first of some samples, was captured, in seconds.

    What cannot be used raises ValueError.
    """

    def camera(self, picture: ArrayLike | bytes, t: float | None = None, *, device: str = "python") -> Result:
        """A JPEG, or bytes of shape (height, width, 3) in RGB order or (height, width) in grey."""
        jpeg = read_frame(bytes(picture)).jpeg if isinstance(picture, bytes | bytearray) else _jpeg(picture)
        t_ns = self._start_ns(t, 0)
        return self._take(Message("camera", t_ns, [t_ns], jpeg, checked_name(device)))

    def mic(
        self, samples: ArrayLike, rate_hz: int, t: float | None = None, *, device: str = "python"
    ) -> Result:
        """Floats from -1 to 1, or int16, of shape (samples,) or (samples, channels)."""
        sound = _sound(np.asarray(samples), rate_hz)
        t_ns = self._start_ns(t, sound.duration_ns)
        return self._take(
            Message("mic", t_ns + sound.duration_ns, [t_ns], encode_sound(sound), checked_name(device))
        )

    def imu(
        self,
        samples: ArrayLike,
        t: float | None = None,
        *,
        rate_hz: float | None = None,
        device: str = "python",
    ) -> Result:
        """ax, ay, az in m/s² with gravity and gx, gy, gz in rad/s; or rows of them, with their `rate_hz`."""
        rows = np.atleast_2d(np.asarray(samples, float))
        if rows.ndim != 2 or rows.shape[1] != 6 or not len(rows):
            raise ValueError(f"an IMU sample is ax, ay, az, gx, gy, gz, and this has the shape {rows.shape}")
        if len(rows) > 1 and not (rate_hz and (len(rows) - 1) / MAX_SPAN_S <= rate_hz < math.inf):
            raise ValueError(f"give the rate_hz of several samples, and at most {MAX_SPAN_S} s of them")
        offsets_ns = [round(n * SECOND_NS / (rate_hz or 1)) for n in range(len(rows))]
        read_batch(json.loads(encode_motion(offsets_ns, rows)))  # raises what the daemon would only count
        start_ns = self._start_ns(t, offsets_ns[-1])
        stamps_ns = [start_ns + offset_ns for offset_ns in offsets_ns]
        return self._take(Message("imu", stamps_ns[-1], stamps_ns, list(rows), checked_name(device)))

    def _start_ns(self, t: float | None, length_ns: int) -> int:
        """Without a time, the last sample was captured now."""
        if t is None:
            return self._now_ns() - length_ns
        if not 0 <= t < MAX_STAMP_S:
            raise ValueError(f"t is in seconds from 0 on, and cannot be {t}")
        return round(t * 1e6) * 1000

    @abstractmethod
    def _now_ns(self) -> int: ...

    @abstractmethod
    def _take(self, message: Message) -> Result: ...


def _jpeg(picture: ArrayLike) -> bytes:
    pixels = np.asarray(picture)
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)):
        raise ValueError(
            f"a picture is uint8 of shape (height, width, 3), not {pixels.dtype} of {pixels.shape}"
        )
    if not 0 < math.prod(pixels.shape[:2]) <= MAX_PIXELS:
        raise ValueError(f"a picture has from 1 pixel to {MAX_PIXELS // 10**6} megapixels")
    return encode_frame(np.dstack([pixels] * 3) if pixels.ndim == 2 else pixels[..., :3])


def _sound(samples: np.ndarray, rate_hz: int) -> Sound:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise ValueError(f"rate_hz is from {MIN_RATE_HZ} to {MAX_RATE_HZ}, not {rate_hz}")
    if samples.ndim not in (1, 2) or not samples.size or samples.size > len(samples) * MAX_CHANNELS:
        raise ValueError(f"sound has the shape (samples,) or (samples, channels), not {samples.shape}")
    if len(samples) > MAX_SPAN_S * rate_hz:
        raise ValueError(f"send at most {MAX_SPAN_S} s of sound at a time")
    scaled = samples / 32768 if samples.dtype == np.int16 else samples
    if scaled.dtype.kind != "f" or not np.abs(scaled).max() <= 4:  # decoders overshoot 1 a little
        raise ValueError("sound is floats from -1 to 1, or int16")
    return Sound(scaled.reshape(len(scaled), -1).mean(1).astype(np.float32), int(rate_hz))
