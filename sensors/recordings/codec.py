"""Events as MCAP records, and back."""

import json
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, get_args

from mcap import records
from mcap.exceptions import McapError
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.writer import CompressionType, Writer
from pydantic import TypeAdapter
from zstandard import ZstdError

from sensors.recordings.events import Event, Input, Note, Start, Subject
from sensors.routes import Source
from sensors.topics import output_topic

CHUNK_SIGN = b"\4\0\0\0zstd"  # in the header of each of a file's chunks
PROFILE, FORMAT = "fusionnet", 1
MAX_CHANNELS = 65_000  # MCAP numbers them with 16 bits
_MAX_RECORD_BYTES = 300_000_000  # the largest message that MQTT allows, and its chunk
_SOURCE = TypeAdapter(Source)
_SEQUENCES = 2**32

# What reading cut or damaged bytes can raise. A wild length is a MemoryError or an OverflowError.
DAMAGE = (McapError, ZstdError, ValueError, KeyError, MemoryError, OverflowError, struct.error)


class ForeignError(Exception):
    """Valid MCAP, but nothing that this version can read."""


@dataclass(frozen=True)
class Heading:
    space: str
    origin: str  # shared by the files of one session and by what is cut from them, whose times then agree


class Encoder:
    def __init__(self, file: IO[bytes], heading: Heading, compress: bool = True) -> None:
        self._space = heading.space
        self._writer = Writer(file, compression=CompressionType.ZSTD if compress else CompressionType.NONE)
        self._writer.start(PROFILE)
        self._writer.add_metadata(PROFILE, {"format": str(FORMAT), **vars(heading)})
        self._channels: dict[object, int] = {}
        self._sequences: dict[int, int] = {}

    @property
    def channels(self) -> int:
        return len(self._channels)

    def write(self, event: Event) -> None:
        """A gap in a channel's sequence numbers stands for lost messages, as MCAP intends."""
        match event:
            case Input():
                channel, data = self._input_channel(event.topic, event.source), event.payload
            case Start():
                about = json.dumps({"setup": event.setup, "files": event.files, "files_ns": event.files_ns})
                channel, data = self._own_channel("start"), about.encode() + b"\n" + event.snapshot
            case Note():
                channel, data = self._own_channel(event.subject), event.text.encode()
        lost = event.lost if isinstance(event, Input) else 0
        sequence = self._sequences[channel] = (self._sequences.get(channel, 0) + 1 + lost) % _SEQUENCES
        self._writer.add_message(channel, event.t_ns, data, event.t_ns, sequence)

    def flush(self) -> None:
        self._writer.flush()

    def finish(self) -> None:
        self._writer.finish()

    def _input_channel(self, topic: str, source: Source) -> int:
        if (topic, source) not in self._channels:
            about = {"source": _SOURCE.dump_json(source, exclude_defaults=True).decode()}
            self._channels[topic, source] = self._writer.register_channel(topic, "", 0, about)
        return self._channels[topic, source]

    def _own_channel(self, subject: str) -> int:
        if subject not in self._channels:
            topic, encoding = output_topic(self._space, subject), "json" if subject == "reading" else ""
            self._channels[subject] = self._writer.register_channel(topic, encoding, 0, {"subject": subject})
        return self._channels[subject]


class Decoder:
    """Reads from the front and never seeks, so an unfinished file gives all of its whole chunks."""

    def __init__(self, file: IO[bytes]) -> None:
        self._records = StreamReader(file, emit_chunks=True, record_size_limit=_MAX_RECORD_BYTES).records
        header = next(self._records)
        if not isinstance(header, records.Header):
            raise ValueError("it has no header")
        if header.profile != PROFILE:
            raise ForeignError(
                f"is an MCAP file from another program (profile {header.profile!r:.40}, written by "
                f"{header.library!r:.60}); export its video, sound or IMU samples, and use `fusionnet import`"
            )
        about = next(self._records)
        if not isinstance(about, records.Metadata):
            raise ValueError("it does not say its format")
        if about.metadata["format"] != str(FORMAT):
            raise ForeignError(f"is in format {about.metadata['format']!r:.20}; upgrade DeepFusionNet")
        self.heading = Heading(about.metadata["space"], about.metadata["origin"])

    def events(self) -> Iterator[Event]:
        channels: dict[int, tuple[records.Channel, Source | None]] = {}
        sequences: dict[int, int] = {}
        for record in self._unpacked():
            if isinstance(record, records.Channel):
                mapping = record.metadata.get("source")
                channels[record.id] = record, _SOURCE.validate_json(mapping) if mapping else None
            elif isinstance(record, records.Message):
                channel, source = channels[record.channel_id]
                lost = (record.sequence - sequences.get(channel.id, 0) - 1) % _SEQUENCES
                sequences[channel.id] = record.sequence
                if source:
                    yield Input(record.log_time, channel.topic, source, record.data, lost)
                elif (subject := channel.metadata["subject"]) == "start":
                    line, _, snapshot = record.data.partition(b"\n")
                    about = json.loads(line)
                    yield Start(
                        record.log_time, about["setup"], snapshot, tuple(about["files"]), about["files_ns"]
                    )
                else:
                    yield Note(record.log_time, _SUBJECTS[subject], record.data.decode())

    def _unpacked(self) -> Iterator[records.McapRecord]:
        for record in self._records:
            if isinstance(record, records.DataEnd):  # what follows is only an index
                return
            if not isinstance(record, records.Chunk):
                yield record
            elif record.uncompressed_size > _MAX_RECORD_BYTES:
                raise ValueError("a chunk is too large")
            else:
                yield from breakup_chunk(record, validate_crc=True)


_SUBJECTS: dict[str, Subject] = {subject: subject for subject in get_args(Subject)}
