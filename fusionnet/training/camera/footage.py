"""Labelled footage for the camera branch, seen through the same code that serves."""

import cv2
import numpy as np

from fusionnet.inference.sight import CELLS_PER_PATCH, Cnn, Sight
from fusionnet.training.camera.films import DURATION_S, Film, Mark
from fusionnet.training.camera.light import Light
from fusionnet.training.camera.props import Props, tilt_and_flip
from fusionnet.training.camera.themes import Theme
from fusionnet.training.labels import IDLE, livelier, with_grace
from sensors.preprocessing.blocks import Metronome
from sensors.preprocessing.camera import squared
from sensors.preprocessing.condition import picture_condition
from sensors.preprocessing.settings import Preprocessing
from sensors.samples import SECOND_NS
from sensors.simulator.noise import log_uniform, sometimes

_FRAME_RATES_HZ = (3, 5, 5, 5, 7.5, 10, 10, 10, 12, 15, 25, 30)


class _Mount:
    """Where the camera points: askew, perhaps trembling, and perhaps knocked once."""

    def __init__(self, rng: np.random.Generator, size: int) -> None:
        self._rng = rng
        self._before = tilt_and_flip(rng, (size, size))
        self._tremor_px = sometimes(rng, 0.12, 0.1, 0.5)
        self._knock_s = rng.uniform(1, DURATION_S) if rng.random() < 0.12 else np.inf
        self._knock_length_s = rng.choice([0.01, rng.uniform(0.1, 0.5)])
        reach_px = log_uniform(rng, 1, 15)
        knock: np.ndarray = cv2.getRotationMatrix2D((size / 2, size / 2), rng.normal(0, reach_px / 5), 1)
        knock[:, 2] += rng.normal(0, reach_px, 2)
        self._after = knock @ np.vstack([self._before, [0, 0, 1]])

    def matrix(self, t_s: float) -> np.ndarray:
        share = np.clip((t_s - self._knock_s) / self._knock_length_s, 0, 1)
        matrix = self._before + share * (self._after - self._before)
        matrix[:, 2] += self._rng.normal(0, self._tremor_px, 2)
        return np.asarray(matrix)


def watch(
    rng: np.random.Generator, film: Film, props: Props, cnn: Cnn, settings: Preprocessing, theme: Theme
) -> tuple[np.ndarray, np.ndarray]:
    """Films it with a random camera under random light: each step's maps, and the states that fit."""
    size, steps = settings.camera.size_px, DURATION_S * settings.steps_per_s
    sight, metronome = Sight(cnn, settings.camera), Metronome(settings.steps_per_s)
    light, mount = Light(rng, props.nobody(rng), theme.drama, theme.dim_odds), _Mount(rng, size)
    frame_s, lateness_s = 1 / rng.choice(_FRAME_RATES_HZ), rng.choice([0, 0.004, 0.012])
    maps: list[np.ndarray] = []
    labels: list[np.ndarray] = []
    previous_s = 0.0
    for t_s in np.arange(0, DURATION_S + 0.5, frame_s).tolist():
        stamp_s = t_s + rng.exponential(lateness_s)
        if count := metronome.steps(round(stamp_s * SECOND_NS)):
            (picture, marks), matrix = film(t_s), mount.matrix(t_s)
            picture = cv2.warpAffine(
                squared(picture, size), matrix, (size, size), borderMode=cv2.BORDER_REPLICATE
            )
            picture = light.apply(picture, t_s)
            if maps and picture_condition(picture) != "ok":  # as in serving, the last look stands in
                maps, labels = maps + maps[-1:] * count, labels + [np.ones_like(labels[-1])] * count
                continue
            maps += [sight.look(picture, stamp_s - previous_s)] * count
            labels += [_label(marks, matrix / (1, 1, size), maps[-1].shape[-1] // CELLS_PER_PATCH)] * count
            previous_s = stamp_s
    allowed = np.array(labels[:steps])
    whole = allowed[:, :1]
    graced = with_grace(whole, 2, 4) | (with_grace(whole, 6, 4) & ~IDLE & ~whole[..., :1])
    return np.array(maps[:steps], np.float16), allowed | (graced & ~whole)


def _label(marks: list[Mark], matrix: np.ndarray, side: int) -> np.ndarray:
    """The whole, then each patch. A visitor must show in their middle patch, and may in those around it."""
    whole, patches = IDLE, np.tile(IDLE, (side, side, 1))
    for mark in marks:
        points = side * (mark.points @ matrix[:, :2].T + matrix[:, 2])
        centre = points.mean(0)
        states = mark.states if ((centre > 0) & (centre < side)).all() else np.ones_like(mark.states)
        (left, top), (right, bottom), (x, y) = np.clip(
            [points.min(0) - 0.7, points.max(0) + 0.7, centre], 0, side - 1
        ).astype(int)
        own = np.tile(IDLE, (side, side, 1))
        own[top : bottom + 1, left : right + 1] |= states
        own[y, x] = states
        whole, patches = livelier(whole, states), livelier(patches, own)
    return np.vstack([whole, *patches])
