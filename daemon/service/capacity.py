"""How many spaces a thread can keep fresh. It is handed the times of the thread's passes."""

from sensors.samples import MILLISECOND_NS

_BEHIND_NS = 60 * MILLISECOND_NS  # a pass this long leaves two frames waiting
_SLOW_NS = 150 * MILLISECOND_NS  # and one this long comes close to 5 readings a second
_AIM_NS = 100 * MILLISECOND_NS
_SLOW_PASSES = 3  # in a row; one is a hiccup, such as a laptop that slept
_REVIEW_NS = 200 * MILLISECOND_NS
_ROOMY = 0.6  # of the thread's time


class Capacity:
    """Old frames are shed first. If that is not enough, the limit falls, and it rises when there is room."""

    def __init__(self) -> None:
        self.limit: int | None = None
        self.is_behind = False
        self._slow = self._busy_ns = self._since_ns = 0

    def passed(self, began_ns: int, ended_ns: int, spaces: int) -> None:
        took_ns, served = ended_ns - began_ns, min(self.limit or spaces, spaces)
        self.is_behind = took_ns > _BEHIND_NS
        self._slow = self._slow + 1 if took_ns > _SLOW_NS else 0
        self._busy_ns += took_ns
        if self._slow >= _SLOW_PASSES and served > 1:
            self.limit, self._slow = max(served * _AIM_NS // took_ns, served // 2), 0
        if (span_ns := ended_ns - self._since_ns) >= _REVIEW_NS:
            if self.limit and (busy := self._busy_ns / span_ns) < _ROOMY:
                raised = max(int(self.limit * _ROOMY / (busy + 1e-3)), self.limit + 1)
                self.limit = raised if raised < spaces else None
            self._busy_ns, self._since_ns = 0, ended_ns
