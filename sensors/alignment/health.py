"""What is known of a device, and what its owner should change."""

from collections.abc import Iterator
from dataclasses import dataclass

from sensors.alignment.timing import Basis
from sensors.payloads.boards import TASMOTA
from sensors.preprocessing.condition import Condition
from sensors.samples import Kind

_LEAST_HZ: dict[Kind, float] = {"camera": 3, "imu": 10}  # the slowest that the network was trained on
_USUAL_RATES_HZ = (8000, 11_025, 16_000, 22_050, 32_000, 44_100, 48_000, 88_200, 96_000)


@dataclass(frozen=True)
class DeviceHealth:
    live: bool
    condition: Condition
    format: str | None
    rate_hz: float  # frames, or samples, a second
    lateness_ms: float | None
    clock: Basis
    clock_offset_ms: float | None
    clock_drift_ppm: float
    clock_steps: int
    reorder_window_ms: float
    messages: int
    dropped: dict[str, int]
    last_error: str | None
    advice: list[str]


def rate_advice(kind: Kind, form: str | None, rate_hz: float | None, sound_hz: int | None) -> Iterator[str]:
    """`rate_hz` is the measured rate, once there is one, and `sound_hz` the rate that a sound claims."""
    if form == TASMOTA and (rate_hz or 0) < 0.9 * _LEAST_HZ["imu"]:
        yield (
            "Tasmota is too slow for gestures: it reports every 10 s at best, and they need "
            "10 samples a second; flash the IMU sketch from the examples"
        )
    elif rate_hz is not None and rate_hz < 0.9 * _LEAST_HZ.get(kind, 0):
        wanted = "10 frames" if kind == "camera" else "50 samples"
        yield f"{rate_hz:.2g} a second is too slow for gestures; send {wanted} a second or more"
    elif rate_hz and sound_hz and not 0.8 < rate_hz / sound_hz < 1.25:
        likely_hz = min(_USUAL_RATES_HZ, key=lambda usual: abs(usual - rate_hz))
        yield (
            f"about {round(rate_hz, -2):.0f} samples come each second, but are read as {sound_hz} Hz; "
            f"unless some is being lost, set rate_hz = {likely_hz} or correct bits and channels"
        )


def clock_advice(basis: Basis, steps: int, messages: int) -> Iterator[str]:
    if basis == "repeating":
        yield "timestamps repeat, so they are ignored; give each sample its own, with decimals"
    elif steps > 5 + messages / 10:
        yield 'timestamps keep jumping; send "t" in seconds or set time_unit, and name each device apart'
