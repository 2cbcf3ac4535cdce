"""A pinhole camera that looks into a room."""

from dataclasses import dataclass

import numpy as np

NEAREST_M = 0.4  # anything closer is treated as this far, so that projection stays finite


@dataclass(frozen=True)
class View:
    width_px: int
    height_px: int
    mounted_m: float = 2.0
    tilt_rad: float = 0.25  # downwards
    field_rad: float = 1.3  # horizontal

    @property
    def focal_px(self) -> float:
        return float(self.width_px / 2 / np.tan(self.field_rad / 2))

    def project(self, points_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Room points (..., 3) to pixels (..., 2), and the pixels per metre at each."""
        up, away = points_m[..., 1] - self.mounted_m, points_m[..., 2]
        cos, sin = np.cos(self.tilt_rad), np.sin(self.tilt_rad)
        scale = self.focal_px / np.maximum(away * cos - up * sin, NEAREST_M)
        x = self.width_px / 2 + points_m[..., 0] * scale
        y = self.height_px / 2 - (up * cos + away * sin) * scale
        return np.stack([x, y], -1), scale
