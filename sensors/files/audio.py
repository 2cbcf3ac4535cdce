"""Audio files, and the sound tracks of videos."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import av

from sensors.files.errors import FileError
from sensors.files.media import open_media
from sensors.samples import Sound


def read_sounds(path: Path, rate_hz: int, chunk_samples: int) -> Iterator[Sound]:
    """The sound mixed down to mono, in chunks of one length but for the last."""
    with open_media(path) as container:
        if not container.streams.audio:
            raise FileError(f"{path} has no sound")
        # FFmpeg's own mix is louder than the mean of the channels, which is what a live chunk gets.
        resampler = av.AudioResampler("fltp", rate=rate_hz, frame_size=chunk_samples)
        empty = True
        try:
            for frame in chain(container.decode(audio=0), [None]):
                for chunk in resampler.resample(frame):
                    empty = False
                    yield Sound(chunk.to_ndarray().mean(0), rate_hz)
        except ValueError as error:
            raise FileError(f"{path} is damaged, or changes its format part-way: {error}") from error
    if empty:
        raise FileError(f"{path} has no sound")
