"""A tape over MQTT. Each batch is a small MCAP file, in numbered pieces that any broker takes."""

import io
import struct
from collections.abc import Iterator

from pydantic import BaseModel, Field

from sensors.recordings.codec import DAMAGE, Decoder, Encoder, ForeignError, Heading
from sensors.recordings.events import Event, Start
from sensors.topics import output_topic

RENEW_S, LEASE_S = 1, 15
_PIECE_BYTES = 250_000
_HEADER = struct.Struct("<Q??")  # its number, and whether it is the first and the last of its batch


class Request(BaseModel):
    """The payload of `cmd/record`, which a recorder repeats for as long as it wants its tape."""

    id: str = Field(pattern=r"^[0-9a-f]{8,32}$")
    starts: int = 0  # each new number asks for a new `Start`
    stop: bool = False


def tape_topic(space: str, recorder: str) -> str:
    return output_topic(space, f"tape/{recorder}")


class Cutter:
    def __init__(self, space: str) -> None:
        self._heading, self._count = Heading(space, ""), 0

    def pieces(self, events: list[Event]) -> Iterator[bytes]:
        encoder = Encoder(file := io.BytesIO(), self._heading, compress=False)
        for event in events:
            encoder.write(event)
        encoder.finish()
        data = file.getvalue()
        for at in range(0, len(data), _PIECE_BYTES):
            self._count += 1
            yield (
                _HEADER.pack(self._count, at == 0, at + _PIECE_BYTES >= len(data))
                + data[at : at + _PIECE_BYTES]
            )


class Joiner:
    """After a piece is lost, it gives nothing until the next `Start`."""

    def __init__(self) -> None:
        self.is_broken = False
        self._count = 0
        self._batch: list[bytes] = []
        self._has_begun = False

    def events(self, piece: bytes) -> list[Event]:
        try:
            number, is_first, is_last = _HEADER.unpack_from(piece)
            if number != self._count + 1:
                self.is_broken, self._batch = True, []
            self._count = number
            if is_first or self._batch:
                self._batch.append(piece[_HEADER.size :])
            if not (is_last and self._batch):
                return []
            data, self._batch = b"".join(self._batch), []
            events = list(Decoder(io.BytesIO(data)).events())
        except (ForeignError, *DAMAGE):
            self.is_broken = True
            return []
        if self.is_broken or not self._has_begun:
            events = events[
                next((at for at, one in enumerate(events) if isinstance(one, Start)), len(events)) :
            ]
            self.is_broken, self._has_begun = not events, True
        return events
