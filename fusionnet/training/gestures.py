"""Movements of a hand or a waist, as forces laid out like the simulator's."""

import numpy as np
from scipy.ndimage import minimum_filter1d
from scipy.spatial.transform import Rotation

from sensors.simulator.motion import RATE_HZ, forces_of
from sensors.simulator.noise import add_at, band, log_uniform
from sensors.simulator.track import smoothed

_SHARP_MPS2, _SHARP_MPS2_PER_RAD_PER_S, _SWING_MPS2 = 4.0, 1.15, 7.0


def _least_jerk(span_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Speed and acceleration, each (n, 1), over a move of length 1 that is as smooth as people's are."""
    t = np.linspace(0, 1, round(span_s * RATE_HZ))[:, None]
    return 30 * (t * (1 - t)) ** 2 / span_s, 60 * t * (1 - t) * (1 - 2 * t) / span_s**2


def _wander(rng: np.random.Generator, length: int, centre_hz: float, octaves: float) -> np.ndarray:
    return np.column_stack([band(rng, length, RATE_HZ, centre_hz, octaves) for _ in range(7)])


def _unsteady(rng: np.random.Generator, forces: np.ndarray) -> np.ndarray:
    effort = np.abs(forces[:, 1:4]).mean(1, keepdims=True) * rng.uniform(0.05, 0.35) + 0.03
    return np.asarray(forces + effort * _wander(rng, len(forces), 7, 1.3) * (0, 1, 1, 1, 0.2, 0.2, 0.2))


def _sweep(rng: np.random.Generator, span_s: float, angle_rad: float, radius_m: float) -> np.ndarray:
    """The arm turns about the shoulder or the elbow, and lies along the first axis."""
    speed, push = _least_jerk(span_s)
    side = rng.uniform(0, 2 * np.pi)
    about = angle_rad * np.array([rng.normal(0, 0.9), np.cos(side), np.sin(side)])
    inwards = -((angle_rad * speed) ** 2) * (1, 0, 0)
    return np.hstack([0 * speed, radius_m * (push * np.cross(about, (1, 0, 0)) + inwards), speed * about])


def gesturing(rng: np.random.Generator, length: int) -> np.ndarray:
    """Pointing and drawing in the air: a few sweeps, which can be brisk, and then a rest."""
    forces, at, size = np.zeros((length, 7)), 0, rng.choice([rng.uniform(0.15, 1), 1, 1])
    while at < length:
        stroke_s, radius_m = log_uniform(rng, 0.33, 0.8), rng.uniform(0.2, 0.46)
        for _ in range(rng.integers(2, 6)):
            sweep = _sweep(rng, stroke_s * rng.uniform(0.9, 1.3), size * rng.uniform(0.9, 1.9), radius_m)
            add_at(forces, at, sweep)
            at += int(len(sweep) * rng.uniform(0.45, 0.8))
        add_at(forces, at, _sweep(rng, rng.uniform(0.6, 1.1), size * rng.uniform(0.9, 1.9), radius_m))
        at += int(rng.uniform(0.9, 2) * RATE_HZ)
        if rng.random() < 0.6:  # the hand comes to rest against something
            add_at(
                forces, at - int(rng.integers(10, 50)), np.hanning(8)[:, None] * rng.normal(0, 4.5 * size, 7)
            )
    return _unsteady(rng, forces)


def punching(rng: np.random.Generator, length: int) -> np.ndarray:
    """Thrusts out and back, which may end in a jolt."""
    forces, at = np.zeros((length, 7)), 0
    stroke_s, peak_mps2 = rng.uniform(0.2, 0.36), log_uniform(rng, 10, 30)
    turn_rad_per_m, jolt, pause_s = rng.uniform(2, 8), rng.uniform(0, 1), rng.uniform(0, 0.3)
    while at < length:
        along, about = Rotation.random(2, random_state=rng).apply([peak_mps2 * stroke_s**2 / 5.8, 0, 0])
        for way in (1, -1):
            speed, push = _least_jerk(stroke_s * rng.uniform(0.85, 1.2))
            add_at(forces, at, way * np.hstack([0 * speed, push * along, speed * about * turn_rad_per_m]))
            at += int(len(speed) * rng.uniform(0.7, 0.95))
            if way == 1:
                knock = rng.normal(0, jolt * peak_mps2 * 0.6, 7) * (0, 1, 1, 1, 0.15, 0.15, 0.15)
                add_at(forces, at - 4, np.hanning(9)[:, None] * knock)
        at += int(pause_s * rng.random() * RATE_HZ)
    return _unsteady(rng, forces + _wander(rng, length, 1, 1) * rng.uniform(0.2, 1.3))


def wandering(rng: np.random.Generator, length: int) -> np.ndarray:
    """A walk with turns, stairs and hesitations."""
    walk = forces_of(rng, "walk", length)
    swell = np.exp(0.25 * band(rng, length, RATE_HZ, 0.4, 1))[:, None]
    turns = _wander(rng, length, 0.3, 1) * (0, 0, 0, 0, 1, 1, 1) * rng.uniform(0, 0.4)
    return np.asarray(
        swell * (walk + walk.std(0) * rng.uniform(0.2, 0.7) * _wander(rng, length, 3, 1.7)) + turns
    )


def fidgeting(rng: np.random.Generator, length: int) -> np.ndarray:
    """Shifting one's weight, sitting down, taking a step or two: like a slow walk, without its rhythm."""
    angular = log_uniform(rng, 0.03, 0.3)
    swell = np.exp(rng.uniform(0.4, 1) * band(rng, length, RATE_HZ, 0.5, 1))[:, None].clip(0, 2.5)
    forces = _wander(rng, length, log_uniform(rng, 0.6, 4), 2) * swell * angular
    forces[:, :4] *= rng.uniform(0.8, 2.2)
    if rng.random() < 0.3:
        steps = forces_of(rng, "walk", int(rng.uniform(0.4, 0.9) * RATE_HZ)) * rng.uniform(0.2, 0.6)
        add_at(forces, int(rng.integers(length)), steps * np.hanning(len(steps))[:, None] ** 0.3)
    return np.asarray(forces)


def vigour(values: np.ndarray) -> np.ndarray:
    """For each of a sensor's samples, above 1 if the movement up to it is vigorous and not just a gesture.

    A gesture can be as fast as a punch, but its acceleration is smooth and comes with turning. One that
    goes on and on is a swing, and counts too.
    """

    def lately(vectors: np.ndarray, span_s: float) -> np.ndarray:
        span = round(span_s * RATE_HZ)
        return np.asarray(np.sqrt(np.convolve((vectors**2).sum(1), np.ones(span) / span)[: len(vectors)]))

    accel = smoothed(values[:, :3], 3)
    jerky, strong = (accel - smoothed(accel, width) for width in (RATE_HZ // 5, RATE_HZ * 7 // 10))
    sharp = lately(jerky, 0.7) / np.maximum(
        _SHARP_MPS2, _SHARP_MPS2_PER_RAD_PER_S * lately(values[:, 3:], 0.7)
    )
    lasting = minimum_filter1d(lately(strong, 0.7), 2 * RATE_HZ + 1, mode="constant", origin=RATE_HZ)
    return np.asarray(np.maximum(sharp, lasting / _SWING_MPS2))
