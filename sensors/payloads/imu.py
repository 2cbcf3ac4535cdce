"""The native IMU payload, one JSON sample or a list of them, and the checks that every sample must pass."""

import json
from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import median_low
from typing import Any

from sensors.payloads.envelope import MAX_SPAN_S, Decoded, PayloadError, is_number, stamp_ns
from sensors.payloads.format import NATIVE, Format
from sensors.samples import SECOND_NS, Motion
from sensors.units import AXES

MAX_BATCH = 2000
MAX_BYTES = 2_000_000
# Past these, the numbers are raw counts or degrees: they are 200 g and 6000°/s.
LIMITS = (2000.0,) * 3 + (105.0,) * 3


def read_batch(parsed: object, form: Format = NATIVE, name: str = "JSON") -> Decoded:
    batch: list[Any] = parsed if isinstance(parsed, list) else [parsed]
    if not 1 <= len(batch) <= MAX_BATCH:
        raise PayloadError(f"a batch holds 1 to {MAX_BATCH} samples, not {len(batch)}")
    scales = form.scales()
    samples = [read_sample(fields, scales) for fields in batch]
    stamps = [stamp for fields in batch if (stamp := stamp_ns(fields.get("t"), form.time_s)) is not None]
    if 0 < len(stamps) < len(samples):
        raise PayloadError('only some samples in the batch have "t"; stamp all of them or none')
    stamps = _bridged(stamps)
    if stamps and max(stamps) - min(stamps) >= MAX_SPAN_S * SECOND_NS:
        raise PayloadError(f'the batch spans {MAX_SPAN_S} s or more; is "t" in seconds?')
    return Decoded(name, samples, stamps or None)


def _bridged(stamps_ns: list[int]) -> list[int]:
    """If the clock wrapped or stepped within the batch, the samples before that are put on the new one."""
    gaps_ns = [later - earlier for earlier, later in pairwise(stamps_ns)]
    jumps = [at for at, gap in enumerate(gaps_ns) if not -SECOND_NS < gap < MAX_SPAN_S * SECOND_NS]
    if len(jumps) != 1 or len(gaps_ns) < 2:
        return stamps_ns
    shift_ns = gaps_ns.pop(jumps[0]) - median_low(gaps_ns)
    return [stamp + shift_ns * (at <= jumps[0]) for at, stamp in enumerate(stamps_ns)]


def encode_motion(stamps_ns: Iterable[int | None], rows: Iterable[Iterable[float]]) -> bytes:
    batch = [
        {
            "t": None if stamp is None else stamp / SECOND_NS,
            **{axis: round(float(value), 5) for axis, value in zip(AXES, row, strict=True)},
        }
        for stamp, row in zip(stamps_ns, rows, strict=True)
    ]
    return json.dumps(batch, separators=(",", ":")).encode()


def read_sample(fields: object, scales: Sequence[float] = NATIVE.scales()) -> Motion:
    if not isinstance(fields, dict):
        raise PayloadError(f"a sample is a JSON object with {', '.join(AXES)}; got {fields!r:.40}")
    try:
        return motion([fields[axis] for axis in AXES], scales)
    except KeyError as error:
        lack = f"send all of {', '.join(AXES)}, and 0 for one you lack"
        raise PayloadError(f'"{error.args[0]}" is missing; {lack}') from None


def motion(values: Iterable[object], scales: Sequence[float] = NATIVE.scales()) -> Motion:
    axes = []
    for axis, given, scale, limit in zip(AXES, values, scales, LIMITS, strict=True):
        value = (given if type(given) is float else number(given, axis)) * scale
        if not -limit <= value <= limit:
            number(given, axis)
            raise PayloadError(
                f'"{axis}" is {value:g}, past {limit:g}; use m/s² and rad/s, or name the units'
            )
        axes.append(value)
    return Motion(tuple(axes))


def number(value: object, name: str) -> float:
    if not is_number(value):
        raise PayloadError(f'"{name}" must be a number, not {value!r:.40}')
    return float(value)
