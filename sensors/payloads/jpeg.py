"""Camera payloads."""

import re
import struct

import cv2
import numpy as np
import simplejpeg

from sensors.payloads.envelope import PayloadError
from sensors.samples import Frame

MAX_PIXELS = 36_000_000  # 8K video is 33 million
_MAX_SEGMENTS = 256  # cameras write about ten before the picture
_START_OF_SCAN = 0xDA
_FRAME_HEADERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_EXIF = 0xE1
_ORIENTATION = re.compile(rb"\x12\x01\x03\0\x01\0\0\0([\1-\x08])|\x01\x12\0\x03\0\0\0\x01\0([\1-\x08])")
_QUARTER_TURNS = (0, 0, 0, 2, 2, 3, 3, 1, 1)  # by orientation; a mirror image does no harm


def read_frame(data: bytes) -> Frame:
    """Checks that a JPEG is whole and of a sane size, without decoding it."""
    if not data.startswith(b"\xff\xd8"):
        raise PayloadError(f"not a JPEG: it starts with {data[:8]!r}")
    height = width = turns = 0
    at = 2
    for _ in range(_MAX_SEGMENTS):
        if at + 9 > len(data):
            raise PayloadError("the JPEG is cut short in its header")
        prefix, marker, length = struct.unpack_from(">BBH", data, at)
        if prefix != 0xFF or marker == _START_OF_SCAN:
            break
        if marker in _FRAME_HEADERS:
            height, width = struct.unpack_from(">HH", data, at + 5)
        if marker == _EXIF and (found := _ORIENTATION.search(data, at, at + min(length, 1024))):
            turns = _QUARTER_TURNS[(found[1] or found[2])[0]]
        at += 1 if marker == 0xFF else 2 + length  # 0xFF may pad the space between segments
    if marker != _START_OF_SCAN or not width * height:
        raise PayloadError("the JPEG's header is damaged")
    if width * height > MAX_PIXELS:
        raise PayloadError(f"{width}×{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")
    if data.rfind(b"\xff\xd9", at) < 0:
        raise PayloadError("the JPEG is cut short; lower the camera's quality or enlarge its buffer")
    return Frame(data, width, height, turns)


def decode_frame(frame: Frame, at_least_px: int) -> np.ndarray:
    """RGB pixels at the smallest scale, and so the lowest cost, that keeps both sides long enough."""
    shorter = min(frame.width_px, frame.height_px)
    by = next((by for by in (8, 4, 2) if shorter // by >= at_least_px), 1)
    least = {"min_width": -(-frame.width_px // by), "min_height": -(-frame.height_px // by)}
    # Strictly, since OpenCV fills what is missing with grey, which would look like motion.
    try:
        try:
            picture = simplejpeg.decode_jpeg(frame.jpeg, **least)
        except ValueError as error:
            if not _is_padding(frame.jpeg, str(error)):
                raise
            picture = simplejpeg.decode_jpeg(frame.jpeg, strict=False, **least)
    except ValueError as error:
        raise PayloadError(f"the JPEG is damaged and cannot be decoded ({error})") from error
    return np.ascontiguousarray(np.rot90(picture, frame.quarter_turns))


def _is_padding(jpeg: bytes, complaint: str) -> bool:
    """Many webcams put a few bytes, or a run of zeros, before a marker. Damage leaves more, of any kind."""
    if not (found := re.search(r"(\d+) extraneous bytes", complaint)):
        return False
    end = jpeg.rfind(b"\xff\xd9")
    return int(found[1]) <= 16 or not jpeg[end - int(found[1]) : end].strip(b"\0\xff")


def encode_frame(rgb: np.ndarray, quality: int = 85) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
