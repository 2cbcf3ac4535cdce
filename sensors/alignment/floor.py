"""The least delay of a device's messages, which is all that one-way timing can tell of its clock."""

from collections import deque
from collections.abc import Sequence
from statistics import fmean

from sensors.samples import MILLISECOND_NS, SECOND_NS

# Seconds that have a message: for the floor while any drift is unknown, once it is known, and for the drift.
_RECENT, _STEADY, _MEMORY = 30, 90, 360
_DRIFTS = (20e-6, 500e-6)  # cheap crystals stay within about 100 ppm; a synchronised clock has none
_MATURE = 2

_Low = tuple[int, int]  # an arrival, and that arrival less its stamp


class Floor:
    """A line under the values of arrival less stamp. Delay only ever adds, so the lowest are the truest."""

    def __init__(self, gap_ns: int, arrival_ns: int, slope: float = 0.0) -> None:
        self.slope = slope  # 0 unless the clock clearly drifts
        self._base = self._low = (arrival_ns, gap_ns)
        self._second_began_ns = arrival_ns
        self._lows: deque[_Low] = deque(maxlen=_MEMORY)  # one for each second

    @property
    def is_mature(self) -> bool:
        return len(self._lows) >= _MATURE

    def at(self, arrival_ns: int) -> int:
        return self._base[1] + round(self.slope * (arrival_ns - self._base[0]))

    def add(self, gap_ns: int, arrival_ns: int) -> None:
        if arrival_ns - self._second_began_ns >= SECOND_NS:
            self._lows.append(self._low)
            self._low, self._second_began_ns = (arrival_ns, gap_ns), arrival_ns
            self._refit(arrival_ns)
        elif gap_ns < self._low[1]:
            self._low = arrival_ns, gap_ns
        if not self.is_mature and gap_ns < self._base[1]:
            self._base = arrival_ns, gap_ns

    def _refit(self, now_ns: int) -> None:
        lows = list(self._lows)
        if len(lows) >= 45 and now_ns // SECOND_NS % 5 == 0:
            self._find_slope(lows)
        recent = lows[-(_STEADY if self.slope else _RECENT) :]
        gaps_ns = [gap_ns + round(self.slope * (now_ns - at_ns)) for at_ns, gap_ns in recent]
        self._base = now_ns, _lowest(gaps_ns)[0]

    def _find_slope(self, lows: list[_Low]) -> None:
        """Drift moves each third's floor evenly. A change of route moves only some, and jitter little."""
        third = len(lows) // 3
        parts = [lows[:third], lows[third:-third], lows[-third:]]
        (first, middle, last), noises = zip(
            *(_lowest([gap for _, gap in part]) for part in parts), strict=True
        )
        span_ns = fmean(at for at, _ in parts[2]) - fmean(at for at, _ in parts[0])
        rise_ns = last - first
        is_even = abs(2 * middle - first - last) < abs(rise_ns) / 2
        is_clear = abs(rise_ns) > 3 * MILLISECOND_NS + 3 * (noises[0] + noises[2])
        if is_even and is_clear and _DRIFTS[0] < abs(rise_ns / span_ns) < _DRIFTS[1]:
            self.slope = rise_ns / span_ns
        elif len(lows) == _MEMORY and abs(rise_ns / span_ns) < _DRIFTS[0] / 2:
            self.slope = 0.0


def _lowest(gaps_ns: Sequence[int]) -> tuple[int, int]:
    """Passing over one wild stamp; and how far above it the next few are."""
    order = sorted(gaps_ns)[:5]
    if len(order) == 5 and order[1] - order[0] > 20 * MILLISECOND_NS + 2 * (order[4] - order[1]):
        del order[0]
    return order[0], order[:4][-1] - order[0]
