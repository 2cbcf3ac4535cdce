"""Draws a body as a clothed figure."""

from dataclasses import dataclass

import cv2
import numpy as np

from sensors.simulator.body import ARMS, HEAD, LEGS, NECK, PELVIS
from sensors.simulator.view import View

SKINS = np.array(((240, 200, 175), (215, 165, 130), (170, 120, 85), (110, 72, 50), (75, 50, 38)))
HAIRS = np.array(((25, 20, 18), (60, 40, 25), (120, 85, 45), (200, 175, 120), (165, 165, 165)))
_FRACTION_BITS = 4  # OpenCV takes sub-pixel coordinates as fixed-point numbers


@dataclass(frozen=True)
class Sprite:
    """Premultiplied RGBA pixels, and the part of the picture that they cover."""

    rgba: np.ndarray
    window: tuple[slice, slice]

    def paste(self, picture: np.ndarray) -> None:
        clear = 1 - self.rgba[..., 3:] * np.float32(1 / 255)
        picture[self.window] = np.minimum(picture[self.window] * clear + self.rgba[..., :3], 255)


def window_around(points_px: np.ndarray, margin_px: float, view: View) -> tuple[slice, slice] | None:
    """The rows and columns of the picture near some points, or None when they are out of view."""
    left, top = np.maximum(points_px.min(0) - margin_px, 0).astype(int)
    right, bottom = np.minimum(points_px.max(0) + margin_px, (view.width_px, view.height_px)).astype(int)
    return (slice(top, bottom), slice(left, right)) if right - left > 1 and bottom - top > 1 else None


def muted_colour(rng: np.random.Generator) -> np.ndarray:
    """An RGB colour like those of clothes and furniture: mostly near grey, sometimes bright."""
    return np.clip(rng.uniform(15, 220) + rng.normal(0, rng.choice([6, 25, 60]), 3), 5, 245)


class Figure:
    """One person's clothes and colouring, drawn at random."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._skin, self._hair = rng.choice(SKINS), rng.choice(HAIRS)
        self._top, self._trousers = muted_colour(rng), muted_colour(rng) * 0.6
        self._shoes = muted_colour(rng) * 0.5
        self._forearm = self._top if rng.random() < 0.6 else self._skin
        self._girth = rng.uniform(0.9, 1.4)

    def sprite(self, joints_m: np.ndarray, view: View) -> Sprite | None:
        points, scales = view.project(joints_m)
        window = window_around(points, 0.25 * scales.max(), view)
        if window is None:
            return None
        rows, columns = window
        rgba = np.zeros((rows.stop - rows.start, columns.stop - columns.start, 4), np.uint8)
        points -= (columns.start, rows.start)
        for start, end, width_m, colour in self._strokes(points, scales):
            width_px = width_m * scales[PELVIS]
            _stroke(rgba, start, end, width_px, colour * 0.75)
            _stroke(rgba, start - 0.1 * width_px, end - 0.1 * width_px, 0.6 * width_px, colour)
        return Sprite(rgba, window)

    def _strokes(
        self, p: np.ndarray, scales: np.ndarray
    ) -> list[tuple[np.ndarray, np.ndarray, float, np.ndarray]]:
        """Start, end, width in metres and colour of each stroke, from the farthest to the nearest."""
        girth, neck = self._girth, p[HEAD] - p[NECK]
        legs, trunk, arms = [], [], []
        for side in np.argsort([scales[leg[1]] for leg in LEGS]):
            hip, knee, ankle = p[list(LEGS[side])]
            legs += [(knee, ankle, 0.11 * girth, self._trousers), (hip, knee, 0.15 * girth, self._trousers)]
            legs += [(ankle, ankle - 0.15 * neck, 0.12, self._shoes)]
        for side in np.argsort([scales[arm[0]] for arm in ARMS]):
            shoulder, elbow, wrist = p[list(ARMS[side])]
            chest = 0.6 * shoulder + 0.4 * p[NECK] - 0.4 * neck
            trunk += [(chest, p[LEGS[side][0]] + 0.3 * neck, 0.2 * girth, self._top)]
            arms += [(elbow, wrist, 0.07 * girth, self._forearm), (shoulder, elbow, 0.09 * girth, self._top)]
            arms += [(wrist, wrist, 0.085, self._skin)]
        head = [
            (p[NECK], p[HEAD], 0.09, self._skin),
            (p[HEAD] + 0.2 * neck, p[HEAD] + 0.05 * neck, 0.19, self._hair),
            (p[HEAD], p[HEAD] - 0.25 * neck, 0.15, self._skin),
        ]
        return [*legs, *arms[:3], *trunk, *head, *arms[3:]]


def _stroke(rgba: np.ndarray, start: np.ndarray, end: np.ndarray, width_px: float, rgb: np.ndarray) -> None:
    ends = (np.array([start, end]) * 2**_FRACTION_BITS).astype(int).tolist()
    colour = (*rgb.tolist(), 255)
    cv2.line(rgba, ends[0], ends[1], colour, max(1, round(width_px)), cv2.LINE_AA, _FRACTION_BITS)
