"""Places a device's samples on the daemon's monotonic timeline."""

from collections import deque

from sensors.alignment.floor import Floor
from sensors.samples import MILLISECOND_NS, SECOND_NS

TRUSTED_NS = 2 * SECOND_NS  # a stamp this close before its arrival may come from a synchronised clock
_AHEAD_NS = 5 * MILLISECOND_NS  # how far after its arrival such a stamp may be
_JUMP_NS = SECOND_NS // 4
_STEP_NS = 3 * SECOND_NS // 2  # no working network adds this much delay, or reorders by it
_BACKLOG_NS = 5 * SECOND_NS  # how long a stalled link may take to catch up
_ORDERLY_NS = 30 * SECOND_NS  # without a straggler, after which a stamp that goes back means a step


class DeviceClock:
    """For devices that stamp their samples, with Unix time or with anything else that counts seconds.

    Unix time is used as it is, unless it is ahead, far behind or drifting, or has just stepped back.
    Then the device's least delayed messages are taken to have had no delay.
    """

    def __init__(self) -> None:
        self.error_ns: int | None = None  # how far the device is ahead of Unix time; None while trusted
        self.steps = 0
        self._floor: Floor | None = None
        self._former: Floor | None = None  # from before the last step, in case that was one wild stamp
        self._last_ns = self._newest_ns = self._epoch_ns = 0
        self._straggled_ns: int | None = None
        self._may_have_stepped = False
        self._overdue_ns: int | None = None
        self._trusted_delay_ns = self._most_delay_ns = TRUSTED_NS

    @property
    def drift(self) -> float:
        """How much too fast the device's clock runs, where that shows."""
        return -self._floor.slope if self._floor else 0.0

    def offset_ns(self, stamp_ns: int, arrival_ns: int, epoch_ns: int) -> int:
        """What to add to the stamps of a payload, given its newest. `epoch_ns` is Unix time at time 0."""
        gap_ns = arrival_ns - stamp_ns
        if self._floor is None:
            self._floor, self._newest_ns, self._last_ns = Floor(gap_ns, arrival_ns), stamp_ns, stamp_ns
        elif self._has_stepped(self._floor, stamp_ns, arrival_ns):
            self._floor, self._newest_ns = self._after_step(self._floor, gap_ns, arrival_ns), stamp_ns
            self._most_delay_ns = min(self._trusted_delay_ns + _JUMP_NS, TRUSTED_NS)
        elif epoch_ns != self._epoch_ns:
            self._most_delay_ns = min(self._trusted_delay_ns + _JUMP_NS, TRUSTED_NS)
        self._last_ns, self._newest_ns, self._epoch_ns = stamp_ns, max(self._newest_ns, stamp_ns), epoch_ns
        self._floor.add(gap_ns, arrival_ns)

        delay_ns = self._floor.at(arrival_ns) + epoch_ns
        if -_AHEAD_NS <= delay_ns <= self._most_delay_ns and not self._floor.slope:
            self.error_ns, self._trusted_delay_ns, self._most_delay_ns = None, delay_ns, TRUSTED_NS
            return min(-epoch_ns, gap_ns + _AHEAD_NS)
        self.error_ns = -delay_ns
        return min(delay_ns - epoch_ns, gap_ns)

    def _has_stepped(self, floor: Floor, stamp_ns: int, arrival_ns: int) -> bool:
        excess_ns, back_ns = arrival_ns - stamp_ns - floor.at(arrival_ns), self._last_ns - stamp_ns
        # A small step back is told from a straggler by the next message, which follows on from it.
        confirmed = self._may_have_stepped and back_ns < 0 and excess_ns > _JUMP_NS
        if self._former and not floor.is_mature and back_ns > _JUMP_NS:  # the last step was a wild stamp
            confirmed = abs(arrival_ns - stamp_ns - self._former.at(arrival_ns)) < _JUMP_NS < excess_ns
        is_orderly = self._straggled_ns is None or arrival_ns - self._straggled_ns > _ORDERLY_NS
        self._may_have_stepped = back_ns > 0 and excess_ns > _JUMP_NS and is_orderly and floor.is_mature
        if back_ns > 0:
            self._straggled_ns = arrival_ns
        if excess_ns <= _STEP_NS or (
            self.error_ns is None and excess_ns < TRUSTED_NS - self._trusted_delay_ns
        ):
            self._overdue_ns = None
            return confirmed or excess_ns < -(_JUMP_NS if floor.is_mature else _STEP_NS)
        if self._overdue_ns is None:
            self._overdue_ns = arrival_ns
        is_backlog = back_ns > -TRUSTED_NS and stamp_ns > self._newest_ns - _JUMP_NS
        return not is_backlog or arrival_ns - self._overdue_ns > _BACKLOG_NS

    def _after_step(self, floor: Floor, gap_ns: int, arrival_ns: int) -> Floor:
        self.steps += 1
        self._may_have_stepped, self._straggled_ns, self._overdue_ns = False, None, None
        if floor.is_mature:
            self._former = floor
        elif self._former and -_JUMP_NS < gap_ns - self._former.at(arrival_ns) < _STEP_NS:
            return self._former
        return Floor(gap_ns, arrival_ns, floor.slope)


class Repeats:
    """Spots a device whose stamps are too coarse to tell its samples apart, such as whole seconds."""

    def __init__(self) -> None:
        self._recent_ns: deque[int] = deque(maxlen=16)

    def too_many(self, stamps_ns: list[int]) -> bool:
        self._recent_ns.extend(stamps_ns)
        # A few are forgiven, since a message may simply be delivered twice.
        return len(self._recent_ns) >= 2 * len(set(self._recent_ns)) + 2
