"""Synthetic sounds of a room and its visitors. Each takes a length and a rate, and has a deviation near 1."""

import numpy as np

from sensors.simulator.noise import add_at, band, coloured, log_uniform

# The first three formants of some vowels, in hertz.
_VOWELS = ((730, 1100, 2450), (530, 1850, 2500), (280, 2250, 3000), (570, 850, 2400), (320, 900, 2250))


def room_tone(rng: np.random.Generator, length: int, rate_hz: int) -> np.ndarray:
    """Ventilation, and sometimes the hum of a machine."""
    slope, knee_hz = rng.uniform(0, 1.3), log_uniform(rng, 150, 1500)
    tone = coloured(rng, length, rate_hz, lambda hz: (1 + hz / knee_hz) ** -slope * (hz < 5000))
    if rng.random() < 0.4:
        turns = 2 * np.pi * log_uniform(rng, 50, 600) * np.arange(length) / rate_hz
        tone += sum(rng.uniform(0, 0.5) * np.sin(harmonic * turns) for harmonic in range(1, 7))
    return unit(tone)


def footsteps(rng: np.random.Generator, length: int, rate_hz: int) -> np.ndarray:
    """Heel and toe, on anything from boards to gravel."""
    step_s, centre_hz = rng.uniform(0.42, 0.8), log_uniform(rng, 150, 900)
    decay_s, attack_s, toe = rng.uniform(0.015, 0.06), rng.uniform(0.002, 0.012), rng.uniform(0.1, 0.9)
    grit = 0.0
    if rng.random() < 0.4:
        centre_hz, grit = log_uniform(rng, 500, 3500), rng.uniform(0.3, 1.3)
        decay_s, attack_s = rng.uniform(0.05, 0.14), rng.uniform(0.02, 0.1)
    sound = np.zeros(length)
    for start_s in np.arange(0.05, length / rate_hz, step_s):
        start_s, level = start_s + rng.uniform(0, 0.07), log_uniform(rng, 0.5, 1)
        for delay_s, part in ((0, 1), (rng.uniform(0.06, 0.14), toe)):
            hit = _burst(rng, rate_hz, centre_hz * rng.uniform(0.8, 1.25), attack_s, decay_s)
            hit *= np.exp(grit * rng.standard_normal(len(hit))).clip(0, 8)[
                np.arange(len(hit)) * 400 // rate_hz
            ]
            add_at(sound, int((start_s + delay_s) * rate_hz), level * part * hit)
    return unit(sound)


def clapping(rng: np.random.Generator, length: int, rate_hz: int) -> np.ndarray:
    """One pair of hands, or a small crowd."""
    sound = np.zeros(length)
    for _ in range(rng.choice([1, 1, 2, 4, 8, 16])):
        gap_s, centre_hz, level = (
            1 / rng.uniform(2.5, 6),
            log_uniform(rng, 900, 2800),
            log_uniform(rng, 0.3, 1),
        )
        claps = [_burst(rng, rate_hz, centre_hz, 0.0005, rng.uniform(0.004, 0.012)) for _ in range(4)]
        for start_s in np.arange(rng.uniform(0, gap_s), length / rate_hz, gap_s):
            start = int((start_s + rng.uniform(0, 0.03)) * rate_hz)
            add_at(sound, start, level * rng.uniform(0.6, 1) * claps[rng.integers(4)])
    return unit(sound)


def voice(rng: np.random.Generator, length: int, rate_hz: int, shouting: bool = False) -> np.ndarray:
    """Wordless syllables. A shout is higher, harsher and held for longer."""
    pitch_hz = rng.uniform(320, 600) if shouting else rng.uniform(90, 240)
    throat = rng.uniform(0.9, 1.2)
    sound, at = np.zeros(length), 0
    while at < length:
        progress = np.linspace(
            0, 1, int(rate_hz * (rng.uniform(0.25, 1) if shouting else rng.uniform(0.1, 0.28)))
        )
        contour_hz = (
            pitch_hz
            * rng.uniform(0.88, 1.15)
            * (1 + rng.normal(0, 0.1) * progress + 0.06 * np.sin(np.pi * progress))
        )
        harmonics = np.arange(1, int(3600 / contour_hz.max()) + 1)[:, None]
        # The mouth glides from one vowel to another.
        ends = throat * rng.choice(_VOWELS, 2)[..., None, None]
        first, last = (1 / (1 + ((harmonics * contour_hz.mean() - ends) / 110) ** 2)).sum(1) + 0.02
        weights = (first + (last - first) * progress) * harmonics ** (-0.1 if shouting else -0.7)
        syllable = (weights * np.sin(harmonics * 2 * np.pi * np.cumsum(contour_hz) / rate_hz)).sum(0)
        add_at(sound, at, unit(syllable) * np.sin(np.pi * progress).clip(0) ** 0.6 * rng.uniform(0.5, 1))
        add_at(sound, at, rng.uniform(0, 0.2) * _burst(rng, rate_hz, 3000, 0.01, 0.02))
        at += len(progress) + int(
            rate_hz * (rng.uniform(0.15, 0.6) if rng.random() < 0.15 else rng.uniform(0, 0.05))
        )
    return unit(sound)


def reverberant(rng: np.random.Generator, sound: np.ndarray, rate_hz: int, decay_s: float) -> np.ndarray:
    """The sound in a room whose echo falls by 60 dB in `decay_s`."""
    t_s = np.arange(int(decay_s * rate_hz)) / rate_hz
    response = rng.standard_normal(len(t_s)) * 10 ** (-3 * t_s / decay_s)
    response *= rng.uniform(0.2, 1.2) / np.linalg.norm(response)
    response[0] = 1
    size = 1 << (len(sound) + len(response)).bit_length()
    wet = np.fft.irfft(np.fft.rfft(sound, size) * np.fft.rfft(response / np.linalg.norm(response), size))
    return wet[: len(sound)]


def unit(sound: np.ndarray) -> np.ndarray:
    return np.asarray(sound / (sound.std() + 1e-9))


def _burst(
    rng: np.random.Generator, rate_hz: int, centre_hz: float, attack_s: float, decay_s: float
) -> np.ndarray:
    t_s = np.arange(int((attack_s + 5 * decay_s) * rate_hz)) / rate_hz
    envelope = np.minimum(t_s / attack_s, np.exp(-(t_s - attack_s) / decay_s))
    return np.asarray(envelope * band(rng, len(t_s), rate_hz, centre_hz, 1.2))
