"""The devices that each space is known to have, so that one that never comes back is missed."""

import asyncio
import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel

from daemon.config.fields import Name
from daemon.config.schema import Config
from daemon.errors import SetupError
from daemon.outputs.triggers import GRACE_S
from daemon.store import Kept
from sensors.alignment.health import DeviceHealth

log = logging.getLogger(__name__)

_LEAST_MESSAGES = 3  # good ones; a publisher that keeps changing its name never gets there
_SAVE_S = 1  # the least between two writes
_COMPLAINT_S = 600


class _Stored(BaseModel):
    format: Literal[1] = 1
    spaces: dict[Name, list[str]] = {}  # oldest first


@dataclass
class _Watch:
    began_s: float
    live: set[str] = field(default_factory=set)
    missed: set[str] = field(default_factory=set)  # and said to be
    complaints: dict[str, tuple[int, float]] = field(default_factory=dict)  # the count, and when it was told


class Roster:
    """`review` is handed the time, and only `run` and `save` touch the disk."""

    def __init__(self, config: Config) -> None:
        self._spaces = spaces = config.spaces
        path, again = config.installation.folder / "devices.json", "the devices will be known again"
        self._kept = Kept(path, _Stored, again) if spaces.remember else None
        stored = self._kept.value.spaces if self._kept else {}
        self._known = {name: list(own) for name, own in stored.items() if name in (spaces.only or stored)}
        self._watches: dict[str, _Watch] = {}
        self._unsaved: set[str] = set()
        self._changed = asyncio.Event()

    @property
    def spaces(self) -> list[str]:
        """Those to open at the start. Old ones must never take every place."""
        return list(self._known)[: self._spaces.max_spaces // 2]

    def known(self, space: str) -> list[str]:
        return self._known.get(space, [])

    def missing(self, space: str) -> list[str]:
        watch = self._watches.get(space)
        return [name for name in self.known(space) if not watch or name not in watch.live]

    def overdue(self, space: str) -> set[str]:
        """The missing, less those that may still be starting."""
        return self._watches[space].missed

    def review(
        self, space: str, devices: Mapping[str, DeviceHealth], now_s: float, guests: Collection[str] = ()
    ) -> None:
        """`guests` are the own names of devices that come and go as they please, such as browsers."""
        watch = self._watches.setdefault(space, _Watch(now_s))
        watch.live = {name for name, device in devices.items() if device.live}
        for name in sorted(watch.live - {*self.known(space)}):
            good = devices[name].messages - devices[name].dropped["malformed"]
            if good >= _LEAST_MESSAGES and name.partition("/")[2] not in guests:
                self._enrol(space, name)
        missed = {name for name in self.missing(space) if name in devices or now_s >= watch.began_s + GRACE_S}
        for name in sorted(missed - watch.missed):
            log.warning("%s in %s is missing; check its power and its network", name, space)
        for name in sorted(watch.missed & watch.live):
            log.info("%s in %s is back", name, space)
        watch.missed = missed
        watch.complaints = {
            name: _complaint(f"{name} in {space}", device, watch.complaints.get(name), now_s)
            for name, device in devices.items()
            if device.dropped["malformed"]
        }

    def forget(self, space: str, name: str) -> str:
        """With no name, all that are missing. Returns what it did, in words."""
        missing = self.missing(space)
        if not (gone := [one for one in missing if name in ("", one, one.partition("/")[2])]):
            raise SetupError(f"of the devices of {space}, {', '.join(missing) or 'none'} can be forgotten")
        self._set(space, [one for one in self.known(space) if one not in gone])
        return f"forgot {', '.join(gone)} in {space}"

    async def run(self) -> None:
        while await self._changed.wait():
            await self.save()
            await asyncio.sleep(_SAVE_S)

    async def save(self) -> None:
        self._changed.clear()
        own = {space: names for space, names in self._known.items() if space in self._unsaved}

        def changed(stored: _Stored) -> _Stored:
            return _Stored(spaces={space: names for space, names in (stored.spaces | own).items() if names})

        try:
            if own and self._kept:
                await self._kept.change(changed)
            self._unsaved -= {space for space in own if own[space] == self.known(space)}
        except SetupError as error:
            self._changed.set()
            log.warning("a restart would forget the newest devices: %s", error)

    def _enrol(self, space: str, name: str) -> None:
        """In a full space the newest of the missing goes, so passing phones displace only each other."""
        leaving = self.missing(space)[-1:] * (len(self.known(space)) >= self._spaces.max_devices)
        self._set(space, [*(one for one in self.known(space) if one not in leaving), name])

    def _set(self, space: str, names: list[str]) -> None:
        self._known[space] = names
        self._unsaved.add(space)
        self._changed.set()


def _complaint(
    who: str, device: DeviceHealth, told: tuple[int, float] | None, now_s: float
) -> tuple[int, float]:
    count = device.dropped["malformed"]
    if told and (count == told[0] or now_s < told[1] + _COMPLAINT_S):
        return told
    log.warning("%s has sent %d messages that cannot be used; the last: %s", who, count, device.last_error)
    return count, now_s
