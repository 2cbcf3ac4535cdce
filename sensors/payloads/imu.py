"""IMU payloads: one JSON sample, or a list of them."""

import json
from collections.abc import Iterable
from typing import Any

from sensors.payloads.envelope import MAX_SPAN_S, PayloadError, parse_json, stamp_ns
from sensors.samples import SECOND_NS, Motion

AXES = ("ax", "ay", "az", "gx", "gy", "gz")
MAX_BATCH = 2000
MAX_BYTES = 500 * MAX_BATCH
# Past these, the numbers are raw counts or degrees: they are 200 g and 6000°/s.
LIMITS = (2000.0,) * 3 + (105.0,) * 3


def read_motion(payload: bytes) -> tuple[list[int] | None, list[Motion]]:
    """The timestamps in nanoseconds, if the samples have them, and the samples."""
    if len(payload) > MAX_BYTES:
        raise PayloadError(f"{len(payload)} bytes is over the limit of {MAX_BYTES} for an IMU batch")
    parsed = parse_json(payload)
    batch: list[Any] = parsed if isinstance(parsed, list) else [parsed]
    if not 1 <= len(batch) <= MAX_BATCH:
        raise PayloadError(f"a batch holds 1 to {MAX_BATCH} samples, not {len(batch)}")
    samples = [read_sample(fields) for fields in batch]
    stamps = [stamp for fields in batch if (stamp := stamp_ns(fields.get("t"))) is not None]
    if not stamps:
        return None, samples
    if len(stamps) < len(samples):
        raise PayloadError('only some samples in the batch have "t"; stamp all of them or none')
    if max(stamps) - min(stamps) >= MAX_SPAN_S * SECOND_NS:
        raise PayloadError(f'the batch spans {MAX_SPAN_S} s or more; is "t" in seconds?')
    return stamps, samples


def encode_motion(stamps_ns: Iterable[int], rows: Iterable[Iterable[float]]) -> bytes:
    batch = [
        {
            "t": stamp / SECOND_NS,
            **{axis: round(float(value), 5) for axis, value in zip(AXES, row, strict=True)},
        }
        for stamp, row in zip(stamps_ns, rows, strict=True)
    ]
    return json.dumps(batch, separators=(",", ":")).encode()


def read_sample(fields: object) -> Motion:
    if not isinstance(fields, dict):
        raise PayloadError(f"a sample is a JSON object with {', '.join(AXES)}; got {fields!r:.40}")
    for axis, limit in zip(AXES, LIMITS, strict=True):
        if axis not in fields:
            raise PayloadError(f'"{axis}" is missing; send all of {", ".join(AXES)}, and 0 for one you lack')
        value = fields[axis]
        if type(value) not in (int, float) or value != value:
            raise PayloadError(f'"{axis}" must be a number, not {value!r:.40}')
        if abs(value) > limit:
            raise PayloadError(f'"{axis}" is {value!r:.20}, past {limit:g}; send m/s² and rad/s')
    return Motion(tuple(float(fields[axis]) for axis in AXES))
