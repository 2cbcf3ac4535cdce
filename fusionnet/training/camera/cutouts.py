"""Real people cut out of photos, and bent to follow a body's pose."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from fusionnet.training.datasets import Photo
from sensors.simulator.body import HEAD, PELVIS
from sensors.simulator.figure import Sprite, window_around
from sensors.simulator.view import View

HEIGHT_PX = 160
_MESH = 12  # the bend is worked out on a mesh this coarse, and enlarged


def read_photo(photo: Photo) -> np.ndarray:
    return np.asarray(cv2.imread(str(photo.path), cv2.IMREAD_COLOR_RGB))


def overlap(box: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The area that one box shares with each of some others."""
    sides = np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2])
    return np.asarray(np.maximum(sides, 0).prod(1))


def cut_people(photo: Photo) -> Iterator[np.ndarray]:
    """Premultiplied RGBA of each large, upright person who stands clear of the others."""
    picture = read_photo(photo)
    boxes = photo.boxes * np.tile(picture.shape[1::-1], 2)
    for box in boxes:
        width, height = box[2:] - box[:2]
        alone = overlap(box, boxes).sum() < 1.3 * width * height
        if alone and height >= 64 and 1.5 < height / width < 5:
            rgba = _grab(picture, box)
            if rgba is not None:
                yield rgba


def _grab(picture: np.ndarray, box: np.ndarray) -> np.ndarray | None:
    pad = 14
    zoom = HEIGHT_PX / (box[3] - box[1])
    width = round((box[2] - box[0]) * zoom)
    matrix = np.array([[zoom, 0, pad - box[0] * zoom], [0, zoom, pad - box[1] * zoom]])
    size = (width + 2 * pad, HEIGHT_PX + 2 * pad)
    crop = cv2.warpAffine(picture, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    inside = np.s_[pad:-pad, pad:-pad]
    guess = np.full(crop.shape[:2], cv2.GC_BGD, np.uint8)
    guess[inside] = cv2.GC_PR_BGD
    middle = (size[0] // 2, size[1] // 2)
    cv2.ellipse(guess, middle, (int(0.42 * width), HEIGHT_PX // 2), 0, 0, 360, (cv2.GC_PR_FGD,), -1)
    cv2.ellipse(guess, (middle[0], middle[1] - 20), (width // 12, 28), 0, 0, 360, (cv2.GC_FGD,), -1)
    cv2.line(guess, (middle[0], pad + 14), middle, (cv2.GC_FGD,), 3)
    cv2.setRNGSeed(0)
    cv2.grabCut(crop, guess, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 2, cv2.GC_INIT_WITH_MASK)
    mask = (guess[inside] & 1).astype(np.float32)  # both kinds of foreground are odd
    # A cut that lost the head or the legs, or kept the whole box, no longer looks like a person.
    if not (0.3 < mask.mean() < 0.78 and mask.any(1).mean() > 0.85):
        return None
    return with_alpha(crop[inside], mask)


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


@dataclass(frozen=True)
class Cutout:
    """A flat picture that stands in the room facing the camera."""

    rgba: np.ndarray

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
