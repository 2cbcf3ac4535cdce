"""The moments that a lesson learns from, and each sensor's window at them."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fusionnet.errors import LessonError
from fusionnet.teaching.splits import FOLDS, Part, Split, divided
from fusionnet.teaching.tracks import Track, Window
from sensors.recordings.labels import Span
from sensors.samples import Kind

MOST_EXAMPLES = 15_000  # which bounds the memory and the time of fitting, however long the recordings are
LATE = 0.6  # of a window, that must lie in a span for it to be an example of that span's state
LEAST_EXAMPLES = 2
_EVERY_S, _MOST_DEVICES = 0.2, 2

Windows = dict[Kind, list[Window]]


@dataclass(frozen=True)
class Example:
    windows: Windows
    state: int
    fold: int


def windows_at(tracks: dict[Kind, Track], t_s: float, steps: int, least_steps: int = 1) -> Windows:
    found = {
        kind: [one for one in track.windows(t_s, steps) if one.age >= least_steps]
        for kind, track in tracks.items()
    }
    return {kind: own for kind, own in found.items() if own}


@dataclass(frozen=True)
class Material:
    """All that teaching draws on."""

    tracks: Sequence[dict[Kind, Track]]
    split: Split
    states: list[str]
    window_s: float

    def examples(self, steps: int, late: float = LATE, most: int = MOST_EXAMPLES) -> list[Example]:
        """Evenly over each state's time, in order. No window overlaps one that is held out."""
        folds, held_out = _Finder(divided(self.split.taught, [1] * FOLDS)), _Finder([self._guarded()])
        examples: list[Example] = []
        for state, name in enumerate(self.states):
            moments = [
                (part, t_s)
                for part in self.split.taught
                if part.span.label == name
                for t_s in self._times_s(part.span, late)
            ]
            clashes, before = 0, len(examples)
            for index in np.linspace(0, len(moments) - 1, min(len(moments), most // len(self.states))):
                part, t_s = moments[round(index)]
                if windows := self._windows(part, t_s, steps, len(examples)):
                    start_s = min(one.start_s for own in windows.values() for one in own)
                    if held_out.block(part.recording, start_s, t_s) is None:
                        examples.append(Example(windows, state, folds.block(part.recording, t_s, t_s) or 0))
                    else:
                        clashes += 1
            if clashes and len(examples) - before < LEAST_EXAMPLES:
                raise LessonError(
                    f"there is too little of {name!r} to keep a window of {self.window_s:g} s between "
                    "what is taught and what is scored; label more, shorten --window, or give --hold-out 0"
                )
        return examples

    def _guarded(self) -> list[Part]:
        """The held-out parts. One that was cut from a taught span starts earlier, as its windows do."""
        ends = {(part.recording, round(part.span.end_s, 3), part.span.label) for part in self.split.taught}
        return [
            Part(part.recording, replace(span, start_s=span.start_s - self.window_s))
            if (part.recording, round((span := part.span).start_s, 3), span.label) in ends
            else part
            for part in self.split.held_out
        ]

    def _times_s(self, span: Span, late: float) -> list[float]:
        first_s = span.start_s + late * min(self.window_s, span.length_s)
        return list(np.arange(span.end_s - 1e-4, first_s, -_EVERY_S)[::-1])

    def _windows(self, part: Part, t_s: float, steps: int, turn: int) -> Windows:
        """Of devices that have told something since the span began. If there are many, they take turns."""
        found = {}
        for kind, every in windows_at(self.tracks[part.recording], t_s, steps).items():
            if own := [one for one in every if one.end_s >= part.span.start_s]:
                found[kind] = [own[(turn + n) % len(own)] for n in range(min(len(own), _MOST_DEVICES))]
        return found


class _Finder:
    def __init__(self, blocks: Sequence[Sequence[Part]]) -> None:
        self._spans: dict[int, list[tuple[float, float, int]]] = defaultdict(list)
        for block, parts in enumerate(blocks):
            for part in parts:
                insort(self._spans[part.recording], (part.span.end_s, part.span.start_s, block))

    def block(self, recording: int, from_s: float, to_s: float) -> int | None:
        """Of the first span that this time touches."""
        spans = self._spans[recording]
        at = bisect_left(spans, (from_s,))
        return spans[at][2] if at < len(spans) and spans[at][1] < to_s else None
