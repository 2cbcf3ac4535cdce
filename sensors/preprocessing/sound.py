"""From sound at any rate to the band-passed mel spectrogram, and on to what the network hears."""

from dataclasses import dataclass

import numpy as np
import soxr

from sensors.preprocessing.settings import SoundSettings
from sensors.samples import SECOND_NS, Sound

_SILENCE = 1e-11  # mel power far below the noise of 16-bit samples
_FLOOR_RISE_DB_PER_S = 0.5


@dataclass(frozen=True)
class Hops:
    times_ns: np.ndarray  # (hops,) of each one's newest sample
    mel: np.ndarray  # (hops, bins) power
    rms: np.ndarray  # (hops,) of the samples that each one added


class MelStream:
    """Gives the same spectrogram however the sound is cut into chunks."""

    def __init__(self, settings: SoundSettings, filterbank: np.ndarray) -> None:
        """`filterbank` is (bins, window / 2 + 1), with the band-pass folded in."""
        self._settings = settings
        used = np.flatnonzero(filterbank.any(0))
        self._band = slice(used[0], used[-1] + 1)
        self._filters = np.ascontiguousarray(filterbank[:, self._band].T)
        self._window = np.hanning(settings.window_samples + 1)[:-1].astype(np.float32)
        self._pending = np.empty(0, np.float32)
        self._resampler: tuple[int, soxr.ResampleStream] | None = None

    def push(self, sound: Sound, captured_ns: int) -> Hops:
        size, hop = self._settings.window_samples, self._settings.hop_samples
        fresh, held_back = self._resampled(sound)
        samples = np.concatenate([self._pending, fresh])
        ends = np.arange(size, len(samples) + 1, hop)
        self._pending = samples[len(ends) * hop :]
        if len(ends):
            frames = np.lib.stride_tricks.sliding_window_view(samples, size)[::hop]
        else:
            frames = np.empty((0, size), np.float32)
        spectrum = np.fft.rfft(frames * self._window)[:, self._band]
        age_ns = (len(samples) + held_back - ends) * SECOND_NS // self._settings.rate_hz
        return Hops(
            times_ns=captured_ns + sound.duration_ns - age_ns,
            mel=(spectrum.real**2 + spectrum.imag**2) @ self._filters,
            rms=frames[:, -hop:].std(1),
        )

    def _resampled(self, sound: Sound) -> tuple[np.ndarray, int]:
        """Samples at the network's rate, and how many more the resampler is still holding."""
        if sound.rate_hz == self._settings.rate_hz:
            return sound.samples, 0
        if self._resampler is None or self._resampler[0] != sound.rate_hz:
            self._resampler = sound.rate_hz, soxr.ResampleStream(sound.rate_hz, self._settings.rate_hz, 1)
        resampler = self._resampler[1]
        return resampler.resample_chunk(sound.samples), round(resampler.delay())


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
