"""A picture's fine detail, which shows the smallest shift and little of the light."""

import cv2
import numpy as np

CELL_PX = 4  # of a texture, which is half as wide as its picture
_BLACK_LEVEL = 12  # keeps the logarithm from magnifying the noise in shadows
_FAINT = 4e-4  # a cell's energy below which its detail could be compression
_SMALLEST_SHIFT_PX = 0.2


def changed_cells(grey: np.ndarray, other: np.ndarray, levels: int = 5) -> np.ndarray:
    """Those whose pixels differ by more than a camera's usual noise, on average."""
    grid = len(grey) // CELL_PX
    return np.asarray(
        cv2.resize(cv2.absdiff(grey, other), (grid, grid), interpolation=cv2.INTER_AREA) >= levels
    )


def texture_of(grey: np.ndarray) -> np.ndarray:
    """Each pixel's contrast with its surroundings."""
    level = cv2.log(grey + np.float32(_BLACK_LEVEL))
    return np.asarray(cv2.GaussianBlur(level, (3, 3), 0.6) - cv2.blur(level, (7, 7)))


def energy(texture: np.ndarray) -> np.ndarray:
    """The mean square in and around each cell."""
    grid = len(texture) // CELL_PX
    cells: np.ndarray = cv2.resize(texture * texture, (grid, grid), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.GaussianBlur(cells, (3, 3), 0.6))


def unlikeness(texture: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For each cell, 0 if the two differ by no more than this picture's noise, and about 1 if unrelated."""
    apart = energy(texture - other)
    noise = np.partition(apart, apart.size // 3, axis=None)[apart.size // 3]
    return np.asarray(
        np.maximum(apart - 2 * noise, 0) / (energy(texture) + energy(other) + 6 * noise + _FAINT)
    )


def misfit(texture: np.ndarray, other: np.ndarray, weight: np.ndarray) -> float:
    """1 minus their correlation, over the cells that have weight."""
    own, others, apart = (float((weight * energy(t)).sum()) for t in (texture, other, texture - other))
    return float(1 - (own + others - apart) / (2 * np.sqrt(own * others) + 1e-9))


def find_shift(texture: np.ndarray, other: np.ndarray, search_widely: bool) -> np.ndarray | None:
    """The affine matrix from a pixel of `texture` to the same thing in `other`, if they seem shifted."""
    window = cv2.createHanningWindow(texture.shape, cv2.CV_32F)
    shift_px = cv2.phaseCorrelate(texture * window, other * window)[0]
    if np.linalg.norm(shift_px) < _SMALLEST_SHIFT_PX and not search_widely:
        return None
    matrix = np.column_stack([np.eye(2), shift_px]).astype(np.float32)
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 25, 1e-3)
    try:
        return np.asarray(cv2.findTransformECC(texture, other, matrix, cv2.MOTION_AFFINE, stop)[1])
    except cv2.error:  # its way of saying that the two do not match
        return None


def shifted(plane: np.ndarray, matrix: np.ndarray, texture_px: int, fill: np.ndarray) -> np.ndarray:
    """A square plane of any size, moved by a matrix from `find_shift`. `fill` shows where it has nothing."""
    zoom = len(plane) / texture_px
    corner = (1 / zoom - 1) / 2 * (matrix[:, :2] - np.eye(2)).sum(1)  # a cell's centre is not its first pixel
    scaled = np.column_stack([matrix[:, :2], zoom * (matrix[:, 2] + corner)])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    moved, covered = (
        cv2.warpAffine(p, scaled, plane.shape, flags=flags) for p in (plane, np.ones_like(plane))
    )
    return np.asarray(moved + (1 - covered) * fill)
