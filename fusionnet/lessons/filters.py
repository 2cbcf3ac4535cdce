"""The fixed filters behind a lesson's features."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sensors.preprocessing.settings import SoundSettings

MEL_BINS = 64
_HOP_PERIODS, _HOP_LAGS = (32, 16, 8, 4, 2.3), (0, 3, 7)  # each is measured at three moments of a step
_BIN_PERIODS = (24, 10, 5, 2.6)
RATES, RIPPLES = len(_HOP_PERIODS) + 1, 2 * len(_BIN_PERIODS) + 1
SHAPES, SHAPE_SAMPLES, _SHAPE_CHANNELS = 128, 100, 8


def mel_filters(band_hz: tuple[float, float], sound: SoundSettings) -> np.ndarray:
    """(MEL_BINS, window / 2 + 1) triangles, none narrower than the spectrum's own bins."""
    bins_hz = np.fft.rfftfreq(sound.window_samples, 1 / sound.rate_hz)
    edges_hz = np.geomspace(700 + band_hz[0], 700 + band_hz[1], MEL_BINS + 2)[:, None] - 700
    widths_hz, apart_hz = np.maximum(np.diff(edges_hz, axis=0), bins_hz[1]), bins_hz - edges_hz[1:-1]
    slopes = np.minimum(1 + apart_hz / widths_hz[:-1], 1 - apart_hz / widths_hz[1:])
    return np.asarray(slopes.clip(0), np.float32)


def _wavelet(period: float) -> np.ndarray:
    window = np.hanning(round(2 * period) + 2)[1:-1]
    wave = window * np.exp(2j * np.pi * np.arange(len(window)) / period)
    return np.asarray((wave - window * wave.sum() / window.sum()) / window.sum())


@cache
def modulation_filters() -> tuple[np.ndarray, np.ndarray]:
    """To multiply a spectrogram from the left (RATES × lags, hops), and the right (bins, RIPPLES × bins)."""
    rates = [*map(_wavelet, _HOP_PERIODS), np.ones(3) / 3]
    hops = len(rates[0]) + max(_HOP_LAGS)
    over_time = [np.pad(one, (hops - len(one) - lag, lag)) for one in rates for lag in _HOP_LAGS]
    ripples = [np.ones(1), *(way for one in map(_wavelet, _BIN_PERIODS) for way in (one, one.conj()))]
    over_frequency = []
    for one in ripples:
        mirrored = np.pad(np.eye(MEL_BINS), ((len(one) // 2, (len(one) - 1) // 2), (0, 0)), "reflect")
        over_frequency.append((sliding_window_view(mirrored, len(one), axis=0) @ one).T)
    return np.array(over_time, np.complex64), np.concatenate(over_frequency, 1, dtype=np.complex64)


@cache
def motion_shapes() -> np.ndarray:
    """(samples × channels, SHAPES): random wiggles of 80 ms to 1 s, on one to three channels."""
    rng = np.random.RandomState(0)  # the one generator whose numbers NumPy promises never to change
    shapes = np.zeros((SHAPES, SHAPE_SAMPLES, _SHAPE_CHANNELS), np.float32)
    for shape in shapes:
        length, knots = int(np.exp(rng.uniform(np.log(8), np.log(SHAPE_SAMPLES)))), rng.choice([3, 5, 7, 9])
        wiggle = np.interp(np.linspace(0, knots - 1, length), np.arange(knots), rng.normal(size=knots))
        wiggle -= wiggle.mean()
        for channel in rng.choice(_SHAPE_CHANNELS, rng.choice([1, 1, 2, 3]), replace=False):
            shape[-length:, channel] = wiggle / np.abs(wiggle).sum() * rng.choice([-1, 1])
    return np.ascontiguousarray(shapes.reshape(SHAPES, -1).T)
