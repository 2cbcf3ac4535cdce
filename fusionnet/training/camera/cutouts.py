"""Flat cut-outs of people and things, bent to follow a body's pose."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from fusionnet.training.datasets import Photo
from sensors.simulator.body import HEAD, PELVIS
from sensors.simulator.figure import Sprite, muted_colour, window_around
from sensors.simulator.view import View

HEIGHT_PX = 160
_MESH = 12  # the bend is worked out on a mesh this coarse, and enlarged


def read_photo(photo: Photo) -> np.ndarray:
    return np.asarray(cv2.imread(str(photo.path), cv2.IMREAD_COLOR_RGB))


def overlap(box: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The area that one box shares with each of some others."""
    sides = np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2])
    return np.asarray(np.maximum(sides, 0).prod(1))


def with_alpha(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    alpha = cv2.GaussianBlur(mask, (3, 3), 0)[..., None]
    return np.concatenate([rgb * alpha, 255 * alpha], -1).astype(np.uint8)


def cut_thing(rng: np.random.Generator, picture: np.ndarray) -> np.ndarray:
    """A random shape from a picture of nobody, so that a pasted edge alone never means a person."""
    width = int(HEIGHT_PX * rng.uniform(0.25, 1.3))
    mask = np.zeros((HEIGHT_PX, width), np.float32)
    for _ in range(rng.integers(2, 6)):
        start, end = (rng.uniform(0.15, 0.85, (2, 2)) * (width, HEIGHT_PX)).astype(int).tolist()
        if rng.random() < 0.4:
            cv2.rectangle(mask, start, end, (1,), -1)
        else:
            cv2.line(mask, start, end, (1,), int(rng.uniform(0.08, 0.45) * width))
    return with_alpha(cv2.resize(picture, (width, HEIGHT_PX)), mask)


def cut_furniture(rng: np.random.Generator, picture: np.ndarray) -> np.ndarray:
    """A chair, a stool or a stand: it has legs and is upright, but is no person."""
    width = int(HEIGHT_PX * rng.uniform(0.25, 0.5))
    top = int(HEIGHT_PX * rng.uniform(0.1, 0.55))
    seat, stroke = int(top + (HEIGHT_PX - top) * rng.uniform(0.3, 0.6)), int(rng.integers(2, 7))
    mask = np.zeros((HEIGHT_PX, width), np.float32)
    for across in np.linspace(0.12, 0.88, rng.integers(2, 5)):
        foot = (int(width * (across + rng.normal(0, 0.04))), HEIGHT_PX - int(rng.integers(10)))
        cv2.line(mask, (int(width * across), seat), foot, (1,), stroke)
    cv2.rectangle(mask, (4, seat - int(rng.integers(3, 14))), (width - 4, seat + 3), (1,), -1)
    back = int(width * rng.choice([0.25, 0.7, 0.85]))
    cv2.rectangle(mask, (8, top), (back, seat), (1,), int(rng.choice([-1, -1, stroke])))
    plain = rng.uniform(0.4, 1)
    return with_alpha((1 - plain) * cv2.resize(picture, mask.shape[::-1]) + plain * muted_colour(rng), mask)


@dataclass(frozen=True)
class Cutout:
    """A flat picture that stands in the room facing the camera."""

    rgba: np.ndarray

    @cached_property
    def filled(self) -> float:
        """The share of a standing person's height that it reaches."""
        return 1 - int(self.rgba[..., 3].any(1).argmax()) / HEIGHT_PX

    def sprite(self, joints_m: np.ndarray, rest_m: np.ndarray, view: View) -> Sprite | None:
        """Stands where the joints `rest_m` are, and bends as far as `joints_m` differs from them."""
        rest, scales = view.project(rest_m)
        moved = view.project(joints_m)[0]
        crown, sole = rest[HEAD] - (0, 0.13 * scales[HEAD]), rest[[11, 14]].mean(0)
        tall_px = max(sole[1] - crown[1], 4.0)
        wide_px = 1.7 * scales[PELVIS] * self.rgba.shape[1] / HEIGHT_PX
        window = window_around(np.concatenate([rest, moved]), 0.5 * wide_px + 0.1 * tall_px, view)
        if window is None:
            return None
        rows, columns = window
        size = (columns.stop - columns.start, rows.stop - rows.start)
        centres = (np.arange(_MESH) + 0.5) / _MESH
        mesh = np.stack(np.meshgrid(columns.start + centres * size[0], rows.start + centres * size[1]), -1)
        pull = 1 / (((mesh[:, :, None] - moved) ** 2).sum(-1) + (0.08 * tall_px) ** 2) ** 2
        shift = cv2.resize(((pull / pull.sum(-1, keepdims=True)) @ (moved - rest)).astype(np.float32), size)
        y = (np.arange(rows.start, rows.stop)[:, None] - shift[..., 1] - crown[1]) / tall_px
        x = np.arange(columns.start, columns.stop) - shift[..., 0] - crown[0] - y * (sole[0] - crown[0])
        source = self.rgba
        if tall_px < HEIGHT_PX / 1.5:  # sampling alone would sparkle
            source = cv2.blur(source, (round(HEIGHT_PX / tall_px),) * 2)
        across = ((x / wide_px + 0.5) * source.shape[1]).astype(np.float32)
        return Sprite(cv2.remap(source, across, (y * HEIGHT_PX).astype(np.float32), cv2.INTER_LINEAR), window)
