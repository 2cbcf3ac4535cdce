"""Adds readings up into visits and hours. It is handed the time, and touches no disk."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from fusionnet.states import State

_LONGEST_STEP_S = 2  # readings come each second at least, so in a longer gap nothing was watching

Hour = tuple[str, str, int]  # the space, and the local date and hour
Seconds = dict[str, float]  # in each activity


@dataclass
class Visit:
    """From leaving Idle to coming back to it, however many people that takes in."""

    space: str
    began: datetime
    seconds: Seconds = field(default_factory=lambda: defaultdict(float))


@dataclass
class Changes:
    """A visit is given whole each time that it grows, and an hour by what was added to it."""

    visits: dict[tuple[str, datetime], Seconds] = field(default_factory=dict)
    arrivals: Counter[Hour] = field(default_factory=Counter)
    hours: dict[Hour, Seconds] = field(default_factory=lambda: defaultdict(lambda: defaultdict(float)))


class Tally:
    def __init__(self) -> None:
        self._changes = Changes()
        self._open: dict[str, tuple[Visit, str, float]] = {}  # with its last activity, and when that was

    def add(self, space: str, activity: str, now_s: float, local: datetime) -> None:
        """Lengths come from `now_s`, which never steps, and only dates from `local`."""
        visit, hour = None, (space, local.date().isoformat(), local.hour)
        if space in self._open:
            visit, was, since_s = self._open.pop(space)
            for seconds in (visit.seconds, self._changes.hours[hour]):
                seconds[was] += min(now_s - since_s, _LONGEST_STEP_S)
            self._changes.visits[space, visit.began] = dict(visit.seconds)
        if activity != State.Idle.name:
            if not visit:
                visit = Visit(space, local)
                self._changes.arrivals[hour] += 1
                self._changes.visits[space, local] = {}
            self._open[space] = visit, activity, now_s

    def take(self) -> Changes:
        changes, self._changes = self._changes, Changes()
        return changes
