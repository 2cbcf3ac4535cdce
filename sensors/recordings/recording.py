"""A recording on disk: reading one, finished or not, and saving a whole one."""

import logging
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from mcap.reader import SeekingReader
from mcap.writer import MCAP0_MAGIC

from sensors.files.errors import FileError
from sensors.files.saving import new_file
from sensors.recordings.codec import DAMAGE, Decoder, Encoder, ForeignError, Heading
from sensors.recordings.events import Event, Input, Note, Start
from sensors.recordings.labels import Span
from sensors.samples import KINDS, SECOND_NS, Kind

log = logging.getLogger(__name__)

SUFFIX = ".mcap"


@dataclass(frozen=True)
class Survey:
    """Times are seconds from the recording's start."""

    takes: list[tuple[float, float]]
    spans: list[Span]
    kinds: tuple[Kind, ...]
    fingerprint: str  # of all but the labels

    @property
    def duration_s(self) -> float:
        return self.takes[-1][1]


class Recording:
    """Holds no more than a chunk of the file at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with self._decoder() as decoder:
                self.heading, first = decoder.heading, next(decoder.events(), None)
        except DAMAGE:
            first = None
        if not isinstance(first, Start):
            raise FileError(f"{path} is {'damaged' if self.is_finished else 'cut short'} at its very start")
        self.first = first

    def __str__(self) -> str:
        survey, size = self.survey, f"{self.path.stat().st_size / 1e6:.1f} MB"
        labels = f"{len(survey.spans)} labelled spans of {len({span.label for span in survey.spans})} states"
        recorded_s = sum(end_s - start_s for start_s, end_s in survey.takes)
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
        t_ns = self.start_ns
        try:
            with self._decoder() as decoder:
                for event in decoder.events():
                    t_ns = event.t_ns
                    yield event
        except DAMAGE as error:
            if self.is_finished:
                good_s = int(10 * self.seconds(t_ns)) / 10
                fix = f"copy it again, or keep the part before with `fusionnet trim --end {good_s - 0.1:.1f}`"
                raise FileError(f"{self.path} is damaged after {good_s} s; {fix}") from error

    @cached_property
    def survey(self) -> Survey:
        takes: list[tuple[float, float]] = []
        marks, kinds, checksum = [], set(), 0
        for event in self.events():
            t_s = self.seconds(event.t_ns)
            if isinstance(event, Note) and event.subject == "label":
                marks.append((t_s, event.text))
                continue
            if isinstance(event, Start):
                takes.append((t_s, t_s))
                checksum = zlib.crc32(repr(event.setup).encode() + event.snapshot, checksum)
            elif isinstance(event, Input):
                kinds.add(event.source.kind)
                checksum = zlib.crc32(event.payload, zlib.crc32(event.t_ns.to_bytes(8), checksum))
            takes[-1] = takes[-1][0], t_s
        end_s = takes[-1][1]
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
        """From the index, if the file has one."""
        if self.is_finished:
            with self.path.open("rb") as file:
                if summary := SeekingReader(file).get_summary():
                    return any(one.metadata.get("subject") == "label" for one in summary.channels.values())
        return any(isinstance(event, Note) and event.subject == "label" for event in self.events())

    @contextmanager
    def _decoder(self) -> Iterator[Decoder]:
        try:
            with self.path.open("rb") as file:
                if (magic := file.read(len(MCAP0_MAGIC))) != MCAP0_MAGIC:
                    what = "cut short at its very start" if MCAP0_MAGIC.startswith(magic) else _NO_MCAP
                    raise FileError(f"{self.path} is {what}")
                file.seek(0)
                yield Decoder(file)
        except ForeignError as error:
            raise FileError(f"{self.path} {error}") from error
        except OSError as error:
            raise FileError(f"{self.path} cannot be read: {error.strerror}") from error


_NO_MCAP = "not a recording (MCAP); `fusionnet import` makes one from video, audio and IMU files"


def open_recordings(paths: Iterable[Path]) -> list[Recording]:
    """A folder stands for the recordings in it, in order of name. Each is opened once."""
    files: dict[Path, Path] = {}
    for path in paths:
        found = sorted(path.glob(f"[!.]*{SUFFIX}")) if path.is_dir() else [path]
        if not found:
            raise FileError(f"{path} holds no recording (*{SUFFIX})")
        files |= {one.resolve(): one for one in found}
    return [Recording(path) for path in files.values()]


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
