"""Accuracy against labelled spans of time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby

from fusionnet.states import State
from sensors.simulator.script import ACTIVITIES, Script

TOLERANCE_S = 1.0

Moment = tuple[float, State]  # seconds from the start, and the state that was reported


@dataclass(frozen=True)
class Span:
    start_s: float
    end_s: float
    state: State


def script_spans(script: Script) -> list[Span]:
    """What a simulated visitor is meant to be doing."""
    ends_s = accumulate(seconds for _, seconds in script)
    return [
        Span(end_s - seconds, end_s, State(ACTIVITIES.index(activity)))
        for (activity, seconds), end_s in zip(script, ends_s, strict=True)
    ]


def accuracy(moments: Iterable[Moment], spans: Sequence[Span], tolerance_s: float = TOLERANCE_S) -> float:
    """The share of labelled moments that are right. Near a boundary, the state on either side counts."""
    right = [
        any(
            span.state == state and span.start_s - tolerance_s <= t < span.end_s + tolerance_s
            for span in spans
        )
        for t, state in moments
        if any(span.start_s <= t < span.end_s for span in spans)
    ]
    if not right:
        raise ValueError("no reading falls within the labelled spans")
    return sum(right) / len(right)


def changes(moments: Iterable[Moment]) -> list[Moment]:
    """The first moment of each run of one state."""
    return [next(run) for _, run in groupby(moments, key=lambda moment: moment[1])]
