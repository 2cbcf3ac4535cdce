"""The moments that a lesson learns from, and each sensor's window at them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fusionnet.teaching.splits import FOLDS, Part, Split, divided
from fusionnet.teaching.tracks import Track, Window
from sensors.samples import Kind

MOST_EXAMPLES = 15_000  # which bounds the memory and the time of fitting, however long the recordings are
LATE = 0.6  # of a window, that must lie in a span for it to be an example of that span's state
_EVERY_S = 0.2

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
        """Evenly over each state's time, in order. No window reaches into held-out time."""
        folds, held_out = (
            _Finder(parts) for parts in (divided(self.split.taught, [1] * FOLDS), [self.split.held_out])
        )
        examples = []
        for state, name in enumerate(self.states):
            moments = [
                one
                for part in self.split.taught
                if part.span.label == name
                for one in self._moments(part, late)
            ]
            for index in np.linspace(0, len(moments) - 1, min(len(moments), most // len(self.states))):
                recording, t_s = moments[round(index)]
                if windows := windows_at(self.tracks[recording], t_s, steps):
                    start_s = min(one.start_s for own in windows.values() for one in own)
                    if held_out.block(recording, start_s, t_s) is None:
                        examples.append(Example(windows, state, folds.block(recording, t_s, t_s) or 0))
        return examples

    def _moments(self, part: Part, late: float) -> Iterator[tuple[int, float]]:
        span = part.span
        first_s = span.start_s + late * min(self.window_s, span.length_s)
        return (
            (part.recording, t_s) for t_s in np.arange(span.end_s - 1e-4, first_s, -_EVERY_S)[::-1].tolist()
        )


class _Finder:
    def __init__(self, blocks: Sequence[Sequence[Part]]) -> None:
        self._spans = defaultdict(list)
        for part, block in sorted((part, block) for block, parts in enumerate(blocks) for part in parts):
            self._spans[part.recording].append((part.span.end_s, part.span.start_s, block))

    def block(self, recording: int, from_s: float, to_s: float) -> int | None:
        """Of the first span that this time touches."""
        spans = self._spans[recording]
        at = bisect_left(spans, (from_s,))
        return spans[at][2] if at < len(spans) and spans[at][1] < to_s else None
