"""Synthetic readings of an IMU that is left alone, carried, handled or shaken."""

import math

import numpy as np

from sensors.simulator.noise import band, log_uniform
from sensors.simulator.script import Activity, Script
from sensors.simulator.track import smoothed
from sensors.units import GRAVITY_MPS2

RATE_HZ = 100


def simulate_motion(rng: np.random.Generator, script: Script) -> np.ndarray:
    """(samples, 6) at RATE_HZ, from an ideal sensor that starts level."""
    return sensed([forces_of(rng, activity, round(seconds * RATE_HZ)) for activity, seconds in script])


def sensed(pieces: list[np.ndarray]) -> np.ndarray:
    """What a sensor reads under one piece of `forces_of` after another."""
    forces = np.concatenate([piece * _eased(len(piece)) for piece in pieces])
    lift, push, turn = forces[:, :1], forces[:, 1:4], forces[:, 4:]
    return np.hstack([_up(turn) * (GRAVITY_MPS2 + lift) + push, turn])


def forces_of(rng: np.random.Generator, activity: Activity, length: int) -> np.ndarray:
    """(length, 7): upward acceleration, then acceleration and rotation along the sensor's own axes."""
    t_s = np.arange(length) / RATE_HZ

    def wander(centre_hz: float, octaves: float = 1.0) -> np.ndarray:
        return np.column_stack([band(rng, length, RATE_HZ, centre_hz, octaves) for _ in range(7)])

    def rhythm(rate_hz: float, overtones: float) -> np.ndarray:
        turns = 2 * np.pi * (rate_hz * t_s + 0.08 * band(rng, length, RATE_HZ, 0.3, 1))[:, None]
        strengths = {0.5: 0.7 * rng.random(7), 1: np.r_[1.4, rng.uniform(0.2, 1.2, 6)]}
        strengths |= {harmonic: overtones * rng.random(7) * 2 / harmonic for harmonic in (2, 3, 4, 5)}
        waves = [size * np.sin(k * turns + rng.uniform(0, 7, 7)) for k, size in strengths.items()]
        return np.asarray(np.sum(waves, 0))

    match activity:
        case "away":
            return np.zeros((length, 7))
        case "walk":
            linear, angular = log_uniform(rng, 0.7, 3.2), log_uniform(rng, 0.12, 1.3)
            signal = rhythm(rng.uniform(1.3, 2.2), rng.uniform(0.1, 0.9)) + rng.uniform(0.1, 0.4) * wander(
                3, 2
            )
            return np.asarray(signal * [linear, *[0.6 * linear] * 3, *[angular] * 3])
        case "stay":
            angular = log_uniform(rng, 0.04, 0.9)
            linear = angular * rng.uniform(0.5, 2)
            signal = wander(log_uniform(rng, 0.25, 1)) + rng.uniform(0.05, 0.3) * wander(7)
            swell = np.exp(0.5 * band(rng, length, RATE_HZ, 0.25, 1))[:, None].clip(0.3, 1.8)
            return np.asarray(signal * swell * [*[linear] * 4, *[angular] * 3])
        case "dance" if rng.random() < 0.25:  # jumping: free fall, then a hard landing
            landing = np.maximum(np.sin(2 * np.pi * rng.uniform(1.3, 2.8) * t_s), 0) ** 2
            forces = wander(3, 2) * np.array([1, 2, 2, 2, *[rng.uniform(0.4, 2)] * 3])
            forces[:, 0] += GRAVITY_MPS2 * (4 * landing - 1)
            return np.asarray(forces)
        case "dance":
            linear, angular = log_uniform(rng, 6, 22), log_uniform(rng, 1.5, 8)
            regular = rng.uniform(0.3, 1)
            signal = regular * rhythm(log_uniform(rng, 1, 6), rng.uniform(0, 0.6)) + (1 - regular) * wander(
                2.5
            )
            return np.asarray(signal * [0.6 * linear, *[linear] * 3, *[angular] * 3])


def _eased(length: int) -> np.ndarray:
    return smoothed(np.pad(np.ones(length), 1), RATE_HZ // 4)[1:-1, None]


def _up(turn_rad_per_s: np.ndarray) -> np.ndarray:
    """Which way is up, along the axes of a sensor that turns like this."""
    x, y, z = 0.0, 0.0, 1.0
    directions = []
    for a, b, c in (turn_rad_per_s / RATE_HZ).tolist():
        x, y, z = x + y * c - z * b, y + z * a - x * c, z + x * b - y * a
        length = math.hypot(x, y, z)
        x, y, z = x / length, y / length, z / length
        directions.append((x, y, z))
    return np.array(directions)
