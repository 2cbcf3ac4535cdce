"""What light and cheap cameras do to a picture."""

from functools import cache

import cv2
import numpy as np

from sensors.simulator.noise import log_uniform, sometimes

DIM_ODDS = 0.17
_SLIDE_PX = 256
_LEAST_GAIN = 0.06


@cache
def _grain(size: int) -> np.ndarray:
    """Noise to cut each frame's grain from; drawing it afresh would cost more than the CNN."""
    noise = np.random.default_rng(0).standard_normal((2 * size, 2 * size, 4), np.float32)
    return np.asarray(0.7 * noise[..., :3] + 0.7 * noise[..., 3:])


def _slide(rng: np.random.Generator, photo: np.ndarray) -> np.ndarray:
    """A photo, stripes, clouds or shapes, from 0 to 1."""
    size = (_SLIDE_PX, _SLIDE_PX)
    slide: np.ndarray = np.zeros((*size, 3), np.float32)
    match rng.integers(4):
        case 0:
            slide = cv2.resize(photo, size) / np.float32(255)
        case 1:
            turns = np.linspace(0, 2 * np.pi * rng.integers(1, 12), _SLIDE_PX)[:, None]
            slide += 0.5 + rng.choice([0.5, 5]) * np.sin(turns + rng.uniform(0, rng.choice([0, 6]), 3))
        case 2:
            coarse = rng.random((rng.integers(3, 14),) * 2 + (3,), np.float32)
            slide = cv2.resize(
                coarse, size, interpolation=int(rng.choice([cv2.INTER_CUBIC, cv2.INTER_NEAREST]))
            )
        case _:
            for _ in range(rng.integers(2, 14)):
                centre, axes = rng.integers(_SLIDE_PX, size=2).tolist(), rng.integers(5, 45, 2).tolist()
                cv2.ellipse(slide, centre, axes, rng.uniform(0, 180), 0, 360, rng.random(3).tolist(), -1)
    return np.asarray(slide.clip(0, 1), np.float32)


class Projector:
    """Throws a moving slide over all of a square picture or a part of it."""

    def __init__(self, rng: np.random.Generator, photo: np.ndarray) -> None:
        self._slide = _slide(rng, photo)
        self._zoom = log_uniform(rng, 0.6, 2)
        self._turn_deg, self._spin_deg_per_s = rng.uniform(0, 360), sometimes(rng, 0.3, -40, 40)
        self._velocity = rng.normal(0, log_uniform(rng, 0.03, 0.4), 2)
        self._reflected, self._added = rng.uniform(0.2, 1.3), sometimes(rng, 0.6, 10, 130)
        start = rng.uniform(0, 0.4, 2) * (rng.random() < 0.6)
        self._screen = np.array([start, 1 - start * rng.random(2)])

    def throw(self, lit: np.ndarray, level: float, t_s: float) -> None:
        size = len(lit)
        turn_deg = self._turn_deg + self._spin_deg_per_s * t_s
        place: np.ndarray = cv2.getRotationMatrix2D(
            (size / 2, size / 2), turn_deg, self._zoom * size / _SLIDE_PX
        )
        place[:, 2] += size * self._velocity * t_s
        (left, top), (right, bottom) = (size * self._screen).astype(int)
        thrown = cv2.warpAffine(self._slide, place, (size, size), borderMode=cv2.BORDER_REFLECT)
        screen = np.s_[top:bottom, left:right]
        lit[screen] += thrown[screen] * (lit[screen] * self._reflected + self._added * level)


class Light:
    """One room's lighting through time, and one camera's flaws. Pictures are square."""

    def __init__(
        self, rng: np.random.Generator, photo: np.ndarray, drama: float = 1, dim_odds: float = DIM_ODDS
    ) -> None:
        """`photo` is a picture of nobody that a projector may throw. `drama` scales the odds of effects."""
        self._rng = rng
        self._level = rng.uniform(0.1, 0.35) if rng.random() < dim_odds else rng.uniform(0.6, 1.3)
        self._tint = np.exp(rng.normal(0, 0.08, 3))
        self._fade, self._colour_fade = (
            sometimes(rng, 0.25, 0.2, 0.8),
            sometimes(rng, 0.22 * drama**0.5, 0.2, 0.9),
        )
        self._switch, self._spot = (
            sometimes(rng, 0.15 * drama, -1.5, 0.85),
            sometimes(rng, 0.2 * drama, 0.4, 1.8),
        )
        self._projector = Projector(rng, photo) if rng.random() < 0.25 * drama else None
        self._rates_hz = np.exp(rng.uniform(np.log(0.03), np.log([0.5, 0.5, 0.5, 0.5, 4, 0.5, 0.5])))
        self._phases = rng.uniform(0, 2 * np.pi, 7)
        self._spot_size = rng.uniform(0.15, 0.6)
        self._noise = rng.choice([0.3, 1.0, 2.0, 4.5]) * rng.uniform(0.5, 1.3)
        self._quality = int(rng.uniform(30, 95)) if rng.random() < 0.4 else None
        # Infrared weighs colours its own way, and its lamp fades towards the corners.
        self.grey = np.tile(rng.dirichlet([2, 2, 1]), (3, 1)) if rng.random() < 0.16 else None
        self.vignette = sometimes(rng, 0.1 if self.grey is None else 0.5, 0.2, 0.42)
        self.blur = sometimes(rng, 0.3, 0.4, 1.1)

    def apply(self, picture: np.ndarray, t_s: float) -> np.ndarray:
        size = len(picture)
        wave = np.sin(2 * np.pi * self._rates_hz * t_s + self._phases)
        gain = self._level * self._tint * (1 - self._fade * (1 + wave[0]) / 2)
        gain *= (1 - self._colour_fade * (1 + wave[1:4]) / 2) * (1 - self._switch * (wave[4] > 0.3))
        gain *= max(_LEAST_GAIN / gain.mean(), 1)
        lit = cv2.transform(picture.astype(np.float32), np.diag(gain))
        if self._spot or self.vignette:
            axis = np.linspace(-1, 1, size, dtype=np.float32)
            distance = np.sqrt(
                (axis - float(0.8 * wave[5])) ** 2 + (axis[:, None] - float(0.6 * wave[6])) ** 2
            )
            shade = 1 + self._spot * np.clip((self._spot_size - distance) * 8, 0, 1)
            shade *= 1 - self.vignette * (axis**2 + axis[:, None] ** 2)
            lit = cv2.multiply(lit, cv2.cvtColor(shade, cv2.COLOR_GRAY2RGB))
        if self._projector:
            self._projector.throw(lit, self._level, t_s)
        if self.blur:
            lit = cv2.GaussianBlur(lit, (5, 5), self.blur)
        top, left = self._rng.integers(0, size, 2)
        lit = cv2.scaleAdd(_grain(size)[top : top + size, left : left + size], self._noise, lit)
        if self.grey is not None:
            lit = cv2.transform(lit, self.grey)
        shot = np.clip(lit, 0, 255).astype(np.uint8)
        if self._quality:
            jpeg = cv2.imencode(".jpg", shot, [cv2.IMWRITE_JPEG_QUALITY, self._quality])[1]
            shot = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
        return shot
