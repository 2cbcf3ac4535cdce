"""A device's health in plain words."""

from collections.abc import Iterator

from sensors.alignment.health import DeviceHealth

_LATE_MS, _WRONG_MS = 250, 50
_UPTIME_MS = 10 * 365 * 86_400_000


def facts_of(name: str, device: DeviceHealth) -> Iterator[str]:
    if device.format is None:
        yield f"None of its {device.messages} messages could be read."
        return
    unit = "frames" if name.startswith("camera") else "samples"
    yield f"{device.format}, " + (
        f"{float(f'{device.rate_hz:.3g}'):g} {unit} a second." if device.rate_hz else "now and then."
    )
    late = f"{device.lateness_ms or 0:.0f} ms"
    if device.clock == "trusted":
        yield f"Its clock keeps Unix time, and its messages arrive {late} late."
    elif device.clock == "estimated":
        error_ms = device.clock_offset_ms or 0
        drift = f" and drifts by {device.clock_drift_ppm:+.0f} ppm" if device.clock_drift_ppm else ""
        wrong = f"is {_span(abs(error_ms))} {'ahead' if error_ms > 0 else 'behind'}"
        wrong = "counts from its own start" if error_ms < -_UPTIME_MS else wrong
        yield f"Its clock {wrong}{drift}, which is allowed for."
        yield f"Its messages arrive {late} later than its quickest."
    else:
        yield "It sends no usable times, so how late it is cannot be measured."
    if device.condition == "dark":
        yield "The picture is too dark to make anything out."


def changes_for(device: DeviceHealth) -> Iterator[str]:
    if not device.live and device.format and device.messages > 5:
        yield "it has stopped sending; check its power and its network"
    if device.last_error:
        bad = device.dropped["malformed"]
        yield f"{bad} of {device.messages} messages were skipped; the last: " * bool(bad) + device.last_error
    yield from device.advice
    if (device.lateness_ms or 0) > _LATE_MS:
        clock = "; or else its clock is behind, which looks the same, so check its NTP" * (
            device.clock == "trusted"
        )
        yield f"it is late; send smaller batches or pictures, and turn off Wi-Fi power saving{clock}"
    if device.clock == "estimated" and _WRONG_MS < abs(device.clock_offset_ms or 0) < _UPTIME_MS:
        yield "for exact alignment, set its clock and this computer's from one NTP server"
    if device.dropped["late"] > device.messages / 20:
        yield "messages arrive out of order; check that no two devices share this name"


def _span(milliseconds: float) -> str:
    for unit, size in (("days", 86_400_000), ("hours", 3_600_000), ("s", 1000)):
        if milliseconds >= size:
            return f"{milliseconds / size:.1f} {unit}"
    return f"{milliseconds:.0f} ms"
