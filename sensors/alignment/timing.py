"""Gives each of a device's samples its time, by whichever clock its payloads allow."""

from typing import Literal

from sensors.alignment.clocks import DeviceClock, Repeats
from sensors.alignment.counting import CountingClock, Pace
from sensors.payloads.envelope import Decoded
from sensors.samples import Frame, Sound

Basis = Literal["trusted", "estimated", "repeating", "none"]


class Timing:
    def __init__(self) -> None:
        self.clock = DeviceClock()
        self.basis: Basis = "none"
        self._counting, self._pace, self._repeats = CountingClock(), Pace(), Repeats()
        self._stamp_ns: int | None = None  # the newest yet, and where it was placed
        self._placed_ns = 0

    def times_ns(self, decoded: Decoded, arrival_ns: int, epoch_ns: int) -> list[int]:
        first, count = decoded.samples[0], len(decoded.samples)
        duration_ns = first.duration_ns if isinstance(first, Sound) else 0
        if decoded.stamps_ns and not self._repeats.too_many(decoded.stamps_ns):
            return self._by_stamps(decoded.stamps_ns, duration_ns, arrival_ns, epoch_ns)
        self.basis = "repeating" if decoded.stamps_ns else "none"
        if isinstance(first, Frame):
            return [arrival_ns]
        if isinstance(first, Sound):
            return [self._counting.span_ns(duration_ns, arrival_ns)[0]]
        start_ns, end_ns = self._counting.span_ns(count * self._pace.period_ns(count, arrival_ns), arrival_ns)
        return [start_ns + (end_ns - start_ns) * (index + 1) // count for index in range(count)]

    def _by_stamps(self, stamps_ns: list[int], duration_ns: int, arrival_ns: int, epoch_ns: int) -> list[int]:
        oldest_ns, newest_ns, steps = min(stamps_ns), max(stamps_ns), self.clock.steps
        offset_ns = self.clock.offset_ns(newest_ns + duration_ns, arrival_ns, epoch_ns)
        self.basis = "trusted" if self.clock.error_ns is None else "estimated"
        times_ns = [stamp_ns + offset_ns for stamp_ns in stamps_ns]
        stepped = self.clock.steps > steps
        follows = self._stamp_ns is not None and (stepped or oldest_ns > self._stamp_ns)
        if follows and min(times_ns) <= self._placed_ns:
            # The offset has shrunk. Squeezed in after the last payload, these are not lost as too old.
            room_ns = max(max(times_ns) - self._placed_ns, len(times_ns))
            times_ns = [
                self._placed_ns
                + 1
                + (room_ns - 1) * (stamp_ns - oldest_ns + 1) // (newest_ns - oldest_ns + 1)
                for stamp_ns in stamps_ns
            ]
        if self._stamp_ns is None or stepped or newest_ns > self._stamp_ns:
            self._stamp_ns, self._placed_ns = newest_ns, max(times_ns)
        return times_ns
