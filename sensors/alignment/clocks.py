"""Places a device's samples on the daemon's monotonic timeline."""

from collections import deque

from sensors.samples import MILLISECOND_NS, SECOND_NS

TRUSTED_NS = 2 * SECOND_NS  # a stamp this close to its arrival comes from a synchronised clock
_STEP_NS = 3 * SECOND_NS // 2  # no working network adds this much delay, so the clock has stepped
_BACKLOG_NS = 5 * SECOND_NS  # how long a trusted clock may seem wrong while a stalled link catches up
_MAX_DRIFT = 200e-6  # cheap crystals stay within about 100 ppm


class DeviceClock:
    """For devices that stamp their samples, with Unix time or with anything else that counts seconds."""

    def __init__(self) -> None:
        self.error_ns: int | None = None  # how far the device is ahead of Unix time; None while trusted
        self._offset_ns = 0
        self._last_arrival_ns = 0
        self._last_stamp_ns = 0
        self._trusted = False
        self._overdue_ns: int | None = None  # since when stamps have been too far from their arrival

    def offset_ns(self, newest_stamp_ns: int, arrival_ns: int, epoch_ns: int) -> int:
        """What to add to this payload's stamps. `epoch_ns` is the Unix time at monotonic time 0."""
        observed_ns = arrival_ns - newest_stamp_ns
        estimating = self.error_ns is not None
        follows = 0 <= newest_stamp_ns - self._last_stamp_ns < TRUSTED_NS
        self._last_stamp_ns = newest_stamp_ns
        # Trust is harder to regain than to keep, or a clock at the limit would jump back and forth.
        if abs(observed_ns + epoch_ns) <= (TRUSTED_NS // 2 if estimating else TRUSTED_NS):
            self.error_ns, self._trusted, self._overdue_ns = None, True, None
            return -epoch_ns
        if self._overdue_ns is None:
            self._overdue_ns = arrival_ns
        self._trusted &= follows and arrival_ns - self._overdue_ns < _BACKLOG_NS
        if self._trusted:
            return -epoch_ns
        # Delay only ever adds, so the smallest offset seen is the truest.
        drifted_ns = self._offset_ns + round(_MAX_DRIFT * (arrival_ns - self._last_arrival_ns))
        steady = estimating and observed_ns - drifted_ns < _STEP_NS
        self._offset_ns = min(observed_ns, drifted_ns) if steady else observed_ns
        self._last_arrival_ns = arrival_ns
        self.error_ns = -epoch_ns - self._offset_ns
        return self._offset_ns


class Repeats:
    """Spots a device whose stamps are too coarse to tell its samples apart, such as whole seconds."""

    def __init__(self) -> None:
        self._recent_ns: deque[int] = deque(maxlen=16)

    def too_many(self, stamps_ns: list[int]) -> bool:
        self._recent_ns.extend(stamps_ns)
        # A few are forgiven, since a message may simply be delivered twice.
        return len(self._recent_ns) >= 2 * len(set(self._recent_ns)) + 2


class CountingClock:
    """For devices that send no time: each payload follows the last, and none ends after it arrived."""

    def __init__(self) -> None:
        self._end_ns: int | None = None

    def span_ns(self, duration_ns: int, arrival_ns: int) -> tuple[int, int]:
        """When a payload of this length began and ended."""
        start_ns = self._end_ns
        if start_ns is None or arrival_ns - (start_ns + duration_ns) > SECOND_NS:
            start_ns = arrival_ns - duration_ns
        # The extra hundredth lets the count catch up after a slow crystal or a lost payload.
        self._end_ns = min(start_ns + duration_ns + duration_ns // 100, arrival_ns)
        return start_ns, self._end_ns


class Pace:
    """The time between samples of a device that states neither times nor a rate."""

    _GUESS_NS = 10 * MILLISECOND_NS
    _MEMORY_NS = 5 * SECOND_NS

    def __init__(self) -> None:
        self._totals: deque[tuple[int, int]] = deque(maxlen=2000)  # arrival, and samples so far

    def period_ns(self, samples: int, arrival_ns: int) -> int:
        total = samples + (self._totals[-1][1] if self._totals else 0)
        self._totals.append((arrival_ns, total))
        while arrival_ns - self._totals[0][0] > self._MEMORY_NS:
            self._totals.popleft()
        since_ns, before = self._totals[0]
        if arrival_ns - since_ns < SECOND_NS // 5:
            return self._GUESS_NS
        return (arrival_ns - since_ns) // (total - before)
