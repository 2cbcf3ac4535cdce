"""Holds one stream's samples just long enough to put them in order."""

import heapq
from collections import deque

from sensors.samples import SECOND_NS, Timed

MAX_WAIT_NS = SECOND_NS
MAX_HELD = 4096  # past this, samples are let go early instead of waiting
_HALF_LIFE_NS = 60 * SECOND_NS  # of the memory of disorder


class ReorderBuffer:
    """Each payload waits for stragglers, for longer once the stream has shown that it needs to."""

    DERIVED = ("_least_wait_ns",)

    def __init__(self, wait_ns: int) -> None:
        self.too_old = 0
        self._least_wait_ns = wait_ns
        self._disorder_ns = 0.0
        self._held: list[tuple[int, int, Timed]] = []
        self._deadlines: list[tuple[int, int]] = []  # when to let go, and of everything up to which time
        self._records: deque[tuple[int, int]] = deque(maxlen=512)  # each newest time yet, and its arrival
        self._last_arrival_ns: int | None = None
        self._released_ns: int | None = None
        self._added = 0  # keeps samples of one time in their order

    @property
    def wait_ns(self) -> int:
        return max(self._least_wait_ns, round(self._disorder_ns))

    @property
    def due_ns(self) -> int | None:
        return self._deadlines[0][0] if self._deadlines else None

    @property
    def only(self) -> Timed | None:
        """The sample that is waiting, if there is just one."""
        return self._held[0][2] if len(self._held) == 1 else None

    def add(self, samples: list[Timed], arrival_ns: int) -> None:
        times = [timed.captured_ns for timed in samples]
        self._measure(min(times), max(times), arrival_ns)
        for timed in samples:
            if self._released_ns is not None and timed.captured_ns < self._released_ns:
                self.too_old += 1
            else:
                self._added += 1
                heapq.heappush(self._held, (timed.captured_ns, self._added, timed))
        wait_ns = self.wait_ns if len(self._held) <= MAX_HELD else 0
        heapq.heappush(self._deadlines, (arrival_ns + wait_ns, max(times)))

    def forget_disorder(self) -> None:
        """For when what looked like a straggler was a clock that stepped back."""
        self._disorder_ns = 0.0

    def release(self, now_ns: int) -> list[Timed]:
        """In order, the samples whose wait is over and all that are older than those."""
        released = []
        while self._deadlines and self._deadlines[0][0] <= now_ns:
            released += self._pop(heapq.heappop(self._deadlines)[1])
        return released

    def release_through(self, captured_ns: int) -> list[Timed]:
        """The samples up to a time whose stragglers another stream has already waited for."""
        return self._pop(captured_ns) if self.wait_ns == self._least_wait_ns else []

    def _pop(self, through_ns: int) -> list[Timed]:
        released = []
        while self._held and self._held[0][0] <= through_ns:
            self._released_ns, _, timed = heapq.heappop(self._held)
            released.append(timed)
        return released

    def _measure(self, oldest_ns: int, newest_ns: int, arrival_ns: int) -> None:
        if self._last_arrival_ns is not None:
            self._disorder_ns *= 0.5 ** ((arrival_ns - self._last_arrival_ns) / _HALF_LIFE_NS)
        self._last_arrival_ns = arrival_ns
        overtaken_ns = arrival_ns
        for record_ns, record_arrival_ns in reversed(self._records):
            if record_ns <= oldest_ns:
                break
            overtaken_ns = record_arrival_ns
        # With a margin, since the worst straggler so far is seldom the worst there will be.
        self._disorder_ns = min(max(self._disorder_ns, 1.5 * (arrival_ns - overtaken_ns)), MAX_WAIT_NS)
        if not self._records or newest_ns > self._records[-1][0]:
            self._records.append((newest_ns, arrival_ns))
