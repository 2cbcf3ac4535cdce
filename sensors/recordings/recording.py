"""A recording on disk: reading one, finished or not, and saving a whole one."""

import logging
import mmap
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from operator import attrgetter
from pathlib import Path
from typing import BinaryIO

from mcap.reader import SeekingReader
from mcap.writer import MCAP0_MAGIC

from sensors.files.errors import FileError
from sensors.files.saving import new_file
from sensors.recordings.codec import CHUNK_SIGN, DAMAGE, Decoder, Encoder, ForeignError, Heading
from sensors.recordings.events import Event, Input, Note, Start
from sensors.recordings.labels import Span
from sensors.recordings.sealing import AGE_MAGIC, SEALED
from sensors.samples import KINDS, SECOND_NS, Kind

log = logging.getLogger(__name__)

SUFFIX = ".mcap"
_STUB_BYTES = 10_000_000
_TORN_CHUNKS = 4  # that a power cut may leave after the last good one


class StubError(FileError):
    """A recording that was cut off before it held anything."""


@dataclass
class Take:
    start_s: float
    end_s: float
    origins: tuple[str, ...]  # its session, or the files that it was imported from
    zero_s: float  # when their own time began


@dataclass(frozen=True)
class Survey:
    """Times are seconds from the recording's start."""

    takes: list[Take]
    spans: list[Span]
    kinds: tuple[Kind, ...]
    fingerprint: str  # of all but the labels

    @property
    def duration_s(self) -> float:
        return self.takes[-1].end_s

    def takes_in(self, span: Span) -> list[Take]:
        first = bisect_right(self.takes, span.start_s, key=attrgetter("end_s"))
        return self.takes[first : bisect_left(self.takes, span.end_s, key=attrgetter("start_s"))]


class Recording:
    """Holds no more than a chunk of the file at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with self._opened() as file:
                decoder = Decoder(file)
                self.heading, first = decoder.heading, next(decoder.events(), None)
        except DAMAGE:
            first = None
        if not isinstance(first, Start):
            if self._goes_on_after(0):
                raise FileError(f"{path} is damaged at its very start")
            raise StubError(f"{path} is cut short at its very start")
        self.first = first

    def __str__(self) -> str:
        survey, size = self.survey, f"{self.path.stat().st_size / 1e6:.1f} MB"
        labels = f"{len(survey.spans)} labelled spans of {len({span.label for span in survey.spans})} states"
        recorded_s = sum(take.end_s - take.start_s for take in survey.takes)
        return f"{self.path}: {recorded_s:.1f} s of {', '.join(survey.kinds) or 'nothing'}; {labels}; {size}"

    @property
    def start_ns(self) -> int:
        return self.first.t_ns

    @property
    def is_finished(self) -> bool:
        with self.path.open("rb") as file:
            return file.seek(-len(MCAP0_MAGIC), 2) > 0 and file.read() == MCAP0_MAGIC

    def seconds(self, t_ns: int) -> float:
        return (t_ns - self.start_ns) / SECOND_NS

    def events(self) -> Iterator[Event]:
        """A file whose writing was cut off simply ends where it was."""
        t_ns, good_bytes = self.start_ns, 0
        try:
            with self._opened() as file:
                for event in Decoder(file).events():
                    t_ns, good_bytes = event.t_ns, file.tell()
                    yield event
        except DAMAGE as error:
            if self._goes_on_after(good_bytes):
                good_s = int(10 * self.seconds(t_ns)) / 10
                fix = f"copy it again, or keep the part before with `fusionnet trim --end {good_s - 0.1:.1f}`"
                raise FileError(f"{self.path} is damaged after {good_s} s; {fix}") from error

    @cached_property
    def survey(self) -> Survey:
        takes: list[Take] = []
        marks, kinds, checksum = [], set(), 0
        for event in self.events():
            t_s = self.seconds(event.t_ns)
            if isinstance(event, Note) and event.subject == "label":
                marks.append((t_s, event.text))
                continue
            if isinstance(event, Start):
                takes.append(
                    Take(t_s, t_s, event.files or (self.heading.origin,), self.seconds(event.files_ns))
                )
                checksum = zlib.crc32(repr(event.setup).encode() + event.snapshot, checksum)
            elif isinstance(event, Input):
                kinds.add(event.source.kind)
                checksum = zlib.crc32(event.payload, zlib.crc32(event.t_ns.to_bytes(8), checksum))
            takes[-1].end_s = t_s
        end_s = takes[-1].end_s
        if not self.is_finished:
            log.warning("%s was never finished; its first %.1f s can be read", self.path, end_s)
        spans = [Span(t_s, to_s, label) for (t_s, label), (to_s, _) in pairwise([*marks, (end_s, "")])]
        return Survey(
            takes,
            [span for span in spans if span.label and span.length_s > 0],
            tuple(kind for kind in KINDS if kind in kinds),
            f"{self.heading.origin}-{self.start_ns}-{end_s}-{checksum}",
        )

    @property
    def is_labelled(self) -> bool:
        """From the index, if the file has a sound one."""
        if self.is_finished:
            with self.path.open("rb") as file, suppress(OSError, *DAMAGE):  # a wild offset is an OSError
                if summary := SeekingReader(file).get_summary():
                    return any(one.metadata.get("subject") == "label" for one in summary.channels.values())
        return any(isinstance(event, Note) and event.subject == "label" for event in self.events())

    def _goes_on_after(self, good_bytes: int) -> bool:
        """Whether what could not be read there is damage, and not the file's end."""
        with self.path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            for _ in range(_TORN_CHUNKS + 1):
                if not (good_bytes := data.find(CHUNK_SIGN, good_bytes) + 1):
                    return self.is_finished
        return True

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        try:
            with self.path.open("rb") as file:
                if (magic := file.read(len(MCAP0_MAGIC))) != MCAP0_MAGIC:
                    if MCAP0_MAGIC.startswith(magic.rstrip(b"\0")) and self.path.stat().st_size < _STUB_BYTES:
                        raise StubError(f"{self.path} is cut short at its very start")
                    raise FileError(f"{self.path} is {_SEALED if AGE_MAGIC.startswith(magic) else _NO_MCAP}")
                file.seek(0)
                yield file
        except ForeignError as error:
            raise FileError(f"{self.path} {error}") from error
        except OSError as error:
            raise FileError(f"{self.path} cannot be read: {error.strerror}") from error


_SEALED = "encrypted; `fusionnet decrypt` opens it with the secret key"
_NO_MCAP = "not a recording (MCAP); `fusionnet import` makes one from video, audio and IMU files"


def open_recordings(paths: Iterable[Path]) -> list[Recording]:
    """A folder stands for the recordings in it, in order of name. Each is opened once."""
    opened: dict[Path, Recording] = {}
    for path in paths:
        found = list(_in_folder(path)) if path.is_dir() else [Recording(path)]
        if not found:
            if any(path.glob(f"*{SUFFIX}{SEALED}")):
                raise FileError(f"all in {path} is {_SEALED}")
            raise FileError(f"{path} holds no recording (*{SUFFIX})")
        opened |= {one.path.resolve(): one for one in found}
    return list(opened.values())


def _in_folder(folder: Path) -> Iterator[Recording]:
    for path in sorted(folder.glob(f"[!.]*{SUFFIX}")):
        try:
            yield Recording(path)
        except StubError as error:
            log.warning("%s, and is skipped", error)


def save_recording(path: Path, heading: Heading, events: Iterable[Event], force: bool = False) -> None:
    with new_file(path, force, private=True) as file:
        encoder = Encoder(file, heading)
        synced_ns = None
        for event in events:
            encoder.write(event)
            if synced_ns is None or event.t_ns - synced_ns >= SECOND_NS // 2:  # a cut loses a whole chunk
                encoder.flush()
                synced_ns = event.t_ns
        encoder.finish()
