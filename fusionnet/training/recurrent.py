"""Trains a branch on its own sensor's states, and then the fusion layers on any mix of sensors."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fusionnet.evaluation.spans import calibration_error
from fusionnet.network.branches import Branch
from fusionnet.network.fusion import DeepFusionNet, Fusion
from fusionnet.states import State
from fusionnet.training.labels import IDLE, only
from fusionnet.training.optimise import optimise
from fusionnet.training.sequences import Sequences
from sensors.samples import KINDS, Kind

log = logging.getLogger(__name__)

BATCH = 12
_WAKING_STEPS = 25  # how long a branch may take to let go of a memory from another sequence
_DROP_MODALITY = 0.35

Augment = Callable[[np.random.Generator, Sequences, int], tuple[Tensor, np.ndarray]]


def as_stored(_: np.random.Generator, sequences: Sequences, index: int) -> tuple[Tensor, np.ndarray]:
    return torch.from_numpy(sequences.steps[index]).float(), sequences.allowed[index]


def train_branch(
    branch: Branch, training: Sequences, validation: Sequences, augment: Augment, steps: int, checkpoint: Path
) -> None:
    memory = torch.zeros(BATCH, branch.memory_size)

    def loss_at(step: int) -> Tensor:
        nonlocal memory
        rng = np.random.default_rng(step)
        inputs, labels = zip(
            *(augment(rng, training, index) for index in rng.integers(len(training), size=BATCH)), strict=True
        )
        allowed = torch.from_numpy(np.array(labels))
        # Some sequences inherit a memory, as in a run of months, so that no old state can stick.
        inherits = torch.from_numpy(rng.random(BATCH) < 0.4)
        allowed[inherits, :_WAKING_STEPS] = True
        _, logits, memory = branch(torch.stack(inputs), memory.detach() * inherits[:, None])
        flicker: Tensor = logits[:, :, 0].softmax(-1).diff(dim=1).square().sum(-1).mean()
        # Most patches are empty, and would drown the few that hold someone.
        weight = torch.where(allowed[..., State.Idle], 0.05, 0.5)
        weight[:, :, 0] = 1
        # Real rooms stand empty far more often than composed ones.
        weight *= torch.where(allowed[:, :, :1, State.Exploratory :].any(-1), 1, 2)
        return (weight * _losses(logits, allowed)).sum(2).mean() + 0.3 * flicker

    def validate() -> str:
        return _scores(_run(branch, validation)[1].flatten(0, 1), _wholes(validation))

    optimise(branch, loss_at, {branch: 3e-3}, steps, checkpoint, validate)


def train_fusion(
    network: DeepFusionNet,
    training: Mapping[Kind, Sequences],
    validation: Mapping[Kind, Sequences],
    steps: int,
    checkpoint: Path,
) -> None:
    """Moments from the three sensors are paired at random, so every agreement and disagreement occurs.

    The target is what the branches' own odds imply, and not the labels. Taught on labels, these layers
    second-guess a branch by quirks of the composed data, and overrule it wrongly in real rooms.
    """
    moments, held_out = (
        [_moments(network.branches[kind], sets[kind]) for kind in KINDS] for sets in (training, validation)
    )

    def loss_at(step: int) -> Tensor:
        inputs, odds, _ = _mix(np.random.default_rng([0, step]), moments, 1024)
        return functional.cross_entropy(network.fusion(*inputs), torch.from_numpy(odds).float())

    inputs, _, allowed = _mix(np.random.default_rng([1, 0]), held_out, 20_000)
    optimise(
        network.fusion,
        loss_at,
        {network.fusion: 3e-3},
        steps,
        checkpoint,
        lambda: _scores(network.fusion(*inputs), allowed),
    )
    _calibrate(network.fusion, inputs, allowed)


@torch.no_grad()
def _calibrate(fusion: Fusion, inputs: tuple[Tensor, ...], allowed: np.ndarray) -> None:
    """Folds into the last layer the temperature that best fits held-out moments with one right state."""
    sure = allowed.sum(1) == 1
    logits, truth = fusion(*inputs)[sure], allowed[sure].argmax(1)
    right = (logits.argmax(1).numpy() == truth).tolist()
    best = min(
        np.geomspace(0.5, 3, 40),
        key=lambda t: calibration_error((logits / t).softmax(1).amax(1).tolist(), right),
    )
    log.info("calibrated with a temperature of %.2f", best)
    for parameter in fusion.layers[-1].parameters():
        parameter.div_(best)


def fused_odds(odds: np.ndarray, present: np.ndarray, sound_alone: np.ndarray) -> np.ndarray:
    """The livelier evidence wins, except that sound cannot leave Idle while a camera sees nobody.

    Takes (n, kinds, states), (n, kinds) and (n, 1), and returns (n, states).
    """
    camera, mic, imu = np.where(present[..., None], odds, IDLE).cumsum(-1, dtype=float).transpose(1, 0, 2)
    silent = camera * imu  # the odds of each state or a calmer one
    vetoed = silent[:, :1] * (present[:, :1] & ~sound_alone)
    return np.asarray(np.diff(vetoed + (silent - vetoed) * mic, prepend=0))


@dataclass(frozen=True)
class _Moments:
    """One branch's steps, in any order."""

    embeddings: Tensor
    odds: np.ndarray
    allowed: np.ndarray


def _moments(branch: Branch, sequences: Sequences) -> _Moments:
    embeddings, logits = (part.flatten(0, 1) for part in _run(branch, sequences))
    return _Moments(embeddings, logits.softmax(-1).numpy(), _wholes(sequences))


def _mix(
    rng: np.random.Generator, moments: list[_Moments], count: int
) -> tuple[tuple[Tensor, ...], np.ndarray, np.ndarray]:
    """The fusion's inputs, the odds that the branches imply, and the states that fit."""
    picks = []
    for own in moments:
        # Idle moments get a second chance, since lively ones would otherwise hide the other sensors.
        rows, spare = rng.integers(len(own.allowed), size=(2, count))
        picks.append((own, np.where(own.allowed[spare, State.Idle], spare, rows)))
    present = rng.random((count, len(KINDS))) > _DROP_MODALITY
    sound_alone = rng.random((count, 1)) < 0.25
    embeddings = torch.stack([own.embeddings[rows] for own, rows in picks], 1)
    odds = np.stack([own.odds[rows] for own, rows in picks], 1)
    allowed = np.stack([own.allowed[rows] for own, rows in picks], 1)
    return (
        (embeddings, torch.from_numpy(present).float(), torch.from_numpy(sound_alone).float()),
        fused_odds(odds, present, sound_alone),
        fused_odds(allowed / allowed.sum(-1, keepdims=True), present, sound_alone) > 1e-6,
    )


def _wholes(sequences: Sequences) -> np.ndarray:
    return sequences.allowed[:, :, 0].reshape(-1, len(State))


@torch.no_grad()
def _run(branch: Branch, sequences: Sequences) -> tuple[Tensor, Tensor]:
    """Embeddings and the logits of the whole, for every step."""
    embeddings, logits = [], []
    for batch in torch.from_numpy(sequences.steps).split(BATCH):
        embedded, parts, _ = branch(batch.float(), torch.zeros(len(batch), branch.memory_size))
        embeddings.append(embedded)
        logits.append(parts[:, :, 0].clone())
    return torch.cat(embeddings), torch.cat(logits)


def _losses(logits: Tensor, allowed: Tensor) -> Tensor:
    """Cross-entropy of each set of right states, slightly smoothed so that the network is never certain."""
    log_odds = logits.log_softmax(-1)
    return -log_odds.masked_fill(~allowed, -torch.inf).logsumexp(-1) - 0.003 * log_odds.mean(-1)


def _scores(logits: Tensor, allowed: np.ndarray) -> str:
    right = allowed[np.arange(len(allowed)), logits.argmax(-1).numpy()]
    recalls = [(state, right[(allowed == only(np.array(state))).all(1)]) for state in State]
    return f"right {right.mean():.1%}; " + ", ".join(
        f"{state.name} {hits.mean():.1%}" for state, hits in recalls if len(hits)
    )
