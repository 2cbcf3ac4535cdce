"""The paper's augmentations, on the steps of one window."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch.nn import functional

from fusionnet.inference.sight import Map

_TURN_RAD = np.radians(15)
_SHIFT_HOPS = (5, 20)  # 50 to 200 ms
_PITCH = 0.03  # of the mel axis, which is about two semitones in its middle


@dataclass(frozen=True)
class Steps:
    branch: np.ndarray  # (steps, ...), as the branch takes them
    detail: np.ndarray  # for a camera, the last picture alone


def vary_camera(rng: np.random.Generator, steps: Steps, flip: bool) -> Steps:
    """Rotation, flip and brightness. The flow turns with the picture."""
    angle = rng.uniform(-_TURN_RAD, _TURN_RAD)
    matrix = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]], np.float32)
    matrix[:, 0] *= -1 if flip and rng.random() < 0.5 else 1

    def moved(planes: np.ndarray) -> np.ndarray:
        source = torch.from_numpy(planes.astype(np.float32)).flatten(0, -3)[None]
        grid = functional.affine_grid(
            torch.from_numpy(np.pad(matrix, ((0, 0), (0, 1))))[None], list(source.shape), False
        )
        return functional.grid_sample(source, grid, "bilinear", "border", False).reshape(planes.shape).numpy()

    maps, flow = moved(steps.branch), slice(Map.RIGHTWARD, Map.DOWNWARD + 1)
    maps[:, flow] = np.einsum("ij,tiyx->tjyx", matrix, maps[:, flow])
    picture = moved(steps.detail.transpose(2, 0, 1)).transpose(1, 2, 0) / 255
    lit = picture ** np.exp(rng.uniform(-0.3, 0.3)) * np.exp(rng.uniform(-0.6, 0.3))
    return Steps(maps, (255 * lit).clip(0, 255).astype(np.uint8))


def vary_sound(rng: np.random.Generator, steps: Steps) -> Steps:
    """Gaussian noise, a shift in time, and pitch. In a spectrogram, such noise has a gamma distribution."""
    hops, pitch = (
        int(rng.integers(*_SHIFT_HOPS, endpoint=True) * rng.integers(2)),
        rng.uniform(-_PITCH, _PITCH),
    )

    def moved(blocks: np.ndarray) -> np.ndarray:
        """(steps, hops, ..., bins)."""
        rows, bins = blocks.reshape(-1, *blocks.shape[2:]), blocks.shape[-1]
        rows = rows[(np.arange(len(rows)) - hops).clip(0)]
        return np.reshape(rows[..., (np.arange(bins) + round(pitch * bins)).clip(0, bins - 1)], blocks.shape)

    contrast, mel = moved(steps.branch.swapaxes(1, 2)).swapaxes(1, 2), moved(steps.detail)
    noise = mel.mean() * 10 ** rng.uniform(-6, -2.5) * rng.standard_gamma(4, mel.shape, np.float32) / 4
    hiss = rng.uniform(0, 0.08) * rng.standard_normal(contrast.shape, np.float32)
    return Steps(contrast + hiss, (mel + noise) * 10 ** rng.uniform(-0.4, 0.4))


def vary_motion(rng: np.random.Generator, steps: Steps, scaling: np.ndarray) -> Steps:
    """A stretch in time, and a turn of the axes."""
    rows, pace = steps.detail.reshape(-1, 6), np.exp(rng.uniform(-0.18, 0.18))
    places = np.arange(len(rows))
    rows = np.stack([np.interp(places[-1] - pace * places[::-1], places, axis) for axis in rows.T], 1)
    turn = Rotation.from_rotvec(rng.uniform(-1, 1, 3) * _TURN_RAD / np.sqrt(2)).as_matrix()
    turned = (rows.reshape(-1, 3) @ turn).reshape(steps.detail.shape).astype(np.float32)
    return Steps((turned - scaling[0]) / scaling[1], turned)
