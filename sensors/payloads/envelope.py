"""What all payloads share: limits, timestamps, and the two ways to stamp binary data."""

import base64
import json
import struct

from sensors.samples import SECOND_NS

MAGIC = b"FNT1"
MAX_BYTES = 8_000_000  # a 4K frame at top quality is about 5 MB
MAX_SPAN_S = 10  # of one sound chunk or IMU batch
_HEADER = struct.Struct("<4sQ")
_MAX_STAMP_S = 9e9  # the year 2255; anything later is in some smaller unit


class PayloadError(ValueError):
    """A device sent something that cannot be used. The text is for the person who wired it up."""


def stamped(data: bytes, stamp_ns: int) -> bytes:
    return _HEADER.pack(MAGIC, stamp_ns // 1000) + data


def unwrap(payload: bytes) -> tuple[int | None, bytes]:
    """The timestamp in nanoseconds, if there is one, and the data behind it."""
    if payload.startswith(MAGIC):
        if len(payload) < _HEADER.size:
            raise PayloadError("FNT1 must be followed by 8 bytes of microseconds")
        return stamp_ns(_HEADER.unpack_from(payload)[1] / 1e6), payload[_HEADER.size :]
    # Bare PCM can begin with any bytes, a brace included, so the key has to be there too.
    if payload[:16].lstrip().startswith(b"{") and b'"data"' in payload:
        wrapper = parse_json(payload)
        if not isinstance(wrapper, dict) or not isinstance(wrapper.get("data"), str):
            raise PayloadError('"data" must be a base64 string')
        try:
            data = base64.b64decode("".join(wrapper["data"].split()), validate=True)
        except ValueError as error:
            raise PayloadError(f'"data" is not base64: {error}') from error
        return stamp_ns(wrapper.get("t")), data
    return None, payload


def parse_json(payload: bytes) -> object:
    try:
        return json.loads(payload)
    except RecursionError:
        raise PayloadError("the JSON is nested too deeply") from None
    except ValueError as error:
        raise PayloadError(f"not valid JSON: {error}") from error


def stamp_ns(seconds: object) -> int | None:
    """Rounded to microseconds, which is all that a float of Unix seconds holds."""
    if seconds is None:
        return None
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not abs(seconds) < 1e30:
        raise PayloadError(f'"t" must be a number of seconds, not {seconds!r:.40}')
    if abs(seconds) > _MAX_STAMP_S:
        raise PayloadError(f'timestamp {seconds:g} is too large: "t" is seconds, and FNT1 is microseconds')
    return round(seconds * 1e6) * (SECOND_NS // 1_000_000)
