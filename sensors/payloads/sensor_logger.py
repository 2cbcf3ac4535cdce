"""The Sensor Logger phone app's messages."""

import re
from collections import defaultdict
from typing import Any

import numpy as np

from sensors.payloads.envelope import MAX_SPAN_S, Decoded, PayloadError, stamp_ns
from sensors.payloads.imu import MAX_BATCH, motion, number
from sensors.samples import SECOND_NS
from sensors.vectors import Readings, Vector, joined

SENSORS: dict[str, Vector] = {
    "totalacceleration": "total",
    "accelerometer": "linear",
    "gravity": "gravity",
    "gyroscope": "gyro",
}
_NAME = "Sensor Logger"
_SENDER = re.compile(rb'"deviceId"\s*:\s*"([\w-]{1,200})"')
_STALE_NS = 2 * SECOND_NS


def phone_of(payload: bytes) -> str | None:
    """The start of its id, without parsing the message. Many phones share one topic."""
    found = _SENDER.search(payload[:500]) or _SENDER.search(payload[-500:])
    return found[1][:36].decode() if found else None


class SensorLoggerReader:
    """Each sensor has its own times, and a batch may end between two readings of one moment."""

    def __init__(self) -> None:
        self._last: dict[Vector, tuple[int, list[float]]] = {}

    def read(self, entries: object) -> Decoded:
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise PayloadError('"payload" must be a list of readings')
        rows: dict[Vector, list[tuple[int, list[float]]]] = defaultdict(list)
        for entry in entries:
            if (name := SENSORS.get(str(entry.get("name")).lower())) and entry.get("values"):
                rows[name].append(_row(entry))
        if not rows.keys() & {"total", "linear"}:
            is_test = not any(entry.get("values") for entry in entries)
            if not is_test and not self._last:
                raise PayloadError("Sensor Logger sends no acceleration; switch its Accelerometer on")
            return Decoded(_NAME, [])
        times_ns = [t_ns for own in rows.values() for t_ns, _ in own]
        if (
            max(times_ns) - min(times_ns) >= MAX_SPAN_S * SECOND_NS
            or max(map(len, rows.values())) > MAX_BATCH
        ):
            raise PayloadError(f"a batch is under {MAX_SPAN_S} s and {MAX_BATCH} samples; shorten its period")
        for name in ("gravity", "gyro"):
            if name in self._last and abs(self._last[name][0] - min(times_ns)) < _STALE_NS:
                rows[name].append(self._last[name])
        self._last = {name: max(own) for name, own in rows.items()}
        series = joined({name: _readings(sorted(own)) for name, own in rows.items()})
        assert series
        return Decoded(_NAME, list(map(motion, series[1].tolist())), series[0].tolist())


def _row(entry: dict[str, Any]) -> tuple[int, list[float]]:
    t_ns, values = stamp_ns(entry.get("time"), 1e-9), entry["values"]
    if t_ns is None or not isinstance(values, dict):
        raise PayloadError('each reading needs "time", and x, y and z in "values"')
    return t_ns, [number(values.get(axis), axis) for axis in "xyz"]


def _readings(rows: list[tuple[int, list[float]]]) -> Readings:
    return np.array([t_ns for t_ns, _ in rows]), np.array([values for _, values in rows])
