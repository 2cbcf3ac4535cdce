"""Video files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sensors.files.errors import FileError
from sensors.files.media import open_media
from sensors.samples import SECOND_NS

LONGEST_SIDE_PX = 1280  # larger pictures are shrunk, as the network sees far less


def read_pictures(path: Path) -> Iterator[tuple[int, np.ndarray]]:
    """Each frame's nanoseconds from the first, and its RGB pixels, upright as a player would show them."""
    with open_media(path) as container:
        if not container.streams.video:
            raise FileError(f"{path} has no video")
        stream = container.streams.video[0]
        first_s = None
        for index, frame in enumerate(container.decode(stream)):
            t_s = index / float(stream.guessed_rate or 25) if frame.pts is None else frame.time
            first_s = t_s if first_s is None else first_s
            shrink = min(LONGEST_SIDE_PX / max(frame.width, frame.height), 1)
            rgb = frame.to_ndarray(
                width=round(frame.width * shrink), height=round(frame.height * shrink), format="rgb24"
            )
            yield (
                round((t_s - first_s) * SECOND_NS),
                np.ascontiguousarray(np.rot90(rgb, round(frame.rotation / 90))),
            )
    if first_s is None:
        raise FileError(f"{path} has no frames")
