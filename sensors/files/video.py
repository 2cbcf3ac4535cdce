"""Video files."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from av import VideoFrame
from av.format import Flags

from sensors.files.errors import FileError
from sensors.files.media import open_media
from sensors.samples import SECOND_NS

LONGEST_SIDE_PX = 1280  # larger pictures are shrunk, as the network sees far less
_SEAM_S = 10


def upright(frame: VideoFrame, longest_side_px: int) -> np.ndarray:
    """RGB pixels, turned as a player would show them."""
    shrink = min(longest_side_px / max(frame.width, frame.height), 1)
    width, height = (max(round(side * shrink), 1) for side in (frame.width, frame.height))
    rgb = frame.to_ndarray(width=width, height=height, format="rgb24")
    return np.ascontiguousarray(np.rot90(rgb, round(frame.rotation / 90)))


def read_pictures(path: Path, least_px: int | None = None) -> Iterator[tuple[int, np.ndarray]]:
    """Each frame's nanoseconds from the first, and its picture, halved for as long as it keeps `least_px`."""
    with open_media(path) as container:
        if not container.streams.video:
            raise FileError(f"{path} has no video")
        stream = container.streams.video[0]
        period_s = 1 / float(stream.guessed_rate or 25)
        # In formats made for joining, such as MPEG-TS, a leap is a seam and not a pause.
        longest_s = _SEAM_S if Flags(container.format.flags) & Flags.ts_discont else math.inf
        t_s, stamp_s = 0.0, None
        for frame in container.decode(stream):
            previous_s, stamp_s = stamp_s, math.nan if frame.pts is None else frame.time
            if previous_s is not None:
                t_s += stamp_s - previous_s if 0 < stamp_s - previous_s < longest_s else period_s
            halvings = max(min(frame.width, frame.height) // least_px, 1).bit_length() - 1 if least_px else 0
            longest_px = min(max(frame.width, frame.height) >> halvings, LONGEST_SIDE_PX)
            yield round(t_s * SECOND_NS), upright(frame, longest_px)
    if stamp_s is None:
        raise FileError(f"{path} has no frames")
