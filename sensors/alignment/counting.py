"""Times for the samples of a device that sends none."""

from collections import deque

from sensors.samples import MILLISECOND_NS, SECOND_NS


class CountingClock:
    """Each payload follows the last, and none ends after it arrived."""

    _WINDOW_NS = 2 * SECOND_NS  # longer than the time between bursts
    _SLACK_NS = 100 * MILLISECOND_NS

    def __init__(self) -> None:
        self._end_ns: int | None = None
        self._window_ends_ns = self._least_lag_ns = 0

    def span_ns(self, duration_ns: int, arrival_ns: int) -> tuple[int, int]:
        """When a payload of this length began and ended."""
        start_ns = self._end_ns
        if start_ns is None or arrival_ns - (start_ns + duration_ns) > self._WINDOW_NS:
            start_ns, self._least_lag_ns = arrival_ns - duration_ns, 0
        if arrival_ns >= self._window_ends_ns:
            if self._least_lag_ns > self._SLACK_NS:  # the count never caught up, so some was lost
                start_ns += self._least_lag_ns
            self._window_ends_ns, self._least_lag_ns = arrival_ns + self._WINDOW_NS, self._WINDOW_NS
        # The extra hundredth lets the count catch up with a slow crystal.
        self._end_ns = min(start_ns + duration_ns + duration_ns // 100, arrival_ns)
        self._least_lag_ns = min(self._least_lag_ns, arrival_ns - self._end_ns)
        return min(start_ns, self._end_ns), self._end_ns


class Pace:
    """The time between samples of a device that states neither times nor a rate.

    It is measured between the ends of bursts, since those samples have waited least.
    """

    _GUESS_NS = 10 * MILLISECOND_NS
    _MEMORY_NS, _OUTAGE_NS = 10 * SECOND_NS, 2 * SECOND_NS

    def __init__(self) -> None:
        self._period_ns = self._GUESS_NS
        self._ends: deque[tuple[int, int]] = deque(maxlen=2000)  # arrival, and samples so far
        self._last: tuple[int, int] | None = None
        self._marked_ns = 0

    def period_ns(self, samples: int, arrival_ns: int) -> int:
        last, self._last = self._last, (arrival_ns, samples + (self._last[1] if self._last else 0))
        if last is None:
            self._marked_ns = arrival_ns
            return self._period_ns
        gap_ns, ends = arrival_ns - last[0], self._ends
        # Without a pause for so long, the period is far too long.
        if 2 * gap_ns >= samples * self._period_ns or last[0] - self._marked_ns > self._OUTAGE_NS:
            ends.append(last)
            self._marked_ns = last[0]
            while len(ends) > 2 and last[0] - ends[0][0] > self._MEMORY_NS:
                ends.popleft()
            if last[0] - ends[0][0] >= SECOND_NS // 5:
                self._period_ns = (last[0] - ends[0][0]) // (last[1] - ends[0][1])
        if gap_ns > max(self._OUTAGE_NS, 3 * samples * self._period_ns) and len(ends) > 2:
            ends.clear()
        return self._period_ns
