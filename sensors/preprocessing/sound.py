"""From sound at any rate to the band-passed mel spectrogram, and on to what the network hears."""

from dataclasses import dataclass

import cv2
import numpy as np

from sensors.preprocessing.settings import SoundSettings
from sensors.samples import SECOND_NS, Sound

_SILENCE = 1e-11  # mel power far below the noise of 16-bit samples
_FLOOR_RISE_DB_PER_S = 0.5


@dataclass(frozen=True)
class Hops:
    times_ns: list[int]  # of each one's newest sample
    rms: list[float]  # of the samples that each one added


class MelStream:
    """Gives the same spectrogram however the sound is cut into chunks, and whatever its rate.

    Nothing is resampled: a window of the same duration has its bins at the same frequencies.
    """

    DERIVED = ("_settings", "_filterbank", "_plan")

    def __init__(self, settings: SoundSettings, filterbank: np.ndarray) -> None:
        """`filterbank` is (bins, window / 2 + 1), with the band-pass folded in."""
        self._settings, self._filterbank = settings, filterbank
        self._plan = _Plan(settings, filterbank, settings.rate_hz)
        self._rate_hz = settings.rate_hz
        self._pending = np.empty(0, np.float32)
        # Where the next window starts, in parts of the network's rate, since a hop may be no whole number.
        self._fraction = 0
        self._starts: list[int] = []  # of the windows that have yet to be taken
        self._earlier = np.empty((0, len(filterbank)), np.float32)  # and any from before a change of rate

    @property
    def waiting(self) -> int:
        return len(self._earlier) + len(self._starts)

    def push(self, sound: Sound, captured_ns: int) -> Hops:
        """The spectra are left for `take`, since one transform of many windows costs far less."""
        if sound.rate_hz != self._rate_hz:
            self._earlier = self.take()
            self._rate_hz, self._pending, self._fraction = sound.rate_hz, self._pending[:0], 0
        parts, hop = self._settings.rate_hz, self._settings.hop_samples * sound.rate_hz
        before, size = len(self._pending), len(self._planned().window)
        samples = self._pending = np.concatenate([self._pending, sound.samples])
        ends = [at // parts + size for at in range(self._fraction, (len(samples) - size + 1) * parts, hop)]
        self._fraction += len(ends) * hop
        self._starts += [end - size for end in ends]
        return Hops(
            [captured_ns + (end - before) * SECOND_NS // sound.rate_hz for end in ends],
            [cv2.meanStdDev(samples[end - hop // parts : end])[1].item() for end in ends],
        )

    def take(self) -> np.ndarray:
        """The power (hops, bins) of every hop since the last call."""
        plan = self._planned()
        frames = np.empty((len(self._starts), len(plan.window)), np.float32)
        for row, start in zip(frames, self._starts, strict=True):
            row[:] = self._pending[start : start + len(row)]
        spectrum = np.fft.rfft(frames * plan.window)[:, plan.band]
        mel = np.concatenate([self._earlier, (spectrum.real**2 + spectrum.imag**2) @ plan.filters])
        used, self._fraction = divmod(self._fraction, self._settings.rate_hz)
        self._pending, self._starts, self._earlier = self._pending[used:], [], self._earlier[:0]
        return mel

    def _planned(self) -> "_Plan":
        if self._plan.rate_hz != self._rate_hz:
            self._plan = _Plan(self._settings, self._filterbank, self._rate_hz)
        return self._plan


class _Plan:
    """The window and the filters for one rate."""

    def __init__(self, settings: SoundSettings, filterbank: np.ndarray, rate_hz: int) -> None:
        size = round(settings.window_samples * rate_hz / settings.rate_hz)
        used = np.flatnonzero(filterbank.any(0))
        self.rate_hz = rate_hz
        self.window = (np.hanning(size + 1)[:-1] * settings.window_samples / size).astype(np.float32)
        self.band = slice(used[0], min(used[-1], size // 2) + 1)
        self.filters = np.ascontiguousarray(filterbank[:, self.band].T)


class Contrast:
    """Makes blocks of mel power independent of the microphone's gain and of the room's own noise."""

    def __init__(self, steps_per_s: int) -> None:
        self._rise_db = _FLOOR_RISE_DB_PER_S / steps_per_s
        self._floor_db: np.ndarray | float = np.inf

    def step(self, block: np.ndarray) -> np.ndarray:
        """(hops, bins) to (2, hops, bins): the level above the noise floor, and the spectrum's shape."""
        level_db = 10 * np.log10(block + _SILENCE)
        steady_db = 10 * np.log10(block.mean(0) + _SILENCE)
        floor_db = np.minimum(self._floor_db + self._rise_db, steady_db)
        if block.max(1).min() > _SILENCE:  # a mute or a dropout says nothing about the room
            self._floor_db = floor_db
        both = np.stack([level_db - floor_db, level_db - level_db.mean()])
        return np.asarray(np.clip(both / 20, -2, 3), np.float32)
