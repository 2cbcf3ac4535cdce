"""Turns each step of a sensor into one row of features. Taught bundles depend on these exact numbers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fusionnet.inference.room import visitor_map
from fusionnet.inference.sight import Map
from fusionnet.lessons import filters
from fusionnet.lessons.about import Features
from sensors.samples import Kind

EMBEDDING_SIZE = 64
_EMBEDDING_UNIT = 4  # about how far apart the embeddings of two of the four states are


@dataclass(frozen=True)
class Percept:
    """One step of one device."""

    t_ns: int
    step: np.ndarray  # what its branch took
    embedding: np.ndarray  # and gave
    # The CNN's own features; mel power over the lesson's band (hops, bins); or (samples, 6) in SI units.
    detail: np.ndarray
    picture: np.ndarray | None = None


class Describer(ABC):
    """A row holds the signal's features, the CNN's, the branch's embedding, and last a gist.

    The gist is for noticing unfamiliar input, and is in units in which 1 is a plain difference.
    """

    SIGNAL: ClassVar[int]
    CNN: ClassVar[int] = 0
    GIST: ClassVar[int]

    def row(self, percept: Percept) -> np.ndarray:
        """In half precision, as it is cached, so that teaching and serving see the same."""
        *features, gist = self._describe(percept)
        return np.concatenate([*features, percept.embedding / _EMBEDDING_UNIT, gist], dtype=np.float16)

    @classmethod
    def columns(cls, features: Features) -> slice:
        return slice(cls.SIGNAL if features == "signal" else -cls.GIST)

    @classmethod
    def gist(cls, rows: np.ndarray) -> np.ndarray:
        return np.asarray(rows[:, -cls.GIST - EMBEDDING_SIZE :].mean(0, dtype=np.float32))

    @abstractmethod
    def _describe(self, percept: Percept) -> list[np.ndarray]: ...


class CameraDescriber(Describer):
    """Shape and motion on a grid that follows the visitor, so that a pose is the same anywhere."""

    _ROWS, _COLUMNS, _ROOM = 6, 4, 3
    SIGNAL = 8 * _ROWS * _COLUMNS + 2 * _ROOM**2 + 5
    CNN = 112 + 160
    GIST = 3 + 16 + 1

    def _describe(self, percept: Percept) -> list[np.ndarray]:
        maps, side = percept.step, percept.step.shape[-1]
        person, novelty = maps[Map.PERSON], maps[Map.NOVELTY].clip(0)
        visitor = visitor_map(person, novelty)
        # Someone who was there from the start is part of the room, and a thing held up is no person.
        weight = person * (0.2 * person + visitor) + 0.05 * novelty**2 + 1e-6
        mass = float(weight.sum())
        weight /= mass
        cells = (np.arange(side, dtype=np.float32) + 0.5) / side
        shares = np.stack([weight.sum(0), weight.sum(1)])
        centre = shares @ cells
        spread = np.sqrt((shares * (cells - centre[:, None]) ** 2).sum(1))
        reach = max(float(spread[1]), 0.08)
        down = _bands(cells, centre[1], 1.8 * reach, self._ROWS)
        across = _bands(cells, centre[0], reach, self._COLUMNS)
        velocity = maps[Map.RIGHTWARD : Map.DOWNWARD + 1]
        motion = np.concatenate([velocity, -velocity, maps[[Map.FLICKER]]]).clip(0)
        shape = np.stack([person, np.sqrt(novelty), np.sqrt(maps[Map.STIR].clip(0))])
        room = _bands(cells, 0.5, 1 / 3, self._ROOM)
        signal = [
            np.sqrt(down @ motion @ across.T),
            down @ shape @ across.T,
            np.sqrt(room @ np.stack([visitor, maps[Map.SPEED]]).clip(0) @ room.T),
            np.r_[centre, spread, np.log1p(mass)],
        ]
        coarse = cv2.resize(weight, percept.detail.shape[1:], interpolation=cv2.INTER_AREA)
        cnn = np.tensordot(percept.detail, coarse / coarse.sum(), 2)
        assert percept.picture is not None
        stops = np.log2(cv2.resize(percept.picture[::4, ::4], (4, 4), interpolation=cv2.INTER_AREA) + 8.0)
        light = [stops.mean((0, 1)) * 0.7, (stops.mean(2) - stops.mean()).ravel() / 3]
        pace = np.log(0.02 + (weight * maps[Map.SPEED]).sum()) / 2
        return [*(part.ravel() for part in signal), cnn, np.concatenate([*light, [pace]])]


def _bands(cells: np.ndarray, centre: float, reach: float, count: int) -> np.ndarray:
    """(count, cells): soft bands whose middles are evenly spread within `reach` of the centre."""
    middles = centre + reach * np.linspace(-1, 1, count, dtype=np.float32)
    bands = np.exp(-0.5 * ((cells - middles[:, None]) * (count - 1) / (1.1 * reach)) ** 2)
    return np.asarray(bands / (bands.sum(1, keepdims=True) + 1e-3))


class _History(Describer):
    def __init__(self) -> None:
        self._recent: np.ndarray | None = None

    def _with_past(self, rows: np.ndarray, length: int) -> np.ndarray:
        past = np.repeat(rows[:1], length, 0) if self._recent is None else self._recent
        self._recent = np.concatenate([past, rows], dtype=np.float32)[-length:]
        return self._recent


class MicDescriber(_History):
    """The spectrum, and how fast it ripples along time and along frequency, in eight bands."""

    _BANDS, _CEPSTRUM = 8, 20
    SIGNAL = filters.RATES * filters.RIPPLES * _BANDS + 16 + 32 + _CEPSTRUM + 3
    GIST = _BANDS + 1

    def _describe(self, percept: Percept) -> list[np.ndarray]:
        mel = percept.detail
        over_time, over_frequency = filters.modulation_filters()
        recent = self._with_past(np.log10(mel + 1e-4), over_time.shape[1])
        ripples = np.abs(over_time @ recent @ over_frequency)
        ripples = ripples.reshape(
            filters.RATES, -1, filters.RIPPLES, self._BANDS, filters.MEL_BINS // self._BANDS
        )
        spectrum, loudness = np.log10(mel.mean(0) + 1e-4), np.log10(mel.sum(1) + 1e-3)
        shape = spectrum - spectrum.mean()
        return [
            np.sqrt(ripples.mean((1, 4))).ravel(),
            spectrum.reshape(16, -1).mean(1),
            shape.reshape(32, -1).mean(1),
            cosines(len(shape), self._CEPSTRUM) @ shape,
            np.array([loudness.max(), loudness.std(), loudness.mean()]),
            np.r_[spectrum.reshape(self._BANDS, -1).mean(1) / 4, loudness.std()],
        ]


class ImuDescriber(_History):
    """The posture, and how strongly the last second matches each of many random shapes."""

    SIGNAL = 19 + 2 * filters.SHAPES
    GIST = 5

    def _describe(self, percept: Percept) -> list[np.ndarray]:
        vectors = percept.detail.reshape(-1, 2, 3) * np.array([[0.3], [1]], np.float32)
        now = np.concatenate([vectors.reshape(-1, 6), np.linalg.norm(vectors, axis=2)], 1)
        recent = self._with_past(now, filters.SHAPE_SAMPLES + len(now) - 1)
        windows = sliding_window_view(recent.ravel(), filters.SHAPE_SAMPLES * now.shape[1])[:: now.shape[1]]
        matches = np.ascontiguousarray(windows[1::2]) @ filters.motion_shapes()
        mean, unrest = now.mean(0), np.log(now.std(0) + 0.003)
        up = mean[:3] / (np.linalg.norm(mean[:3]) + 0.1)
        return [
            mean,
            up,
            unrest,
            np.log(np.abs(matches).mean(0) + 0.002),
            np.sqrt(matches.clip(0)).mean(0),
            np.r_[1.3 * up, unrest[:3].mean() / 2, unrest[3:6].mean() / 2],
        ]


DESCRIBERS: dict[Kind, type[Describer]] = {
    "camera": CameraDescriber,
    "mic": MicDescriber,
    "imu": ImuDescriber,
}


def row_size(kind: Kind) -> int:
    return DESCRIBERS[kind].SIGNAL + DESCRIBERS[kind].CNN + EMBEDDING_SIZE + DESCRIBERS[kind].GIST


@cache
def cosines(length: int, count: int) -> np.ndarray:
    """(count, length): a trend, a hump, and so on."""
    angles = np.pi * np.arange(1, count + 1)[:, None] * (np.arange(length) + 0.5) / length
    return (np.cos(angles) / length).astype(np.float32)


def pooled(rows: np.ndarray) -> np.ndarray:
    """A window of rows, of any length, as one vector: each feature's mean, spread, peak, trend and hump."""
    rows = rows.astype(np.float32)
    return np.concatenate([rows.mean(0), rows.std(0), rows.max(0), (cosines(len(rows), 2) @ rows).ravel()])
