"""Files and simulations as the events of a recording."""

import hashlib
import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from fusionnet.inference.settings import PipelineSettings
from fusionnet.replay.setup import Setup
from sensors.feed import Message
from sensors.files.clips import Clip
from sensors.files.errors import FileError
from sensors.files.feed import read_files
from sensors.recordings.events import Event, Input, Note, Start
from sensors.routes import Source
from sensors.samples import SECOND_NS
from sensors.topics import input_topic

log = logging.getLogger(__name__)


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


def digests_of(clip: Clip) -> tuple[str, ...]:
    """Of its files' contents, so that importing them again cannot pass for new moments."""
    digests = []
    for path in dict.fromkeys(path for path in (clip.video, clip.audio, clip.imu) if path):
        digest = hashlib.sha256()
        try:
            for file in filter(Path.is_file, sorted(path.iterdir()) if path.is_dir() else [path]):
                with file.open("rb") as opened:
                    digest.update(hashlib.file_digest(opened, "sha256").digest())
        except OSError as error:
            raise FileError(f"{path} cannot be read: {error.strerror}") from error
        digests.append(digest.hexdigest()[:16])
    return tuple(digests)


def distinct(clips: Iterable[Clip]) -> dict[Clip, tuple[str, ...]]:
    """Each with its digests. A copy of a clip is left out, or one might be taught and the other scored."""
    firsts: dict[tuple[tuple[str, ...], str], Clip] = {}
    for clip in clips:
        if (first := firsts.setdefault((digests_of(clip), clip.label), clip)) is not clip:
            log.warning(
                "skipping %s, which is a copy of %s",
                *(one.video or one.audio or one.imu for one in (clip, first)),
            )
    return {clip: digests for (digests, _), clip in firsts.items()}


def origin_of(clips: Mapping[Clip, tuple[str, ...]]) -> str:
    return hashlib.sha256(repr(list(clips.values())).encode()).hexdigest()[:16]


def takes(
    clips: Iterable[tuple[Clip, tuple[str, ...]]], settings: PipelineSettings, space: str, device: str
) -> Iterator[Event]:
    """Each clip is a take of its own, so nothing of one is remembered in the next."""
    start_ns = 0
    for clip, digests in clips:
        messages = read_files(clip.video, clip.audio, clip.imu)
        for event in take(messages, settings, space, device, start_ns, clip.label):
            yield replace(event, files=digests, files_ns=start_ns) if isinstance(event, Start) else event
        start_ns = (event.t_ns // SECOND_NS + 2) * SECOND_NS
