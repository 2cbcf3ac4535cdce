"""Four ways to get a CNN for scenes: from nothing, as it comes, fine-tuned, and with augmentation."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from fusionnet.comparison.backbones import as_input, pretrained
from fusionnet.network.branches import conv
from fusionnet.teaching.deep.loop import BATCH, DEVICE, Case, fit, on_device, probabilities, report_epoch
from sensors.files.images import read_image
from sensors.preprocessing.camera import resized
from sensors.preprocessing.settings import CameraSettings

_SMALL_PX, _SMALL_WIDTHS = 64, (3, 32, 64, 96, 128)


def _small(count: int) -> Any:
    layers = (conv(inputs, outputs, stride=2) for inputs, outputs in pairwise(_SMALL_WIDTHS))
    model: Any = nn.Sequential(
        *layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(0.3), nn.Linear(_SMALL_WIDTHS[-1], count)
    )
    model.pretrained_cfg = {
        "mean": CameraSettings.mean,
        "std": CameraSettings.deviation,
        "input_size": (3, _SMALL_PX, _SMALL_PX),
    }
    return model


def _varied(rng: np.random.Generator, picture: np.ndarray) -> np.ndarray:
    """Rotation, zoom, flip and brightness."""
    height, width = picture.shape[:2]
    matrix = cv2.getRotationMatrix2D(
        (width * rng.uniform(0.3, 0.7), height * rng.uniform(0.3, 0.7)),
        rng.uniform(-15, 15),
        rng.uniform(1, 1.3),
    )
    moved = cv2.warpAffine(picture, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)
    return cv2.convertScaleAbs(moved[:, :: rng.choice([-1, 1])], alpha=rng.uniform(0.75, 1.25))


def run_regime(
    regime: str,
    network: str,
    cases: Sequence[Case[Path]],
    count: int,
    test: Sequence[Path],
    epochs: int,
    seed: int,
) -> np.ndarray:
    """The probabilities of the test images."""
    torch.manual_seed(seed)
    model = (
        _small(count)
        if regime == "scratch"
        else pretrained(network, **{} if regime == "as-is" else {"num_classes": count})
    )
    model, (_, height_px, width_px) = model.to(DEVICE), model.pretrained_cfg["input_size"]

    def forward(paths: Sequence[Path], rng: np.random.Generator | None) -> tuple[Tensor, Tensor]:
        pictures = [resized(read_image(path), width_px, height_px) for path in paths]
        pictures = [_varied(rng, one) for one in pictures] if rng and regime == "augmented" else pictures
        return model(as_input(np.array(pictures), model))[None], on_device(np.ones((1, len(paths))))

    if regime == "as-is":
        # No weight changes: each of its own classes stands for the scenes that it is said of.
        votes = np.full((model.num_classes, count), 1e-6)
        for first in range(0, len(cases), BATCH):
            batch = cases[first : first + BATCH]
            said = probabilities(model, forward, [one.inputs for one in batch]).argmax(1)
            np.add.at(votes, (said, np.array([one.truth for one in batch])), 1)
        return np.asarray(probabilities(model, forward, test) @ (votes / votes.sum(1, keepdims=True)))
    fresh = set(model.parameters() if regime == "scratch" else model.get_classifier().parameters())
    for weight in fresh if regime != "scratch" else ():
        nn.init.zeros_(weight)
    groups = [
        {"params": [one for one in model.parameters() if (one in fresh) == side], "lr": rate}
        for side, rate in ((True, 2e-3), (False, 1e-4))
    ]
    fit(model, torch.optim.AdamW(groups), forward, cases, epochs, seed, report_epoch)
    return probabilities(model, forward, test)
