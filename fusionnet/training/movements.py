"""Labelled motion for the IMU branch: the simulator's, through cheap sensors mounted any way up."""

import numpy as np
from scipy.spatial.transform import Rotation

from fusionnet.states import State
from fusionnet.training.gestures import fidgeting, gesturing, punching, vigour, wandering
from fusionnet.training.labels import IDLE, only, with_grace
from sensors.preprocessing.blocks import Blocks
from sensors.preprocessing.imu import CHANNELS, ImuChain, Series
from sensors.preprocessing.settings import Preprocessing
from sensors.samples import SECOND_NS
from sensors.simulator.motion import RATE_HZ, forces_of, sensed
from sensors.simulator.noise import band, log_uniform
from sensors.simulator.script import ACTIVITIES

DURATION_S = 16
_GESTURE_S = 3
_SPARE = 1.3  # what stretching and the chain's own delay may use up


def record_motion(rng: np.random.Generator) -> tuple[Series, np.ndarray]:
    """Raw samples, and the states that fit each."""
    pieces: list[np.ndarray] = []
    labels: list[np.ndarray] = []
    while sum(map(len, pieces)) < DURATION_S * _SPARE * RATE_HZ:
        state = State(rng.choice(len(State), p=[0.22, 0.18, 0.4, 0.2]))
        forces, fitting = _movement(
            rng, state, round(log_uniform(rng, 1 if state == State.Active else 2.5, 12) * RATE_HZ)
        )
        pieces.append(forces)
        labels.append(fitting)
    values, states = sensed(pieces), np.concatenate(labels)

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
    lively = np.convolve(states[:, State.Active] & ~states[:, State.Engaged], np.ones(6))[: len(states)] > 0
    states[lively] = only(np.array(State.Active))  # so that a short burst outlasts the steadying
    allowed = with_grace(states, 4, 5)
    # Handling has its lulls, so there is no hurry to call it rest.
    allowed[:, State.Engaged] |= with_grace(states, 0, 15)[:, State.Engaged] & states[:, State.Idle]
    # A walk is known only by its rhythm. Until that shows, waiting is better than a wrong guess.
    allowed[:, State.Idle] |= with_grace(np.concatenate([[IDLE], states]), 10, 0)[1:, State.Idle] & ~lively
    return blocks[:steps], allowed[:, None]


def _movement(rng: np.random.Generator, state: State, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Forces as the simulator lays them out, and the states that fit each."""
    fitting, choice = only(np.full(length, state)), rng.random()
    if state == State.Idle and choice < 0.3:  # worn by someone who sits or stands, and now and then shifts
        fitting[:, State.Engaged] = True
        sway = forces_of(rng, "stay", length)
        shifts = np.exp(rng.uniform(0.5, 1.5) * band(rng, length, RATE_HZ, 0.4, 1))[:, None].clip(0, 15)
        return sway / sway[:, 4:].std() * log_uniform(rng, 0.004, 0.02) * shifts, fitting
    if state == State.Exploratory and choice < 0.6:
        return wandering(rng, length), fitting
    if state == State.Engaged and choice < 0.2:
        return fidgeting(rng, length), fitting
    if state >= State.Engaged and choice > 0.45:
        forces = _arm_movement(rng, state, length)
        measured = vigour(sensed([forces]))
        fitting[:, State.Engaged], fitting[:, State.Active] = measured < 1, measured > 0.92
        return forces, fitting
    forces = forces_of(rng, ACTIVITIES[state], length)  # the activities are in the states' order
    if state == State.Active:
        fitting[: _GESTURE_S * RATE_HZ, State.Engaged] = vigour(sensed([forces]))[: _GESTURE_S * RATE_HZ] < 1
    return forces, fitting


def _arm_movement(rng: np.random.Generator, state: State, length: int) -> np.ndarray:
    """Most are brought near the line between the states, so that only vigour, and not style, can tell."""
    forces = (gesturing if state == State.Engaged else punching)(rng, length)
    if rng.random() < 0.3:
        return forces
    if rng.random() < 0.5:
        forces += rng.uniform(0.2, 0.8) * (punching if state == State.Engaged else gesturing)(rng, length)
    if rng.random() < 0.5:  # a few strokes at a time
        forces *= np.clip(3 * band(rng, length, RATE_HZ, 0.4, 0.7), 0.05, 1)[:, None]
    forces[:, 4:] *= log_uniform(rng, 0.5, 1.5)
    forces[:, :4] *= min(log_uniform(rng, 0.7, 1.5) / np.percentile(vigour(sensed([forces])), 85), 3)
    return forces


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
