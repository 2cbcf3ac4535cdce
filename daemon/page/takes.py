"""Takes: short recordings of one label each, made while a button is held."""

import asyncio
import secrets
import time
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from daemon.errors import SetupError
from daemon.record.session import Dates
from daemon.record.tape import BATCH_S, Tape, has_ended
from daemon.service.worker import Worker
from daemon.tasks import Crew
from sensors.files.errors import FileError
from sensors.recordings.codec import Heading
from sensors.recordings.events import Note
from sensors.recordings.recorder import Limits, Recorder
from sensors.recordings.recording import Recording
from sensors.recordings.shelf import Shelf

SHORTEST_S, LONGEST_S = 2, 120
_LEASE_S = 3  # a page that is closed or cut off never lets go of its button
_LIMITS = Limits(file_s=2 * LONGEST_S, file_bytes=10**10, quota_bytes=10**10)


@dataclass(frozen=True)
class Take:
    name: str
    label: str | None  # None if it cannot be taught from
    seconds: float


@dataclass
class _Rolling:
    until_s: float
    path: Path | None = None
    error: str | None = None
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class Takes:
    def __init__(self, folder: Path, worker: Worker, crew: Crew) -> None:
        self._folder, self._worker, self._crew = folder, worker, crew
        self._latest: dict[str, _Rolling] = {}

    def is_rolling(self, space: str) -> bool:
        return space in self._latest and not self._latest[space].ended.is_set()

    def begin(self, space: str, label: str) -> None:
        if self.is_rolling(space):
            raise SetupError("another take is being recorded here; wait for it to end")
        self._latest[space] = _Rolling(time.monotonic() + _LEASE_S)
        self._crew.start(self._record(space, label, self._latest[space]))

    def hold(self, space: str) -> bool:
        """Whether the take goes on."""
        if self.is_rolling(space) and self._latest[space].until_s:
            self._latest[space].until_s = time.monotonic() + _LEASE_S
        return self.is_rolling(space)

    async def end(self, space: str) -> None:
        if not (take := self._latest.get(space)):
            raise SetupError("no take is being recorded")
        take.until_s = 0
        await take.ended.wait()
        if take.error:
            raise SetupError(take.error)

    async def of(self, space: str) -> dict[Path, Take]:
        def read() -> dict[Path, Take]:
            paths = Shelf(self._folder, space).paths
            unfinished = self._latest[space].path if self.is_rolling(space) else None
            return {path: take for path in paths if path != unfinished and (take := _take(path, space))}

        return await asyncio.to_thread(read)

    async def delete(self, space: str, name: str) -> None:
        for path in [path for path in await self.of(space) if path.name == name]:
            await asyncio.to_thread(path.unlink, missing_ok=True)

    async def _record(self, space: str, label: str, take: _Rolling) -> None:
        tape, dates, last_s = Tape(), Dates(), time.monotonic() + LONGEST_S
        self._worker.tape(space, tape, on=True)
        try:
            heading = Heading(space, secrets.token_hex(8))
            with closing(
                await asyncio.to_thread(Recorder, self._folder, heading, _LIMITS, label)
            ) as recorder:
                while True:
                    await asyncio.sleep(BATCH_S / 2)
                    if time.monotonic() > min(take.until_s, last_s):
                        self._worker.tape(space, tape, on=False)
                    # A label that is set live is for another recorder.
                    events = [
                        one for one in tape.take() if not (isinstance(one, Note) and one.subject == "label")
                    ]
                    if events:
                        await asyncio.to_thread(recorder.write, list(dates.of(events)))
                        take.path = recorder.path
                    if has_ended(events):
                        await asyncio.to_thread(recorder.close)
                        break
            if recorder.recorded_s < SHORTEST_S and recorder.path:
                recorder.path.unlink(missing_ok=True)
                take.error = f"that was too short to keep; hold the button for {SHORTEST_S} s or more"
        except (FileError, OSError) as error:
            take.error = str(error)
        finally:
            self._worker.tape(space, tape, on=False)
            take.ended.set()


def _take(path: Path, space: str) -> Take | None:
    try:
        return _surveyed(path, space, path.stat().st_mtime_ns)
    except FileNotFoundError:
        return None


@lru_cache(1024)
def _surveyed(path: Path, space: str, _changed_ns: int) -> Take | None:
    try:
        recording = Recording(path)
        spans = recording.survey.spans
    except FileError:
        return Take(path.name, None, 0)
    label = ", ".join(dict.fromkeys(span.label for span in spans)) or None
    take = Take(path.name, label, round(sum(span.length_s for span in spans), 1))
    return take if recording.heading.space == space else None  # long names can share a prefix
