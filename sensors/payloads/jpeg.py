"""Camera payloads."""

import struct

import cv2
import numpy as np

from sensors.payloads.envelope import PayloadError
from sensors.samples import Frame

MAX_PIXELS = 36_000_000  # 8K video is 33 million
_MAX_SEGMENTS = 256  # cameras write about ten before the picture
_START_OF_SCAN = 0xDA
_FRAME_HEADERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_REDUCED = {8: cv2.IMREAD_REDUCED_COLOR_8, 4: cv2.IMREAD_REDUCED_COLOR_4, 2: cv2.IMREAD_REDUCED_COLOR_2}


def read_frame(data: bytes) -> Frame:
    """Checks that a JPEG is whole and of a sane size, without decoding it."""
    if not data.startswith(b"\xff\xd8"):
        raise PayloadError(f"not a JPEG: it starts with {data[:8]!r}")
    height = width = 0
    at = 2
    for _ in range(_MAX_SEGMENTS):
        if at + 9 > len(data):
            raise PayloadError("the JPEG is cut short in its header")
        prefix, marker, length = struct.unpack_from(">BBH", data, at)
        if prefix != 0xFF or marker == _START_OF_SCAN:
            break
        if marker in _FRAME_HEADERS:
            height, width = struct.unpack_from(">HH", data, at + 5)
        at += 1 if marker == 0xFF else 2 + length  # 0xFF may pad the space between segments
    if marker != _START_OF_SCAN or not width * height:
        raise PayloadError("the JPEG's header is damaged")
    if width * height > MAX_PIXELS:
        raise PayloadError(f"{width}×{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")
    if data.rfind(b"\xff\xd9", at) < 0:
        raise PayloadError("the JPEG is cut short; lower the camera's quality or enlarge its buffer")
    return Frame(data, width, height)


def decode_frame(frame: Frame, at_least_px: int) -> np.ndarray:
    """RGB pixels at the smallest scale, and so the lowest cost, that keeps both sides long enough."""
    shorter = min(frame.width_px, frame.height_px)
    flag = next((flag for by, flag in _REDUCED.items() if shorter // by >= at_least_px), cv2.IMREAD_COLOR)
    picture = cv2.imdecode(np.frombuffer(frame.jpeg, np.uint8), flag)
    if picture is None:
        raise PayloadError("the JPEG is damaged and cannot be decoded")
    return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)


def encode_frame(rgb: np.ndarray, quality: int = 85) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
