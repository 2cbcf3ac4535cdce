"""States from a detector's person boxes, by the definitions alone. Boxes cannot show Active."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fusionnet.evaluation.spans import changes
from fusionnet.states import STAY_S, State
from sensors.recordings.labels import Span

# In the person's own heights. A step towards the camera moves a box less than a step across.
_SPOT = np.array([0.25, 0.12])
_LOST_S = 1.0  # the detector may miss someone for this long
_LEAST_S = 0.5  # a shorter track is the detector's mistake
_SMOOTH_S = 0.25


@dataclass(frozen=True)
class Sighting:
    t_s: float
    boxes: np.ndarray  # (people, 4): left, top, right and bottom, in pixels


@dataclass(frozen=True)
class BoxTrack:
    times_s: np.ndarray
    boxes: np.ndarray

    def at(self, times_s: np.ndarray) -> np.ndarray:
        return np.stack([np.interp(times_s, self.times_s, side) for side in self.boxes.T], -1)

    def strayed(self, times_s: np.ndarray) -> float:
        """How far the person was at some times from where they were at the last; 1 is the spot's edge."""
        boxes = np.median([self.at(times_s + shift_s) for shift_s in (-_SMOOTH_S, 0, _SMOOTH_S)], 0)
        left, _, right, bottom = (boxes - boxes[-1]).T
        # An arm or a bow moves one side of a box, and a step moves both.
        across = np.where(left * right > 0, np.minimum(abs(left), abs(right)), 0)
        height = (boxes[:, 2:] - boxes[:, :2]).max()
        return float((np.array([across.max(), abs(bottom).max()]) / (_SPOT * height)).max())

    def state(self, t_s: float) -> State:
        if not self.times_s[0] <= t_s <= self.times_s[-1]:
            return State.Idle
        stayed = t_s - self.times_s[0] >= STAY_S and self.strayed(np.linspace(t_s - STAY_S, t_s, 11)) < 1
        return State.Engaged if stayed else State.Exploratory


def link(sightings: Sequence[Sighting]) -> list[BoxTrack]:
    """Gives each box to the nearest recent track, the closest pairs first."""
    tracks: list[list[np.ndarray]] = []
    for sighting in sightings:
        recent = [track for track in tracks if sighting.t_s - track[-1][0] <= _LOST_S]
        free = dict(enumerate(sighting.boxes))
        pairs = sorted(
            (np.abs(box - track[-1][1:]).mean() / (box[3] - box[1]), index, which)
            for index, box in free.items()
            for which, track in enumerate(recent)
        )
        for distance, index, which in pairs:
            if distance < 0.35 and index in free and recent[which][-1][0] < sighting.t_s:
                recent[which].append(np.r_[sighting.t_s, free.pop(index)])
        tracks += [[np.r_[sighting.t_s, box]] for box in free.values()]
    tables = [np.array(track) for track in tracks if track[-1][0] - track[0][0] >= _LEAST_S]
    return [BoxTrack(table[:, 0], table[:, 1:]) for table in tables]


def track_spans(sightings: Sequence[Sighting]) -> list[Span]:
    """The liveliest person's state through a clip."""
    tracks, times_s = link(sightings), [sighting.t_s for sighting in sightings]
    starts = changes((t, max((track.state(t) for track in tracks), default=State.Idle).name) for t in times_s)
    ends_s = [*(t for t, _ in starts[1:]), times_s[-1]]
    return [Span(t, end_s, state) for (t, state), end_s in zip(starts, ends_s, strict=True) if end_s > t]
