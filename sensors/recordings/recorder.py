"""Writes events as they come, so that whatever has been synced survives a power cut."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from sensors.files.errors import FileError
from sensors.files.saving import check_new, create
from sensors.recordings.codec import DAMAGE, MAX_CHANNELS, Encoder, Heading
from sensors.recordings.events import Event, Input, Note, Start
from sensors.recordings.recording import SUFFIX, Recording, StubError
from sensors.samples import SECOND_NS

_FILES_IN_QUOTA = 5  # at the least, so that making room never takes most of what there is


@dataclass(frozen=True)
class Limits:
    file_s: float
    file_bytes: int
    quota_bytes: int


class Shelf:
    """One space's numbered recordings in a folder. Numbers and not dates give the order: clocks step."""

    def __init__(self, folder: Path, space: str) -> None:
        self._folder, self._prefix = folder, quote(space, safe="")[:150]
        pattern = re.compile(rf"{re.escape(self._prefix)}-(\d+)-\d{{8}}T\d{{6}}Z{re.escape(SUFFIX)}")
        found = [(pattern.fullmatch(path.name), path) for path in folder.glob("*")]
        self._files = dict(sorted((int(match[1]), path) for match, path in found if match))

    @property
    def paths(self) -> list[Path]:
        return list(self._files.values())

    def next_path(self, t_ns: int) -> Path:
        number, when = max(self._files, default=0) + 1, datetime.fromtimestamp(t_ns // SECOND_NS, UTC)
        self._files[number] = self._folder / f"{self._prefix}-{number:06}-{when:%Y%m%dT%H%M%SZ}{SUFFIX}"
        return self._files[number]

    def make_room(self, most_bytes: int) -> bool:
        """Deletes the oldest that have no labels, but never the newest, if the rest then fit."""
        sizes = {}
        for number, path in self._files.items():
            with suppress(FileNotFoundError):  # its owner has moved it
                sizes[number] = path.stat().st_size
        spare, excess = [], sum(sizes.values()) - most_bytes
        for number in list(sizes)[:-1]:
            if excess > 0 and _is_spare(self._files[number]):
                spare.append(number)
                excess -= sizes[number]
        for number in spare if excess <= 0 else ():
            self._files.pop(number).unlink(missing_ok=True)
        return excess <= 0


def _is_spare(path: Path) -> bool:
    """What cannot be read may have labels."""
    try:
        return not Recording(path).is_labelled
    except StubError:
        return True
    except (FileError, OSError, *DAMAGE):
        return False


class Recorder:
    """Writes to one file, or to a folder, where it starts the next file at a `Start` once one is full."""

    def __init__(
        self, out: Path, heading: Heading, limits: Limits, label: str = "", force: bool = False
    ) -> None:
        self.path: Path | None = None  # that is being written
        self.recorded_s = 0.0
        self._out, self._heading, self._limits, self._label, self._force = out, heading, limits, label, force
        self._shelf = None if out.suffix.lower() == SUFFIX and not out.is_dir() else Shelf(out, heading.space)
        self._open: tuple[BinaryIO, Encoder] | None = None
        self._began_ns = self._last_ns = 0
        if not self._shelf:
            check_new(out, force)
        elif out.is_file():
            raise FileError(f"{out} is a file; name a folder, or a new file that ends in {SUFFIX}")

    @property
    def is_full(self) -> bool:
        if not self._open or not self._shelf:
            return False
        (file, encoder), limits = self._open, self._limits
        return (
            self._last_ns - self._began_ns >= limits.file_s * SECOND_NS
            or file.tell() >= min(limits.file_bytes, limits.quota_bytes / _FILES_IN_QUOTA)
            or encoder.channels > MAX_CHANNELS / 2
        )

    def write(self, events: Sequence[Event]) -> None:
        """Returns once they are on the disk. The first that it is ever given must be a `Start`."""
        try:
            self._check_room(sum(len(event.payload) for event in events if isinstance(event, Input)))
            for event in events:
                self._write(event)
            self._sync()
        except OSError as error:
            self._abandon()
            kept = "; all but the last second is kept" * (self.recorded_s > 0)
            raise FileError(f"cannot write to {self._out}: {error.strerror}{kept}") from error

    def close(self) -> None:
        """An index that does not fit on the disk is no loss, since no reader needs it."""
        if self._open:
            with suppress(OSError):
                self._open[1].finish()
                self._sync()
            self._abandon()

    def _write(self, event: Event) -> None:
        if isinstance(event, Start) and (self.is_full or not self._open):
            self._begin(event)
            return
        assert self._open
        if isinstance(event, Note) and event.subject == "label":
            if not (event.text or self._label):
                return
            self._label = event.text
        if self._open[1].channels >= MAX_CHANNELS:
            raise FileError(
                f"{self._out} has the {MAX_CHANNELS} topics that a file can hold; record to a folder"
            )
        self._open[1].write(event)
        if not isinstance(event, Start):
            self.recorded_s += (event.t_ns - self._last_ns) / SECOND_NS
        self._last_ns = event.t_ns

    def _begin(self, start: Start) -> None:
        self.close()
        path = self._shelf.next_path(start.t_ns) if self._shelf else self._out
        if self._force:
            path.unlink(missing_ok=True)
        file = create(path, private=True)
        self._open = file, Encoder(file, self._heading)
        self.path, self._began_ns, self._last_ns = path, start.t_ns, start.t_ns
        self._open[1].write(start)
        if self._label:
            self._open[1].write(Note(start.t_ns, "label", self._label))
        self._sync()
        if os.name == "posix":  # or the file's name may not survive
            folder = os.open(path.parent, os.O_RDONLY)
            os.fsync(folder)
            os.close(folder)

    def _check_room(self, coming_bytes: int) -> None:
        most_bytes = self._limits.quota_bytes - coming_bytes
        quota = f"the quota of {self._limits.quota_bytes / 1e6:g} MB"
        if self._shelf and not self._shelf.make_room(most_bytes):
            fix = "move some away, or raise --quota-mb"
            raise FileError(
                f"{self._out} has reached {quota}, and labelled recordings are never deleted; {fix}"
            )
        if not self._shelf and self._open and self._open[0].tell() > most_bytes:
            raise FileError(f"{self._out} has reached {quota}; raise --quota-mb, or record to a folder")

    def _sync(self) -> None:
        if self._open:
            self._open[1].flush()
            os.fsync(self._open[0].fileno())

    def _abandon(self) -> None:
        if self._open:
            (file, _), self._open = self._open, None
            with suppress(OSError):
                file.close()
