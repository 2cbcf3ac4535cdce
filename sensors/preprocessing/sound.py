"""From sound at any rate to the band-passed mel spectrogram, and on to what the network hears."""

from dataclasses import dataclass

import numpy as np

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
        self._fraction = 0  # of a sample, in parts of the network's rate, for a hop that is no whole number

    def push(self, sound: Sound, captured_ns: int) -> Hops:
        if sound.rate_hz != self._rate_hz:
            self._rate_hz, self._pending, self._fraction = sound.rate_hz, self._pending[:0], 0
        if sound.rate_hz != self._plan.rate_hz:
            self._plan = _Plan(self._settings, self._filterbank, sound.rate_hz)
        plan, parts, hop = self._plan, self._settings.rate_hz, self._settings.hop_samples * sound.rate_hz
        samples, size = np.concatenate([self._pending, sound.samples]), len(plan.window)
        starts = np.arange(self._fraction, (len(samples) - size + 1) * parts, hop) // parts
        used, self._fraction = divmod(self._fraction + len(starts) * hop, parts)
        self._pending = samples[used:]
        frames = samples[starts[:, None] + plan.offsets]
        spectrum = np.fft.rfft(frames * plan.window)[:, plan.band]
        return Hops(
            times_ns=captured_ns
            + (starts + size - len(samples) + len(sound.samples)) * SECOND_NS // sound.rate_hz,
            mel=(spectrum.real**2 + spectrum.imag**2) @ plan.filters,
            rms=frames[:, -(hop // parts) :].std(1),
        )


class _Plan:
    """The window and the filters for one rate."""

    def __init__(self, settings: SoundSettings, filterbank: np.ndarray, rate_hz: int) -> None:
        size = round(settings.window_samples * rate_hz / settings.rate_hz)
        used = np.flatnonzero(filterbank.any(0))
        self.rate_hz, self.offsets = rate_hz, np.arange(size)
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
