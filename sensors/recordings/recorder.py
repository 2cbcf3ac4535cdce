"""Writes events as they come, so that whatever has been synced survives a power cut."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sensors.files.errors import FileError
from sensors.files.saving import check_new, create, sync_folder
from sensors.recordings.codec import MAX_CHANNELS, Encoder, Heading
from sensors.recordings.events import Event, Input, Note, Start
from sensors.recordings.recording import SUFFIX
from sensors.recordings.sealing import SEALED, Seal
from sensors.recordings.shelf import Shelf, unlabelled_mark
from sensors.samples import SECOND_NS

_FILES_IN_QUOTA = 5  # at the least, so that making room never takes most of what there is


@dataclass(frozen=True)
class Limits:
    file_s: float
    file_bytes: int
    quota_bytes: int


class _File:
    def __init__(self, path: Path, heading: Heading, keys: Sequence[str]) -> None:
        self._disk, self._seal = create(path, private=True), Seal(keys) if keys else None
        self.encoder, self.tell = Encoder(self._seal or self._disk, heading), self._disk.tell

    def sync(self, is_last: bool = False) -> None:
        if is_last:
            self.encoder.finish()
        self.encoder.flush()
        if self._seal:
            self._disk.write(self._seal.drain(is_last))
            self._disk.flush()
        os.fsync(self._disk.fileno())

    def abandon(self) -> None:
        if self._seal:
            self._seal.abandon()
        with suppress(OSError):
            self._disk.close()


class Recorder:
    """Writes to one file, or to a folder, where it starts the next file at a `Start` once one is full."""

    def __init__(
        self,
        out: Path,
        heading: Heading,
        limits: Limits,
        label: str = "",
        force: bool = False,
        keys: Sequence[str] = (),
    ) -> None:
        """With `keys`, which are public ones, the files are encrypted."""
        self.path: Path | None = None  # that is being written
        self.recorded_s = 0.0
        is_file = out.name.lower().removesuffix(SEALED).endswith(SUFFIX) and not out.is_dir()
        if is_file and out.suffix.lower() == SEALED and not keys:
            raise FileError(f"{out} is named as if encrypted; give the public key as --encrypt-to")
        if is_file and keys and out.suffix.lower() != SEALED:
            out = out.with_name(out.name + SEALED)
        self._out, self._heading, self._limits, self._label, self._force = out, heading, limits, label, force
        self._keys, self._shelf = keys, None if is_file else Shelf(out, heading.space)
        self._open: _File | None = None
        self._began_ns = self._last_ns = 0
        if is_file:
            check_new(out, force)
        elif out.is_file():
            raise FileError(f"{out} is a file; name a folder, or a new file that ends in {SUFFIX}")

    @property
    def folder(self) -> Path | None:
        return self._out if self._shelf else None

    @property
    def is_full(self) -> bool:
        if not (self._open and self._shelf and self.path):
            return False
        limits = self._limits
        return (
            self._last_ns - self._began_ns >= limits.file_s * SECOND_NS
            or self._open.tell() >= min(limits.file_bytes, limits.quota_bytes / _FILES_IN_QUOTA)
            or self._open.encoder.channels > MAX_CHANNELS / 2
            or not self.path.exists()  # it expired during an outage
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
                self._open.sync(is_last=True)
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
            self._mark(is_labelled=True)
        if self._open.encoder.channels >= MAX_CHANNELS:
            raise FileError(
                f"{self._out} has the {MAX_CHANNELS} topics that a file can hold; record to a folder"
            )
        self._open.encoder.write(event)
        if not isinstance(event, Start):
            self.recorded_s += (event.t_ns - self._last_ns) / SECOND_NS
        self._last_ns = event.t_ns

    def _begin(self, start: Start) -> None:
        self.close()
        path = self._shelf.next_path(start.t_ns, bool(self._keys)) if self._shelf else self._out
        if self._force:
            path.unlink(missing_ok=True)
        self._open = _File(path, self._heading, self._keys)
        self.path, self._began_ns, self._last_ns = path, start.t_ns, start.t_ns
        self._open.encoder.write(start)
        if self._label:
            self._open.encoder.write(Note(start.t_ns, "label", self._label))
        self._sync()
        self._mark(is_labelled=bool(self._label))
        sync_folder(path.parent)

    def _mark(self, is_labelled: bool) -> None:
        if self._keys and self._shelf and self.path:
            if is_labelled:
                unlabelled_mark(self.path).unlink(missing_ok=True)
                sync_folder(self._out)
            else:
                unlabelled_mark(self.path).touch(0o600)

    def _check_room(self, coming_bytes: int) -> None:
        most_bytes = self._limits.quota_bytes - coming_bytes
        quota = f"the quota of {self._limits.quota_bytes / 1e6:g} MB"
        if self._shelf and not self._shelf.make_room(most_bytes):
            fix = "move some away, or raise --quota-mb"
            raise FileError(
                f"{self._out} has reached {quota}, and labelled recordings are never deleted; {fix}"
            )
        if not self._shelf and self._open and self._open.tell() > most_bytes:
            raise FileError(f"{self._out} has reached {quota}; raise --quota-mb, or record to a folder")

    def _sync(self) -> None:
        if self._open:
            self._open.sync()

    def _abandon(self) -> None:
        if self._open:
            self._open.abandon()
            self._open = None
