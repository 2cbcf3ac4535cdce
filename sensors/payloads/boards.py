"""What the usual firmware for an MPU6050 sends: Tasmota's JSON, a CSV line, or one number for each axis."""

import re
from typing import Any

from sensors.payloads.envelope import Decoded, PayloadError
from sensors.payloads.format import Format
from sensors.payloads.imu import MAX_BATCH, motion, number, read_batch
from sensors.payloads.rounds import Rounds
from sensors.units import AXES, GRAVITY_MPS2, GYRO_UNITS

TASMOTA = "Tasmota JSON"
_TASMOTA_KEYS = [f"{sensor}{axis}Axis" for sensor in ("Accel", "Gyro") for axis in "XYZ"]
# Tasmota leaves the chip at ±2 g and ±250°/s, and has no setting for either.
_TASMOTA_UNITS = (GRAVITY_MPS2 / 16384, GYRO_UNITS["deg/s"] / 131)


def read_tasmota(fields: object, form: Format) -> Decoded:
    """Its time is in whole seconds with no zone, which is worse than none."""
    if not isinstance(fields, dict) or not fields.keys() >= set(_TASMOTA_KEYS):
        raise PayloadError(f'"MPU6050" must hold {", ".join(_TASMOTA_KEYS)}')
    if "Yaw" in fields:
        raise PayloadError("this Tasmota sends angles in place of rotation; build it without USE_MPU6050_DMP")
    return Decoded(TASMOTA, [motion((fields[key] for key in _TASMOTA_KEYS), form.scales(*_TASMOTA_UNITS))])


def read_lines(payload: bytes, columns: tuple[str, ...], form: Format) -> Decoded:
    batch = []
    for line in payload.strip(b"\0 \r\n").split(b"\n", MAX_BATCH):
        cells = re.split(rb"\s*[,;]\s*|\s+", line.strip().rstrip(b",;"), maxsplit=len(columns))
        if len(cells) != len(columns):
            raise PayloadError(f"the line {line[:60]!r} does not fit columns = {list(columns)}")
        batch.append(dict.fromkeys(AXES, 0.0) | dict(zip(columns, map(_parsed, cells), strict=True)))
    return read_batch(batch, form, "CSV lines")


class AxisReader:
    def __init__(self) -> None:
        self._rounds: Rounds[float] = Rounds()

    def read(self, payload: bytes, axis: str, form: Format) -> Decoded:
        rounds = self._rounds.add(axis, number(_parsed(payload.strip(b"\0")), axis))
        if missing := [name for values in rounds for name in AXES[:3] if name not in values]:
            raise PayloadError(f"nothing comes for {missing[0]}; check that the topic filter takes it in")
        samples = [motion((values.get(name, 0) for name in AXES), form.scales()) for values in rounds]
        return Decoded("One number for each axis", samples)


def _parsed(text: bytes) -> Any:
    """Text that is no number is left for the error to quote."""
    try:
        return float(text)
    except ValueError:
        return text[:40].decode(errors="replace")
