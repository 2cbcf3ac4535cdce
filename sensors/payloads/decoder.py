"""Tells which format a device's payload is in, and reads it."""

import re

from sensors.payloads import imu, osc
from sensors.payloads.boards import AxisReader, read_lines, read_tasmota
from sensors.payloads.envelope import MAX_BYTES, Decoded, PayloadError, parse_json, unwrap
from sensors.payloads.format import Format
from sensors.payloads.jpeg import read_frame
from sensors.payloads.sensor_logger import SensorLoggerReader
from sensors.payloads.sound import PcmFormat, read_sound
from sensors.samples import Kind

_NUMBERS = re.compile(rb"\s*[-+]?\.?\d")


class Decoder:
    """For one device, since some formats spread a sample over several messages."""

    DERIVED = ("_bare_pcm",)

    def __init__(self, kind: Kind, bare_pcm: PcmFormat) -> None:
        self._kind, self._bare_pcm = kind, bare_pcm
        self._axes, self._sensor_logger, self._osc = AxisReader(), SensorLoggerReader(), osc.OscReader()

    def decode(self, payload: bytes, form: Format) -> Decoded:
        if not payload:
            raise PayloadError("the payload is empty")
        if len(payload) > (limit := imu.MAX_BYTES if self._kind == "imu" else MAX_BYTES):
            raise PayloadError(f"{len(payload)} bytes is over the limit of {limit}")
        if self._kind == "imu":
            return self._motion(payload, form)
        stamp_ns, data = unwrap(payload, form.time_s)
        stamps_ns = None if stamp_ns is None else [stamp_ns]
        if self._kind == "camera":
            frame = read_frame(data)
            return Decoded(f"JPEG of {frame.width_px}×{frame.height_px}", [frame], stamps_ns)
        sound = read_sound(data, form.pcm or self._bare_pcm)
        name = f"{'WAV' if data.startswith(b'RIFF') else 'Bare PCM'} at {sound.rate_hz} Hz"
        return Decoded(name, [sound], stamps_ns)

    def _motion(self, payload: bytes, form: Format) -> Decoded:
        if form.axis:
            return self._axes.read(payload, form.axis, form)
        if form.columns:
            return read_lines(payload, form.columns, form)
        if payload.startswith(osc.STARTS):
            return self._osc.read(payload, form)
        if _NUMBERS.match(payload):
            fix = 'map the topic in [[inputs.mqtt]], with preset = "csv" or "axes"'
            raise PayloadError(f"bare numbers do not say their units; {fix}")
        match parsed := parse_json(payload):
            case {"MPU6050": fields}:
                return read_tasmota(fields, form)
            case {"payload": entries}:
                return self._sensor_logger.read(entries)
        return imu.read_batch(parsed, form)
