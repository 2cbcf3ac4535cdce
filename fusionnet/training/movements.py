"""Labelled motion for the IMU branch: the simulator's, through cheap sensors mounted any way up."""

import numpy as np
from scipy.spatial.transform import Rotation

from fusionnet.training.labels import only, with_grace
from sensors.preprocessing.blocks import Blocks
from sensors.preprocessing.imu import CHANNELS, ImuChain, Series
from sensors.preprocessing.settings import Preprocessing
from sensors.samples import SECOND_NS
from sensors.simulator.motion import RATE_HZ, simulate_motion
from sensors.simulator.noise import band, log_uniform
from sensors.simulator.script import ACTIVITIES

DURATION_S = 16
_SPARE = 1.3  # what stretching and the chain's own delay may use up


def record_motion(rng: np.random.Generator) -> tuple[Series, np.ndarray]:
    """Raw samples, and the state at each."""
    spans_s = rng.uniform(2, 12, 11).round(2)
    spans_s = spans_s[: np.searchsorted(spans_s.cumsum(), DURATION_S * _SPARE) + 1]
    states = rng.integers(len(ACTIVITIES), size=len(spans_s))  # the activities are in the states' order
    values = simulate_motion(
        rng, [(ACTIVITIES[state], span_s) for state, span_s in zip(states, spans_s, strict=True)]
    )
    states = np.repeat(states, (spans_s * RATE_HZ).round().astype(int))

    # The paper's axis rotation and time stretch.
    values = (values.reshape(-1, 3) @ Rotation.random(random_state=rng).as_matrix()).reshape(-1, CHANNELS)
    times_ns = np.arange(len(values)) * (rng.uniform(0.85, 1.15) * SECOND_NS / RATE_HZ)
    kept = np.arange(len(values)) % rng.choice([1, 1, 1, 2, 2, 4, 5, 10]) == 0
    kept &= rng.random(len(values)) >= rng.choice([0, 0, 0.05])
    return Series(times_ns.astype(np.int64), _through_sensor(rng, values))[kept], states[kept]


def compose_motion(
    rng: np.random.Generator, scaling: np.ndarray, settings: Preprocessing
) -> tuple[np.ndarray, np.ndarray]:
    """Each step's samples, and the states that fit it."""
    steps = DURATION_S * settings.steps_per_s
    raw, states = record_motion(rng)
    clean = ImuChain(settings.imu, scaling).push(raw)
    blocks, ends = Blocks(settings.imu_samples_per_step, CHANNELS).push(clean.values)
    states = states[np.searchsorted(raw.times_ns, clean.times_ns[list(ends[:steps])])]
    return blocks[:steps], with_grace(only(states), 8, 10)


def _through_sensor(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    """Noise, bias, a shaking floor, glitches and a limited range; and sometimes no gyroscope or gravity."""
    length = len(values)
    if rng.random() < 0.08:
        values[:, :3] -= np.array(
            [np.convolve(axis, np.ones(50) / 50)[:length] for axis in values[:, :3].T]
        ).T
        values[:50, :3] = 0
    noise = np.repeat([log_uniform(rng, 0.003, 0.08), log_uniform(rng, 0.0005, 0.01)], 3)
    bias = rng.normal(0, np.repeat([0.3, log_uniform(rng, 0.002, 0.1)], 3))
    values = values * rng.normal(1, 0.02, CHANNELS) + bias + rng.normal(0, noise, values.shape)
    if rng.random() < 0.2:
        values[:, :3] += band(rng, length, RATE_HZ, rng.uniform(12, 45), 0.3)[:, None] * rng.normal(
            0, 0.08, 3
        )
    glitches = rng.random(values.shape) < rng.choice([0, 0, 0.0005])
    values[glitches] += rng.normal(0, 10, glitches.sum())
    limit = np.repeat([rng.choice([20, 40, 80, 160]), rng.choice([4.4, 8.7, 35]) * (rng.random() > 0.08)], 3)
    return np.asarray(values.clip(-limit, limit))
