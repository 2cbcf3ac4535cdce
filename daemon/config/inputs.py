"""Settings that map a device's own topic, or a UDP port, to a space and a format."""

from dataclasses import dataclass, field
from ipaddress import IPv4Network
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from daemon.config.fields import Bits, Channels, Name, Port, Rate, Section
from sensors.payloads.format import Format
from sensors.payloads.sound import PcmFormat
from sensors.routes import Route, datagram_topic
from sensors.samples import MILLISECOND_NS, Kind
from sensors.topics import is_filter
from sensors.units import ACCEL_UNITS, AXES, GYRO_UNITS, TIME_UNITS, unit_name

_UNITS = ("accel_unit", "gyro_unit")
_PCM = ("rate_hz", "bits", "channels")


@dataclass(frozen=True)
class Preset:
    kind: Kind
    takes: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()  # what cannot be known, and so is never guessed
    implies: dict[str, Any] = field(default_factory=dict)
    topic: str | None = None  # where such a device usually publishes
    by_axis: bool = False
    sign: bytes = b""


PRESETS = {
    "jpeg": Preset("camera", ("time_unit",)),
    "wav": Preset("mic", ("time_unit",)),
    "hermes": Preset("mic", topic="hermes/audioServer/+/audioFrame"),
    "pcm": Preset("mic", (*_PCM, "time_unit"), ("rate_hz", "bits")),
    "inmp441": Preset("mic", (*_PCM, "time_unit"), ("rate_hz",), {"bits": 32}),
    "json": Preset("imu", (*_UNITS, "time_unit")),
    "csv": Preset("imu", (*_UNITS, "time_unit", "columns"), ("columns", *_UNITS)),
    "axes": Preset("imu", _UNITS, _UNITS, by_axis=True),
    "esphome": Preset(
        "imu", _UNITS, (), {"accel_unit": "m/s2", "gyro_unit": "deg/s"}, "+/sensor/+/state", True
    ),
    "tasmota": Preset("imu", _UNITS, topic="tele/+/SENSOR", sign=b"MPU6050"),
    "sensor-logger": Preset("imu", topic="sensor-logger"),
    "osc": Preset("imu", _UNITS),
}
_HINTS = {
    "accel_unit": '"m/s2", "g", "mg", or the counts in 1 g',
    "gyro_unit": '"rad/s", "deg/s", or the counts in 1 deg/s',
    "time_unit": '"s", "ms", "us" or "ns"',
    "columns": 'a list such as ["t", "ax", "ay", "az", "gx", "gy", "gz"], with "" for a column to skip',
    "rate_hz": "samples a second",
    "bits": "8, 16, 24 or 32",
}


def _unit(key: str, known: dict[str, float], counts: bool) -> BeforeValidator:
    def check(unit: object) -> object:
        if isinstance(unit, str) and unit_name(unit) in known:
            return unit_name(unit)
        if counts and type(unit) in (int, float) and isinstance(unit, int | float) and 1e-3 < unit < 1e9:
            return unit
        raise ValueError(f"use {_HINTS[key]}")

    return BeforeValidator(check)


def _size(unit: str | float | None, known: dict[str, float], counted: str) -> float | None:
    return known[unit] if isinstance(unit, str) else unit and known[counted] / unit


def _preset(name: str) -> str:
    if name.lower() not in PRESETS:
        raise ValueError(f"the presets are {', '.join(PRESETS)}")
    return name.lower()


def _columns(names: tuple[str, ...]) -> tuple[str, ...]:
    used = [name for name in names if name]
    if len(set(used)) < len(used) or set(used) - {"t"} not in (set(AXES), set(AXES[:3])):
        raise ValueError(f"use {_HINTS['columns']}; the gyroscope's three and t may be left out")
    return names


def _topic(text: str) -> str:
    if not is_filter(text) or text.startswith("$") or text != text.strip():
        raise ValueError(
            "write a topic such as a/b, in which + may stand for a level, and # for the last ones"
        )
    return text


def _sender(text: object) -> IPv4Network:
    try:
        network = IPv4Network(str(text), strict=False)
    except ValueError:
        raise ValueError('name each by its IPv4 address or network, as in ["192.168.1.50"]') from None
    if network.prefixlen < 8:
        raise ValueError("that would let anyone in; name the devices, or their own network")
    return network


class Input(Section):
    preset: Annotated[str, AfterValidator(_preset)]
    space: Name | None = None
    device: Name | None = None
    lag_ms: float = Field(0, ge=0, le=1000)
    accel_unit: Annotated[str | float, _unit("accel_unit", ACCEL_UNITS, True)] | None = None
    gyro_unit: Annotated[str | float, _unit("gyro_unit", GYRO_UNITS, True)] | None = None
    time_unit: Annotated[str, _unit("time_unit", TIME_UNITS, False)] | None = None
    columns: Annotated[tuple[str, ...], AfterValidator(_columns)] | None = None
    rate_hz: Rate | None = None
    bits: Bits | None = None
    channels: Channels | None = None

    @model_validator(mode="after")
    def _fits_the_preset(self) -> Self:
        preset, needs = PRESETS[self.preset], list(PRESETS[self.preset].needs)
        if self.columns and "columns" in preset.takes:
            needs += ["time_unit"] * ("t" in self.columns)
            needs = [key for key in needs if key != "gyro_unit" or "gx" in self.columns]
        for key in dict.fromkeys((*_HINTS, *_PCM)):
            if getattr(self, key) is None and key in needs:
                raise ValueError(f'preset "{self.preset}" needs {key}: {_HINTS[key]}')
            if getattr(self, key) is not None and key not in preset.takes:
                raise ValueError(f'preset "{self.preset}" has no use for {key}')
        return self

    def _route(self, topic: str, short_names: bool) -> Route:
        preset = PRESETS[self.preset]
        own = self.model_copy(update={k: v for k, v in preset.implies.items() if getattr(self, k) is None})
        form = Format(
            _size(own.accel_unit, ACCEL_UNITS, "g"),
            _size(own.gyro_unit, GYRO_UNITS, "deg/s"),
            TIME_UNITS[own.time_unit or "s"],
            own.columns,
            pcm=PcmFormat(own.rate_hz, own.channels or 1, own.bits) if own.rate_hz and own.bits else None,
            lag_ns=round(own.lag_ms * MILLISECOND_NS),
        )
        return Route(
            topic, preset.kind, form, self.space, self.device, short_names, preset.sign, preset.by_axis
        )


class MqttInput(Input):
    topic: Annotated[str, AfterValidator(_topic)] | None = None

    @model_validator(mode="after")
    def _has_a_topic(self) -> Self:
        if not (self.topic or PRESETS[self.preset].topic):
            raise ValueError(f'preset "{self.preset}" needs the topic that the device publishes to')
        return self

    @property
    def route(self) -> Route:
        usual = PRESETS[self.preset].topic or ""
        return self._route(self.topic or usual, short_names="+" in usual and self.topic in (None, usual))


class UdpInput(Input):
    port: Port
    senders: list[Annotated[IPv4Network, BeforeValidator(_sender)]] = Field(min_length=1)

    @model_validator(mode="after")
    def _has_no_topics(self) -> Self:
        if PRESETS[self.preset].by_axis:
            raise ValueError(f'preset "{self.preset}" reads the axis from a topic, which a datagram lacks')
        return self

    @property
    def route(self) -> Route:
        return self._route(datagram_topic(self.port, "+"), short_names=True)


def _one_for_each_port(inputs: list[UdpInput]) -> list[UdpInput]:
    if len({one.port for one in inputs}) < len(inputs):
        raise ValueError("give each block a port of its own; one block can name several senders")
    return inputs


class InputsConfig(Section):
    mqtt: list[MqttInput] = []
    udp: Annotated[list[UdpInput], AfterValidator(_one_for_each_port)] = []

    @property
    def routes(self) -> list[Route]:
        return [*(one.route for one in self.mqtt), *(one.route for one in self.udp)]
