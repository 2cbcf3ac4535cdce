"""What light and cheap cameras do to a picture."""

from functools import cache

import cv2
import numpy as np


@cache
def _grain(size: int) -> np.ndarray:
    """Noise to cut each frame's grain from; drawing it afresh would cost more than the CNN."""
    noise = np.random.default_rng(0).standard_normal((2 * size, 2 * size, 4), np.float32)
    return np.asarray(0.7 * noise[..., :3] + 0.7 * noise[..., 3:])


class Light:
    """One room's lighting through time, and one camera's flaws. Pictures are square."""

    def __init__(self, rng: np.random.Generator, slide: np.ndarray) -> None:
        """`slide` is a picture of nobody that a projector may throw into the room."""
        self._rng = rng
        self._level = rng.uniform(0.1, 0.4) if rng.random() < 0.15 else rng.uniform(0.6, 1.3)
        self._tint = np.exp(rng.normal(0, 0.08, 3))
        self._fade = rng.uniform(0.2, 0.8) * (rng.random() < 0.3)
        self._colour_fade = rng.uniform(0.2, 0.7) * (rng.random() < 0.25)
        self._switch = rng.uniform(0.3, 0.8) * (rng.random() < 0.12)
        self._spot = rng.uniform(0.4, 1.5) * (rng.random() < 0.25)
        self._projection = rng.uniform(0.2, 0.9) * (rng.random() < 0.2)
        self._slide = slide
        self._rates_hz = np.exp(rng.uniform(np.log(0.03), np.log(0.5), 9))
        self._phases = rng.uniform(0, 2 * np.pi, 9)
        self._noise = rng.choice([0.3, 1.0, 2.0, 4.0]) * rng.uniform(0.5, 1.3)
        self._quality = int(rng.uniform(35, 95)) if rng.random() < 0.4 else None
        self.grey = rng.random() < 0.12
        self.blur = rng.uniform(0.5, 1.2) * (rng.random() < 0.3)

    def apply(self, picture: np.ndarray, t_s: float) -> np.ndarray:
        size = len(picture)
        wave = np.sin(2 * np.pi * self._rates_hz * t_s + self._phases)
        gain = self._level * self._tint * (1 - self._fade * (1 + wave[0]) / 2)
        gain *= (1 - self._colour_fade * (1 + wave[1:4]) / 2) * (1 - self._switch * (wave[4] > 0.3))
        lit = cv2.transform(picture.astype(np.float32), np.diag(gain))
        if self._spot:
            axis = np.linspace(-1, 1, size, dtype=np.float32)
            distance = np.hypot(axis - float(0.8 * wave[5]), axis[:, None] - float(0.6 * wave[6]))
            lit *= (1 + float(self._spot) * np.clip((0.45 - distance) * 8, 0, 1))[..., None]
        if self._projection:
            zoom = 0.7 * size / np.array(self._slide.shape[1::-1])
            place = np.column_stack([np.diag(zoom), size * (0.15 + 0.3 * wave[7:9])])
            thrown = cv2.warpAffine(self._slide, place, (size, size)).astype(np.float32)
            lit += thrown * (picture * np.float32(self._projection / 255) + 0.05)
        if self.blur:
            lit = cv2.GaussianBlur(lit, (0, 0), self.blur)
        top, left = self._rng.integers(0, size, 2)
        lit = cv2.scaleAdd(_grain(size)[top : top + size, left : left + size], self._noise, lit)
        if self.grey:
            lit = cv2.transform(lit, np.tile([0.3, 0.59, 0.11], (3, 1)))
        shot = np.clip(lit, 0, 255).astype(np.uint8)
        if self._quality:
            jpeg = cv2.imencode(".jpg", shot, [cv2.IMWRITE_JPEG_QUALITY, self._quality])[1]
            shot = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
        return shot
