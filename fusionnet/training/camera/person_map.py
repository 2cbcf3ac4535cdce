"""Fine-tunes the camera's CNN on pairs of pictures."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fusionnet.inference.room import CHANGED_DISTANCE
from fusionnet.network.cnn import STRIDE_PX, CameraCnn
from fusionnet.training.camera.pairs import UNKNOWN, compose_pair, compose_single
from fusionnet.training.camera.props import Props
from fusionnet.training.optimise import optimise
from sensors.preprocessing.camera import normalised
from sensors.preprocessing.settings import CameraSettings

PAIRS, SINGLES = 6, 12  # in a batch
_SHARPNESS = 16

Batch = tuple[Tensor, Tensor, Tensor]


def train_cnn(
    cnn: CameraCnn, training: Props, validation: Props, settings: CameraSettings, steps: int, work: Path
) -> None:
    held_out = [
        _batch(np.random.default_rng([1, index]), validation, settings) for index in range(min(steps, 12))
    ]
    cnn.to(memory_format=torch.channels_last)
    # The early layers are general, and the dearest to train.
    cnn.to_stride_8.requires_grad_(False).eval()

    def loss_at(step: int) -> Tensor:
        pictures, person, changed = _batch(np.random.default_rng([0, step]), training, settings)
        person_logits, change_logits = _logits(cnn, pictures)
        return _loss(person_logits, person) + 0.6 * _loss(change_logits, changed)

    def validate() -> str:
        person, change = zip(*(_logits(cnn, batch[0]) for batch in held_out), strict=True)
        _, people, changes = (torch.cat(column) for column in zip(*held_out, strict=True))
        return f"person {_scores(torch.cat(person), people)}; change {_scores(torch.cat(change), changes)}"

    heads = nn.ModuleList([cnn.from_32, cnn.from_16, cnn.from_8, cnn.person, cnn.appearance])
    rates = {cnn.to_stride_16: 4e-4, cnn.to_stride_32: 4e-4, heads: 4e-3}
    optimise(cnn, loss_at, rates, steps, work / "cnn", validate)


def _batch(rng: np.random.Generator, props: Props, settings: CameraSettings) -> Batch:
    size, grid = settings.size_px, settings.size_px // STRIDE_PX
    with ThreadPoolExecutor(2) as pool:
        paired = pool.map(lambda own: compose_pair(own, props, size, grid), rng.spawn(PAIRS))
        singles = list(pool.map(lambda own: compose_single(own, props, size, grid), rng.spawn(SINGLES)))
    pairs = list(paired)
    shots = [*(shot for pair in pairs for shot in zip(pair.pictures, pair.person, strict=True)), *singles]
    pictures = np.array([normalised(picture, settings) for picture, _ in shots])
    return (
        torch.from_numpy(pictures).contiguous(memory_format=torch.channels_last),
        torch.from_numpy(np.array([person for _, person in shots])),
        torch.from_numpy(np.array([pair.changed for pair in pairs])),
    )


def _logits(cnn: CameraCnn, pictures: Tensor) -> tuple[Tensor, Tensor]:
    person, look, _ = cnn(pictures)
    distance = 1 - (look[0 : 2 * PAIRS : 2] * look[1 : 2 * PAIRS : 2]).sum(1)
    return person, _SHARPNESS * (distance - CHANGED_DISTANCE)


def _loss(logits: Tensor, target: Tensor) -> Tensor:
    """Cross-entropy in which a picture's few positive cells count for more, so that distant people matter."""
    positives = (target == 1).sum((1, 2), keepdim=True).clamp(min=1)
    weight = torch.where(target == 1, (150 / positives).sqrt().clamp(1, 4), 1.0) * (target != UNKNOWN)
    return functional.binary_cross_entropy_with_logits(logits, target.clamp(min=0), weight) * 4


def _scores(logits: Tensor, target: Tensor) -> str:
    found, false = (logits[target == 1] > 0).float().mean(), (logits[target == 0] > 0).float().mean()
    return f"found {found:.1%}, false {false:.2%}"
