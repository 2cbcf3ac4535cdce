"""Cheap variations on stored maps, which multiply what the dear CNN has already seen."""

import numpy as np
import torch
from torch import Tensor

from fusionnet.inference.sight import Map
from fusionnet.states import State
from fusionnet.training.labels import livelier
from fusionnet.training.recurrent import as_stored
from fusionnet.training.sequences import Sequences


def vary_maps(rng: np.random.Generator, sequences: Sequences, index: int) -> tuple[Tensor, np.ndarray]:
    maps, allowed = _vary_one(rng, sequences, index)
    if rng.random() < 0.12:  # two rooms in one picture: each cell from whichever has more of a visitor there
        other, other_allowed = _vary_one(rng, sequences, int(rng.integers(len(sequences))))
        first, second = (m[:, Map.PERSON, None] * (m[:, Map.NOVELTY, None] + 0.05) for m in (maps, other))
        return torch.where(first > second, maps, other), livelier(allowed, other_allowed)
    return maps, allowed


def _vary_one(rng: np.random.Generator, sequences: Sequences, index: int) -> tuple[Tensor, np.ndarray]:
    maps, allowed = as_stored(rng, sequences, index)
    if rng.random() < 0.3:
        allowed = _freeze(rng, maps, allowed)
    elif rng.random() < 0.35:
        allowed = _pace(rng, maps, allowed)
    if rng.random() < 0.5:
        maps = maps.flip(-1)
        maps[:, Map.RIGHTWARD] *= -1
    maps = maps.roll(rng.integers(0, 2, 2).tolist(), (-2, -1))  # to the other phase of the pooling
    # Real people are found less surely than pasted ones, and stand out less.
    sureness = float(np.exp(rng.uniform(-1.2, 0.5)))
    for plane in (Map.PERSON, Map.PERSON_IN_ROOM):
        maps[:, plane] = sureness * maps[:, plane] / (1 + (sureness - 1) * maps[:, plane])
    maps[:, Map.NOVELTY] *= rng.uniform(0.6, 1.2)
    maps[:, Map.RIGHTWARD : Map.SPEED + 1] *= rng.uniform(0.85, 1.2)
    maps[:, Map.FLICKER] *= float(np.exp(rng.uniform(-0.5, 0.5)))
    return maps, allowed


def _freeze(rng: np.random.Generator, maps: Tensor, allowed: np.ndarray) -> np.ndarray:
    """Stops all motion from an early Engaged moment on: a visitor as still as a statue is still there."""
    newcomer = maps[:, Map.PERSON] * maps[:, Map.NOVELTY] * (1 - maps[:, Map.PERSON_IN_ROOM])
    engaged = allowed[:, State.Engaged] & (allowed.sum(1) == 1)
    moments = np.flatnonzero(engaged & (newcomer.sum((1, 2)) > 2).numpy())[:20]
    if not len(moments):
        return allowed
    at = int(rng.choice(moments))
    maps[at:] = maps[at].clone()
    maps[at:, Map.RIGHTWARD :] *= float(rng.choice([0, 0, 0.05]))
    return np.concatenate([allowed[:at], np.repeat(allowed[at : at + 1], len(allowed) - at, 0)])


def _pace(rng: np.random.Generator, maps: Tensor, allowed: np.ndarray) -> np.ndarray:
    """Plays a short stretch of walking to and fro: however sharply a walker turns, it is no dance."""
    length = int(rng.integers(10, 26))
    walking = allowed[:, State.Exploratory] & ~allowed[:, State.Engaged :].any(1)
    whole = np.lib.stride_tricks.sliding_window_view(walking, length).all(1)
    starts = np.flatnonzero(whole & ~allowed[length - 1 :, State.Idle])[:30]
    if not len(starts):
        return allowed
    start = int(rng.choice(starts))
    phase = np.arange(len(maps) - start) % (2 * length - 2)
    backwards = phase >= length
    order = start + np.where(backwards, 2 * length - 2 - phase, phase)
    maps[start:] = maps[torch.from_numpy(order)]
    maps[start:, Map.RIGHTWARD : Map.DOWNWARD + 1] *= torch.from_numpy(1 - 2 * backwards)[:, None, None, None]
    maps[start:, Map.RIGHTWARD : Map.SPEED + 1] *= float(rng.uniform(1, 1.4))
    return np.concatenate([allowed[:start], allowed[order]])
