"""Packs pictures, sound and motion into the messages of well-behaved devices."""

import heapq
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice
from operator import attrgetter

import numpy as np

from sensors.payloads.envelope import stamped
from sensors.payloads.imu import encode_motion
from sensors.payloads.jpeg import encode_frame
from sensors.payloads.sound import encode_sound
from sensors.samples import MILLISECOND_NS, Kind, Sound

SOUND_RATE_HZ = 44_100
CHUNK_SAMPLES = SOUND_RATE_HZ // 50
_AHEAD = 32
_BATCH_NS = 40 * MILLISECOND_NS  # five samples at 100 Hz


@dataclass(frozen=True)
class Message:
    """Times count from the start of the file or simulation, until `payload` is told when that was."""

    kind: Kind
    sent_ns: int
    stamps_ns: list[int]
    data: bytes | list[np.ndarray]
    device: str | None = None  # None leaves the name to whoever sends it

    def payload(self, start_ns: int = 0) -> bytes:
        stamps_ns = [start_ns + stamp_ns for stamp_ns in self.stamps_ns]
        if isinstance(self.data, bytes):
            return stamped(self.data, stamps_ns[0])
        return encode_motion(stamps_ns, self.data)


def camera_feed(pictures: Iterable[tuple[int, np.ndarray]]) -> Iterator[Message]:
    for t_ns, rgb in pictures:
        yield Message("camera", t_ns, [t_ns], encode_frame(rgb))


def mic_feed(chunks: Iterable[Sound]) -> Iterator[Message]:
    t_ns = 0
    for chunk in chunks:
        yield Message("mic", t_ns + chunk.duration_ns, [t_ns], encode_sound(chunk))
        t_ns += chunk.duration_ns


def imu_feed(samples: Iterable[tuple[int, np.ndarray]]) -> Iterator[Message]:
    stamps_ns: list[int] = []
    rows: list[np.ndarray] = []
    for t_ns, row in samples:
        if rows and t_ns - stamps_ns[0] > _BATCH_NS:
            yield Message("imu", stamps_ns[-1], stamps_ns, rows)
            stamps_ns, rows = [], []
        stamps_ns.append(t_ns)
        rows.append(row)
    if rows:
        yield Message("imu", stamps_ns[-1], stamps_ns, rows)


def merged(feeds: Iterable[Iterable[Message]]) -> Iterator[Message]:
    return iter(heapq.merge(*feeds, key=attrgetter("sent_ns")))


def ahead(messages: Iterator[Message]) -> Iterator[Message]:
    """Makes them on another thread, a little before they are wanted. An error comes in its turn."""

    def some() -> tuple[list[Message], Exception | None]:
        made: list[Message] = []
        try:
            made.extend(islice(messages, _AHEAD))
        except Exception as error:  # noqa: BLE001 - raised below
            return made, error
        return made, None

    with ThreadPoolExecutor(1) as thread:
        made, error = some()
        while made and not error:
            coming = thread.submit(some)
            yield from made
            made, error = coming.result()
    yield from made
    if error:
        raise error


def in_turn(feeds: Iterable[Iterable[Message]]) -> Iterator[Message]:
    """One after another, on one timeline."""
    start_ns = 0
    for feed in feeds:
        end_ns = start_ns
        for message in feed:
            end_ns = start_ns + message.sent_ns
            yield replace(message, sent_ns=end_ns, stamps_ns=[start_ns + t_ns for t_ns in message.stamps_ns])
        start_ns = end_ns + 10 * MILLISECOND_NS
