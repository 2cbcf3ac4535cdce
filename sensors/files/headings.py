"""What a column of an IMU table holds, from its heading."""

import re
from dataclasses import dataclass

from sensors.payloads.envelope import PayloadError
from sensors.payloads.sensor_logger import SENSORS
from sensors.units import ACCEL_UNITS, GYRO_UNITS, TIME_UNITS, split_at_axis, unit_name
from sensors.vectors import Vector

# The best first: a spreadsheet rounds Sensor Logger's `time`, and leaves its `seconds_elapsed` alone.
TIMES = ("seconds elapsed", "t", "time", "timestamp", "millis", "micros")
_IMPLIED = {"millis": "ms", "micros": "us"}
_UNIT = re.compile(r"[(\[](.*)[)\]]|[_ ](s|ms|us|ns|g|mg|dps)$")
_PHYPHOX: dict[str, Vector] = {"linear": "linear", "gravity": "gravity", "gyro": "gyro", "accel": "total"}


@dataclass(frozen=True)
class Heading:
    vector: Vector | None  # None for a time
    name: str  # one of TIMES, or x, y or z
    unit: str | None

    @property
    def label(self) -> str:
        return "t" if self.vector is None else ("g" if self.vector == "gyro" else "a") + self.name

    @property
    def scale(self) -> float:
        known = TIME_UNITS if self.vector is None else GYRO_UNITS if self.vector == "gyro" else ACCEL_UNITS
        if self.unit is not None and self.unit not in known:
            raise PayloadError(
                f"{self.label} is in {self.unit!r:.30}; the known units are {', '.join(known)}"
            )
        return known[self.unit] if self.unit else 1.0


def read_headings(cells: list[str], file_name: str) -> list[Heading | None]:
    """None for a column of something else. The phone apps name the sensor only in the file's name."""
    from_logger = any(_words(cell) == TIMES[0] for cell in cells)
    return [_heading(cell.strip().lower(), _words(file_name), from_logger) for cell in cells]


def _heading(cell: str, file_name: str, from_logger: bool) -> Heading | None:
    found = _UNIT.search(cell)
    name, unit = _words(_UNIT.sub("", cell)), unit_name(found[1] or found[2] or "") if found else None
    if name in TIMES:
        return Heading(None, name, unit or _IMPLIED.get(name))
    sensor, _, axis = name.rpartition(" ")
    vector: Vector | None = None
    if from_logger:
        sensor = (sensor or file_name).replace(" ", "")
        vector = next(
            (v for key, v in SENSORS.items() if key in sensor and "uncalibrated" not in sensor), None
        )
    elif parts := split_at_axis(_UNIT.sub("", cell) if found and found[1] is not None else cell):
        _, found_axis, rest = parts
        unit = unit_name(rest.strip(" _-")) or unit
        is_linear = "linear" in name or "user" in name
        vector, axis = "gyro" if found_axis[0] == "g" else "linear" if is_linear else "total", found_axis[1]
    elif sensor == "gravity" or (not sensor and unit in {*ACCEL_UNITS, *GYRO_UNITS}):
        by_name = next(
            (v for key, v in _PHYPHOX.items() if key in (sensor or file_name) and v != "gyro"), None
        )
        vector = "gyro" if unit in GYRO_UNITS else by_name or "total"
    return Heading(vector, axis, unit or None) if vector and axis in ("x", "y", "z") else None


def _words(text: str) -> str:
    return re.sub(r"[\W_]+", " ", text.lower()).strip()
