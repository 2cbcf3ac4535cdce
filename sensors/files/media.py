"""Opens video and audio files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer

from sensors.files.errors import FileError


@contextmanager
def open_media(path: Path) -> Iterator[InputContainer]:
    """Failures while opening or decoding become a FileError."""
    try:
        # Local files only, or a playlist could make FFmpeg fetch from the network.
        with av.open(f"file:{path}", options={"protocol_whitelist": "file"}) as container:
            yield container
    except av.FFmpegError as error:
        raise FileError(f"{path} cannot be read as video or sound: {error.strerror}") from error


def length_s(path: Path | None) -> float | None:
    """If the file states one. A pipe is left unread."""
    if not path or not path.is_file():
        return None
    with open_media(path) as container:
        return container.duration and container.duration / av.time_base
