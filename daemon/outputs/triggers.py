"""Decides when each cue fires. It is handed the time, and sends nothing."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from daemon.config.outputs import ANY_DEVICE, Cue
from fusionnet.inference.reading import Reading
from fusionnet.states import State

GRACE_S = 30  # for a named device that has never been heard, since boards join more slowly than we start

Firing = tuple[Cue, str]  # with what it was about: the state, the scene, the device, or the dwell time


@dataclass
class _Situation:
    began_s: float
    state: str = State.Idle.name
    scene: str | None = None
    dwell_s: float = 0.0
    live: Mapping[str, bool] = field(default_factory=dict)

    def subjects(self, cue: Cue, now_s: float) -> list[str]:
        """Those of which the cue's condition now holds."""
        if cue.missing:
            return self._missing(cue.missing, now_s)
        if cue.dwell_s:
            return [f"{cue.dwell_s:g}"] * (self.dwell_s >= cue.dwell_s)
        named = cue.enter or cue.leave or cue.scene or cue.leave_scene or ""
        now = self.state if cue.enter or cue.leave else self.scene or ""
        is_in = now.casefold() == named.casefold()
        return [now] * is_in if cue.enter or cue.scene else [named] * (not is_in)

    def _missing(self, wanted: str, now_s: float) -> list[str]:
        if wanted == ANY_DEVICE:
            return [name for name, is_live in self.live.items() if not is_live]
        found = [is_live for name, is_live in self.live.items() if wanted in (name, name.partition("/")[0])]
        return [wanted] * (not any(found) and (bool(found) or now_s >= self.began_s + GRACE_S))


@dataclass
class _Watch:
    cue: Cue
    due_s: dict[str, float]  # for each subject; infinite once it has had its turn
    fired_s: float = -math.inf


class Triggers:
    """One space's. A cue fires once each time that its condition has come to hold, and held for `after_s`."""

    def __init__(self, space: str, cues: Sequence[Cue], now_s: float) -> None:
        self._space, self._now = space, _Situation(now_s)
        self._watches: list[_Watch] = []
        self.take_up(cues, now_s)

    def take_up(self, cues: Sequence[Cue], now_s: float) -> None:
        """A cue that is unchanged keeps its cool-down, and a new one does not fire for what holds already."""
        former, self._watches = self._watches, []
        for cue in cues:
            if cue.space in (None, self._space):
                kept = next((n for n, watch in enumerate(former) if watch.cue == cue), None)
                holding = dict.fromkeys(self._now.subjects(cue, now_s), math.inf)
                self._watches.append(
                    _Watch(cue, holding) if kept is None else replace(former.pop(kept), cue=cue)
                )

    def reading(self, reading: Reading, now_s: float) -> list[Firing]:
        self._now.state, self._now.scene, self._now.dwell_s = reading.state, reading.scene, reading.dwell
        # What is left is ended before what is entered begins, whatever their order in the file.
        return sorted(self._fire(now_s), key=lambda firing: not (firing[0].leave or firing[0].leave_scene))

    def devices(self, live: Mapping[str, bool], now_s: float) -> list[Firing]:
        self._now.live = live
        return list(self._fire(now_s))

    def hurry(self, now_s: float) -> list[Firing]:
        """As the daemon stops: those that wait only for the present state to last."""
        self._watches = [watch for watch in self._watches if watch.cue.enter or watch.cue.leave]
        for watch in self._watches:
            watch.due_s = {name: now_s if due_s < math.inf else due_s for name, due_s in watch.due_s.items()}
        return list(self._fire(now_s))

    def _fire(self, now_s: float) -> Iterator[Firing]:
        for watch in self._watches:
            cue = watch.cue
            watch.due_s = {
                subject: watch.due_s.get(subject, now_s + cue.after_s)
                for subject in self._now.subjects(cue, now_s)
            }
            for subject in [subject for subject, due_s in watch.due_s.items() if due_s <= now_s]:
                watch.due_s[subject] = math.inf
                if now_s - watch.fired_s >= cue.cooldown_s:
                    watch.fired_s = now_s
                    yield cue, subject
