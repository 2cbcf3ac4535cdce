"""Draws an empty gallery: a floor, a wall of abstract paintings and a few plinths."""

from collections.abc import Sequence

import cv2
import numpy as np

from sensors.simulator.figure import muted_colour
from sensors.simulator.view import View

_HALF_WIDTH_M = 14


def draw_gallery(rng: np.random.Generator, view: View, depth_m: float = 7.0) -> np.ndarray:
    """An RGB picture of the view's size, with the far wall `depth_m` from the camera."""
    picture = np.empty((view.height_px, view.width_px, 3), np.uint8)
    picture[:] = np.clip(rng.uniform(170, 235) + rng.normal(0, 5, 3), 0, 255)

    def fill(corners_m: Sequence[tuple[float, float, float]], rgb: np.ndarray) -> None:
        corners = view.project(np.array(corners_m))[0].round().astype(np.int32)
        cv2.fillConvexPoly(picture, corners, rgb.tolist(), cv2.LINE_AA)

    def panel(x: float, y: float, z: float, width: float, height: float, rgb: np.ndarray) -> None:
        fill([(x, y, z), (x + width, y, z), (x + width, y + height, z), (x, y + height, z)], rgb)

    wood = np.array([150, 115, 80]) * rng.uniform(0.6, 1.3) if rng.random() < 0.7 else muted_colour(rng)
    for x in np.arange(-_HALF_WIDTH_M, _HALF_WIDTH_M, 0.25):
        board = [(x, 0, 0.5), (x + 0.25, 0, 0.5), (x + 0.25, 0, depth_m), (x, 0, depth_m)]
        fill(board, wood * rng.uniform(0.9, 1.1))
    panel(-_HALF_WIDTH_M, 0, depth_m, 2 * _HALF_WIDTH_M, 0.12, wood * 0.5)

    for x in np.arange(-_HALF_WIDTH_M, _HALF_WIDTH_M, 2.1) + rng.uniform(0, 1):
        size = rng.uniform(0.7, 1.5, 2)
        corner = np.array([x, 1.6 - size[1] / 2])
        panel(corner[0] - 0.05, corner[1] - 0.05, depth_m, size[0] + 0.1, size[1] + 0.1, wood * 0.3)
        panel(corner[0], corner[1], depth_m, size[0], size[1], muted_colour(rng))
        for _ in range(5):
            patch = size * rng.uniform(0.15, 0.6, 2)
            left, bottom = corner + (size - patch) * rng.random(2)
            panel(left, bottom, depth_m, patch[0], patch[1], rng.uniform(20, 240, 3))

    for x in rng.uniform(-4, 4, 2):
        height = rng.uniform(0.5, 1.1)
        panel(x, 0, depth_m - 0.6, 0.45, height, np.full(3, rng.uniform(150, 245)))
        panel(x + 0.1, height, depth_m - 0.6, 0.25, rng.uniform(0.1, 0.4), muted_colour(rng))
    return picture
