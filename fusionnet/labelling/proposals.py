"""A first draft of labels, from presence and from bursts of motion and of loudness."""

from array import array
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from fusionnet.inference.reading import Reading
from fusionnet.states import STATES, State
from sensors.recordings.labels import Span

_PER_S = 10
_SHORTEST_S = 1.0
_BREAK_S = 0.5  # without a reading that has input


def propose(readings: Iterable[Reading], burst: float, loud: float, moving: float) -> Iterator[Span]:
    """Levels are averaged over a second, looking ahead as well as back, so that no boundary is late."""
    rows = array("d")
    for one in readings:
        if one.has_input:
            rows.extend([one.t, one.presence, one.motion, one.loudness])
    table = np.reshape(rows, (-1, 4))
    for stretch in (
        np.split(table, np.flatnonzero(np.abs(np.diff(table[:, 0])) > _BREAK_S) + 1) if len(table) else ()
    ):
        times_s = np.arange(np.ceil(max(stretch[0, 0], 0) * _PER_S), stretch[-1, 0] * _PER_S) / _PER_S
        if len(times_s) < _SHORTEST_S * _PER_S:
            continue
        presence, motion, loudness = (
            uniform_filter1d(np.interp(times_s, stretch[:, 0], level), _PER_S) for level in stretch[:, 1:].T
        )
        states = np.select(
            [presence < 0.5, (motion > burst) | (loudness > loud), motion > moving],
            [State.Idle, State.Active, State.Exploratory],
            State.Engaged,
        )
        states = median_filter(states, 2 * _PER_S + 1, mode="nearest")
        for first, end in pairwise([0, *(np.flatnonzero(np.diff(states)) + 1), len(states) - 1]):
            if end - first >= _SHORTEST_S * _PER_S:
                yield Span(float(times_s[first]), float(times_s[end]), STATES[states[first]])
