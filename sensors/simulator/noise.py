"""Random signals with a chosen spectrum."""

from collections.abc import Callable

import numpy as np


def coloured(
    rng: np.random.Generator, length: int, rate_hz: int, gain: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Noise with a deviation of 1, whose amplitude at each frequency in hertz follows `gain`."""
    size = 1 << max(length - 1, 255).bit_length()  # the FFT is slow at other lengths
    hertz = np.fft.rfftfreq(size, 1 / rate_hz)
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(size)) * gain(hertz))
    return np.asarray(noise[:length] / noise.std())


def band(rng: np.random.Generator, length: int, rate_hz: int, centre_hz: float, octaves: float) -> np.ndarray:
    """Noise around one frequency."""
    return coloured(
        rng, length, rate_hz, lambda hz: 1 / (1 + (np.log2(hz / centre_hz + 1e-6) / octaves) ** 4)
    )


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def sometimes(rng: np.random.Generator, odds: float, low: float, high: float) -> float:
    """Uniform at these odds, and otherwise 0."""
    return float(rng.uniform(low, high) * (rng.random() < odds))


def add_at(signal: np.ndarray, start: int, piece: np.ndarray) -> None:
    """Mixes a piece into a signal, as much of it as fits."""
    room = signal[start : start + len(piece)]
    room += piece[: len(room)]
