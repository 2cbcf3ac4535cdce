"""The latest of each space, and its last two minutes."""

import time
from collections import deque
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

from daemon.doctor.words import changes_for, facts_of
from fusionnet.inference.reading import Reading
from sensors.alignment.health import DeviceHealth

_POINT_S, _MOST_POINTS = 0.2, 650
_MOST_EXCUSES = 100
_UNHEARD = {
    "live": False,
    "verdict": "Missing",
    "facts": ["It was here before, and has not been heard since the daemon started."],
    "changes": ["check its power and its network"],
}

Point = tuple[float, str, float, float]  # when, the state, motion and loudness


@dataclass
class Latest:
    reading: Reading
    health: dict[str, Any] = field(default_factory=dict)
    devices: dict[str, DeviceHealth] = field(default_factory=dict)
    points: deque[Point] = field(default_factory=lambda: deque(maxlen=_MOST_POINTS))
    excuses: dict[str, str] = field(default_factory=dict)  # by a device's own name: why it may have stopped

    def excuse(self, device: str, why: str) -> None:
        self.excuses[device] = why
        if len(self.excuses) > _MOST_EXCUSES:
            del self.excuses[next(iter(self.excuses))]

    def timeline(self, after_s: float) -> list[Point]:
        return list(takewhile(lambda point: point[0] > after_s, reversed(self.points)))[::-1]

    def device_words(self) -> list[dict[str, Any]]:
        missing = self.health.get("missing", [])
        heard = (
            _words(name, one, self.excuses.get(name.partition("/")[2])) for name, one in self.devices.items()
        )
        words = {name: {"name": name, **_UNHEARD} for name in missing} | {one["name"]: one for one in heard}
        return [words[name] | {"missing": name in missing} for name in sorted(words)]


class Board:
    def __init__(self) -> None:
        self.spaces: dict[str, Latest] = {}

    def reading(self, space: str, reading: Reading) -> None:
        own, now_s = (
            self.spaces.get(space) or self.spaces.setdefault(space, Latest(reading)),
            time.monotonic(),
        )
        if not own.points or now_s >= own.points[-1][0] + _POINT_S or reading.state != own.reading.state:
            state = reading.state if reading.has_input or reading.forced else ""
            own.points.append((round(now_s, 3), state, reading.motion, reading.loudness))
        own.reading = reading

    def report(self, space: str, health: dict[str, Any], devices: dict[str, DeviceHealth]) -> None:
        if own := self.spaces.get(space):
            own.health, own.devices = health, devices


def _words(name: str, device: DeviceHealth, excuse: str | None) -> dict[str, Any]:
    if excuse and not device.live:
        return {"name": name, "live": False, "verdict": "Off", "facts": [excuse], "changes": []}
    if device.format is None:
        verdict = "Unreadable"
    elif not device.live:
        verdict = "Stopped"
    elif device.condition == "dark":
        verdict = "Too dark"
    else:
        verdict = "Working" if device.condition == "ok" and not device.advice else "Needs attention"
    if verdict == "Working" and device.last_error and not device.dropped["malformed"]:
        device = replace(device, last_error=f"at some time, {device.last_error}")
    return {
        "name": name,
        "live": device.live,
        "verdict": verdict,
        "facts": list(facts_of(name, device)),
        "changes": list(changes_for(device)),
    }
