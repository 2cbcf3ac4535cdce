"""Accuracy against labelled spans of time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from statistics import fmean

import numpy as np

from fusionnet.states import State
from sensors.recordings.labels import Span
from sensors.simulator.script import ACTIVITIES, Script

TOLERANCE_S = 1.0

Moment = tuple[float, str]  # seconds from the start, and the state that was reported
_IDLE = State.Idle.name


def script_spans(script: Script) -> list[Span]:
    """What a simulated visitor is meant to be doing."""
    ends_s = accumulate(seconds for _, seconds in script)
    return [
        Span(end_s - seconds, end_s, State(ACTIVITIES.index(activity)).name)
        for (activity, seconds), end_s in zip(script, ends_s, strict=True)
    ]


def labels_at(t_s: float, spans: Sequence[Span], tolerance_s: float = TOLERANCE_S) -> set[str]:
    """Near a boundary, the state on either side counts."""
    return {span.label for span in spans if span.start_s - tolerance_s <= t_s < span.end_s + tolerance_s}


@dataclass(frozen=True)
class Tally:
    """For each labelled moment: its label, and whether the state and the presence reported were right."""

    rows: list[tuple[str, bool, bool]]

    @classmethod
    def of(
        cls, moments: Iterable[Moment], spans: Sequence[Span], tolerance_s: float = TOLERANCE_S
    ) -> "Tally":
        rows = []
        for t_s, state in moments:
            near = labels_at(t_s, spans, tolerance_s)
            present = any((state == _IDLE) == (label == _IDLE) for label in near)
            rows += [(label, state in near, present) for label in labels_at(t_s, spans, 0)]
        if not rows:
            raise ValueError("no reading falls within the labelled spans")
        return cls(rows)

    @classmethod
    def joined(cls, tallies: Iterable["Tally"]) -> "Tally":
        return cls([row for tally in tallies for row in tally.rows])

    @property
    def states(self) -> list[str]:
        return sorted({label for label, _, _ in self.rows}, key=State.__getitem__)

    @property
    def accuracy(self) -> float:
        return fmean(right for _, right, _ in self.rows)

    @property
    def presence(self) -> float:
        return fmean(present for _, _, present in self.rows)

    def recall(self, state: str) -> float:
        return fmean(right for label, right, _ in self.rows if label == state)


def accuracy(moments: Iterable[Moment], spans: Sequence[Span], tolerance_s: float = TOLERANCE_S) -> float:
    return Tally.of(moments, spans, tolerance_s).accuracy


def calibration_error(confidences: Sequence[float], right: Sequence[bool]) -> float:
    """The mean gap between confidence and being right, over ten bands of confidence."""
    bands = np.minimum(np.multiply(confidences, 10).astype(int), 9)
    return float(np.abs(np.bincount(bands, np.subtract(confidences, right))).sum() / len(bands))


def changes(moments: Iterable[Moment]) -> list[Moment]:
    """The first moment of each run of one state."""
    return [next(run) for _, run in groupby(moments, key=lambda moment: moment[1])]
