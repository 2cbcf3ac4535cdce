"""A lesson, and the pupil that applies it to one device."""

from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np
from safetensors.numpy import load_file

from fusionnet.lessons.about import About
from fusionnet.lessons.describers import DESCRIBERS, Percept
from fusionnet.lessons.filters import mel_filters
from fusionnet.lessons.judges import Judge, LinearJudge, NetworkJudge
from sensors.preprocessing.settings import Preprocessing
from sensors.samples import Kind

ARRAYS = "lesson.safetensors"
_MOST_FAULTY_STEPS = 100  # through which a state is held, as in a short blackout


@dataclass(frozen=True)
class Verdict:
    opinion: np.ndarray
    unfamiliar: bool
    is_stale: bool = False  # from before a fault, and so heard only if no other is


class Listener(Protocol):
    def step(self, percept: Percept | None) -> Verdict | None:
        """None stands for a step in which the device was at fault."""


class Listeners(Protocol):
    """Gives each device a listener, anew after each silence."""

    filterbank: np.ndarray

    def listener(self, kind: Kind) -> Listener | None: ...


def window_steps(window_s: float, preprocessing: Preprocessing) -> int:
    return round(window_s * preprocessing.steps_per_s)


def strangeness(gists: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The distance from each of (n, size) to the nearest known gist."""
    squares = (gists**2).sum(1)[:, None] - 2 * gists @ known.T + (known**2).sum(1)
    return np.asarray(np.sqrt(squares.min(1).clip(0)))


class Lesson:
    """It keeps no state, so every space can share one."""

    def __init__(self, about: About, folder: Path, preprocessing: Preprocessing) -> None:
        arrays = load_file(folder / ARRAYS)
        self.about = about
        self.window_steps = window_steps(about.settings.window_s, preprocessing)
        self.filterbank = mel_filters(about.settings.band_hz, preprocessing.sound)
        self.known = {
            kind: (arrays[f"{kind}.gists"], float(arrays[f"{kind}.radius"][0])) for kind in about.sensors
        }
        is_quick = about.settings.method == "quick"
        self.judge: Judge = LinearJudge(about, arrays) if is_quick else NetworkJudge(about, folder)

    def listener(self, kind: Kind) -> "Pupil | None":
        return Pupil(self, kind) if kind in self.about.sensors else None


class Pupil:
    DERIVED = ("_lesson",)
    _SETTLED = 0.8  # of the radius, within which a gist is familiar again

    def __init__(self, lesson: Lesson, kind: Kind) -> None:
        self._lesson, self._kind = lesson, kind
        self._describer = DESCRIBERS[kind]()
        self._window: deque[np.ndarray | None] = deque(maxlen=lesson.window_steps)
        self._memory: np.ndarray | None = None
        self._verdict: Verdict | None = None
        self._stale_steps = 0

    def step(self, percept: Percept | None) -> Verdict | None:
        """The verdict before a fault stands, and is stale once the fault fills the window."""
        lesson, kind = self._lesson, self._kind
        self._window.append(self._describer.row(percept) if percept else None)
        rows = np.array([row for row in self._window if row is not None])
        self._stale_steps = 0 if len(rows) else self._stale_steps + 1
        if self._stale_steps:
            stands = self._stale_steps + lesson.window_steps < _MOST_FAULTY_STEPS
            self._verdict = replace(self._verdict, is_stale=True) if self._verdict and stands else None
        elif percept:
            opinion, self._memory = lesson.judge.opinion(kind, rows, percept, self._memory)
            known, radius = lesson.known[kind]
            radius *= self._SETTLED if self._verdict and self._verdict.unfamiliar else 1
            is_strange = strangeness(self._describer.gist(rows)[None], known)[0] > radius
            self._verdict = Verdict(
                opinion, bool(is_strange) and len(self._window) >= lesson.about.least_steps
            )
        return self._verdict if len(self._window) >= lesson.about.least_steps else None
