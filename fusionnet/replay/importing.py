"""Files and simulations as the events of a recording."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from fusionnet.inference.settings import PipelineSettings
from fusionnet.replay.setup import Setup
from sensors.feed import Message
from sensors.files.clips import Clip
from sensors.files.feed import read_files
from sensors.recordings.events import Event, Input, Note
from sensors.routes import Source
from sensors.samples import SECOND_NS
from sensors.topics import input_topic


def take(
    messages: Iterable[Message],
    settings: PipelineSettings,
    space: str,
    device: str,
    start_ns: int = 0,
    label: str = "",
) -> Iterator[Event]:
    """Each message arrives the moment that it is sent."""
    yield Setup(start_ns, 0, settings).start(start_ns)
    if label:
        yield Note(start_ns, "label", label)
    now_ns = start_ns
    for message in messages:
        now_ns, source = max(now_ns, start_ns + message.sent_ns), Source(space, message.kind, device)
        yield Input(now_ns, input_topic(space, message.kind, device), source, message.payload(start_ns))
    yield Note(end_ns := now_ns + settings.streams.buffer_ns, "end")
    if label:
        yield Note(end_ns, "label")


def takes(clips: Iterable[Clip], settings: PipelineSettings, space: str, device: str) -> Iterator[Event]:
    """Each clip is a take of its own, so nothing of one is remembered in the next."""
    start_ns = 0
    for clip in clips:
        for event in take(
            read_files(clip.video, clip.audio, clip.imu), settings, space, device, start_ns, clip.label
        ):
            yield event
        start_ns = (event.t_ns // SECOND_NS + 2) * SECOND_NS


def origin_of(clips: Sequence[Clip]) -> str:
    """From the files' contents, so that importing them twice cannot pass for a separate recording."""
    digest = hashlib.sha256()
    for path in (path for clip in clips for path in (clip.video, clip.audio, clip.imu) if path):
        for file in filter(Path.is_file, sorted(path.iterdir()) if path.is_dir() else [path]):
            with file.open("rb") as opened:
                digest.update(hashlib.file_digest(opened, "sha256").digest())
    return digest.hexdigest()[:16]
