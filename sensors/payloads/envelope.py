"""What all payloads share: limits, timestamps, and the ways to wrap binary data."""

import base64
import json
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeGuard

import numpy as np

from sensors.samples import SECOND_NS, Sample

MAGIC = b"FNT1"
MAX_BYTES = 8_000_000  # a 4K frame at top quality is about 5 MB
MAX_SPAN_S = 10  # of one sound chunk or IMU batch
MAX_DEPTH = 32  # of JSON; the deepest that a known device sends is 4
_BASE64 = re.compile(rb'\s*"?(?:data:[\w/+;=.-]{0,60}base64,|(?=/9j/|UklGR))')  # a URI, a JPEG or a WAV
_NESTING = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)
_HEADER = struct.Struct("<4sQ")
MAX_STAMP_S = 4.5e9  # the year 2112; anything later is in some smaller unit


class PayloadError(ValueError):
    """A device sent something that cannot be used. The text is for the person who wired it up."""


@dataclass(frozen=True)
class Decoded:
    format: str  # in words
    samples: Sequence[Sample]  # none, from a message that is a test or a part of a sample
    stamps_ns: list[int] | None = None  # on the device's clock


def stamped(data: bytes, stamp_ns: int) -> bytes:
    return _HEADER.pack(MAGIC, stamp_ns // 1000) + data


def unwrap(payload: bytes, time_s: float = 1.0) -> tuple[int | None, bytes]:
    """The timestamp in nanoseconds, if there is one, and the data behind it. `time_s` is the unit of "t"."""
    if payload.startswith(MAGIC):
        if len(payload) < _HEADER.size:
            raise PayloadError("FNT1 must be followed by 8 bytes of microseconds")
        return stamp_ns(_HEADER.unpack_from(payload)[1] / 1e6), payload[_HEADER.size :]
    # Bare PCM can begin with any bytes, a brace included, so the key has to be there too.
    if payload[:16].lstrip().startswith(b"{") and b'"data"' in payload:
        wrapper = parse_json(payload)
        if not isinstance(wrapper, dict) or not isinstance(wrapper.get("data"), str):
            raise PayloadError('"data" must be a base64 string')
        return stamp_ns(wrapper.get("t"), time_s), _from_base64(wrapper["data"].encode(errors="replace"))
    return None, _from_base64(payload) if _BASE64.match(payload[:100]) else payload


def _from_base64(text: bytes) -> bytes:
    start = found.end() if (found := _BASE64.match(text[:100])) else 0
    digits = text[start:].translate(None, b' \t\r\n\0"').rstrip(b"=")
    try:
        return base64.b64decode(digits + b"=" * (-len(digits) % 4), validate=True)
    except ValueError as error:
        raise PayloadError(f"the data is not base64, or is cut short: {error}") from error


def parse_json(payload: bytes) -> object:
    if payload.count(b"[") + payload.count(b"{") > MAX_DEPTH:
        brackets = _NESTING[np.frombuffer(payload, np.uint8)]
        if brackets[brackets != 0].cumsum(dtype=np.int32).max() > MAX_DEPTH:
            raise PayloadError(f"the JSON is nested deeper than the limit of {MAX_DEPTH}")
    try:
        return json.loads(payload.rstrip(b"\0"))  # C strings are often sent with their end
    except (ValueError, RecursionError) as error:
        raise PayloadError(f"not valid JSON: {error}") from error


def is_number(value: object) -> TypeGuard[float]:
    """JSON also has booleans, NaN, infinity, and integers too long for a float."""
    return not isinstance(value, bool) and isinstance(value, int | float) and abs(value) < 1e30


def stamp_ns(time: object, unit_s: float = 1.0) -> int | None:
    """Rounded to microseconds, which is all that a float of Unix seconds holds."""
    if time is None:
        return None
    if not is_number(time):
        raise PayloadError(f'"t" must be a number of seconds, not {time!r:.40}')
    if abs(time * unit_s) > MAX_STAMP_S:
        units = '"t" is seconds unless time_unit says otherwise, and FNT1 is microseconds'
        raise PayloadError(f"timestamp {time:g} is too large: {units}")
    return round(time * (unit_s * 1e6)) * (SECOND_NS // 1_000_000)
