"""Cheap variations on stored maps, which multiply what the dear CNN has already seen."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fusionnet.inference.sight import CELLS_PER_PATCH, Map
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
    if rng.random() < 0.25:
        allowed = _freeze(rng, maps, allowed)
    if rng.random() < 0.5:
        maps = maps.flip(-1)
        maps[:, Map.RIGHTWARD] *= -1
        side = maps.shape[-1] // CELLS_PER_PATCH
        allowed = allowed[:, np.r_[0, 1 + np.arange(side**2).reshape(side, side)[:, ::-1].ravel()]]
    right, down = rng.integers(0, 2, 2).tolist()  # to the other phase of the pooling
    maps = functional.pad(maps, (right, -right, down, -down), "replicate")
    # Real people are found less surely than pasted ones, and stand out less.
    sureness = float(np.exp(rng.uniform(-1.0, 0.5)))
    for plane in (Map.PERSON, Map.PERSON_IN_ROOM):
        maps[:, plane] = sureness * maps[:, plane] / (1 + (sureness - 1) * maps[:, plane])
    maps[:, Map.NOVELTY] *= rng.uniform(0.6, 1.2)
    maps[:, Map.CHANGE : Map.STIR + 1] *= rng.uniform(0.7, 1.3)
    maps[:, Map.RIGHTWARD : Map.SPEED + 1] *= rng.uniform(0.85, 1.2)
    maps[:, Map.FLICKER] *= float(np.exp(rng.uniform(-0.5, 0.5)))
    return maps, allowed


def _freeze(rng: np.random.Generator, maps: Tensor, allowed: np.ndarray) -> np.ndarray:
    """Stops all motion from an early Engaged moment on: a visitor as still as a statue is still there."""
    newcomer = maps[:, Map.PERSON] * maps[:, Map.NOVELTY] * (1 - maps[:, Map.PERSON_IN_ROOM])
    engaged = allowed[:, 0, State.Engaged] & (allowed[:, 0].sum(1) == 1)
    moments = np.flatnonzero(engaged & (newcomer.sum((1, 2)) > 1).numpy())[:20]
    if not len(moments):
        return allowed
    at = int(rng.choice(moments))
    # What a still picture keeps is its noise, which is what most of its cells show.
    noise = maps[at:, Map.SPEED :].flatten(2).median(2).values[..., None, None] * float(rng.random() < 0.7)
    unrest = torch.minimum(maps[at:, Map.SPEED :], 1.3 * noise)
    maps[at:] = maps[at].clone()
    maps[at:, Map.STIR :] *= float(rng.choice([0, 0, 0.05]))
    maps[at:, Map.SPEED :] += unrest
    frozen = allowed[at].copy()
    frozen[frozen[:, State.Exploratory :].any(1), State.Engaged] = True  # anyone who was walking stops too
    return np.concatenate([allowed[:at], np.repeat(frozen[None], len(allowed) - at, 0)])
