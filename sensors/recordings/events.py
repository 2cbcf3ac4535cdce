"""What a recording holds. Times are on the recording's own clock, which never goes back."""

from dataclasses import dataclass
from typing import Any, Literal

from sensors.routes import Source

Subject = Literal["reading", "label", "scene", "place", "epoch", "model", "end"]


@dataclass(frozen=True)
class Start:
    """Begins a take: a stretch that can be played with no knowledge of what came before it."""

    t_ns: int
    setup: dict[str, Any]  # as JSON
    snapshot: bytes = b""  # of a pipeline that was already running
    files: tuple[str, ...] = ()  # digests of those that it was imported from
    files_ns: int = 0  # and the time at which they began


@dataclass(frozen=True)
class Input:
    """A message as it was received, and what its topic was mapped to."""

    t_ns: int
    topic: str
    source: Source
    payload: bytes
    lost: int = 0  # messages on this topic that were dropped under overload since the last


@dataclass(frozen=True)
class Note:
    """A label, a scene or a place lasts until the next, and an empty one stands for none."""

    t_ns: int
    subject: Subject
    text: str = ""


Event = Start | Input | Note
