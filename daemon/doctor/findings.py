"""Puts what was heard into words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from daemon.config.schema import RegionsConfig
from daemon.doctor.listen import Heard
from daemon.doctor.probe import RoundTrip
from daemon.doctor.strays import mapping_for
from daemon.doctor.words import changes_for, facts_of
from sensors.alignment.health import DeviceHealth

_HELD_MS, _SLOW_MS = 15, 50
_DEVICES = TypeAdapter(dict[str, DeviceHealth])


@dataclass(frozen=True)
class Finding:
    subject: str
    facts: list[str]
    changes: list[str]


def broker_finding(address: str, trip: RoundTrip | None, daemon_spaces: list[str]) -> Finding:
    facts = [f"A daemon serves {', '.join(daemon_spaces)}." if daemon_spaces else "No daemon is reporting."]
    changes = []
    if trip is None:
        changes.append(
            "this login cannot hear its own messages, so it may not see devices; use the daemon's login"
        )
    else:
        facts.insert(0, f"A small message comes back in {trip.alone_ms:.1f} ms.")
        if (held_ms := trip.following_ms - trip.alone_ms) > _HELD_MS:
            changes.append(
                f"it delays small messages by {held_ms:.0f} ms; add `set_tcp_nodelay true` to mosquitto.conf"
            )
        elif trip.alone_ms > _SLOW_MS:
            changes.append("the broker or the way to it is slow; run it on this computer, or use a cable")
    return Finding(f"Broker {address}", facts, changes)


def findings(heard: Heard, regions: RegionsConfig, seconds: float) -> list[Finding]:
    own, daemons = (
        {(space, name): one for space, report in reports.items() for name, one in _devices(report).items()}
        for reports in (heard.own, heard.daemons)
    )
    # A daemon also knows devices that have gone quiet or use UDP, and has listened long enough to see drift.
    devices = daemons | own | {name: one for name, one in daemons.items() if one.live and one.clock_drift_ppm}
    found = [
        Finding(f"{name} in {space}", list(facts_of(name, device)), list(changes_for(device)))
        for (space, name), device in sorted(devices.items())
    ]
    found += [*_refusals(heard), *_strays(heard)]
    if not found:
        check = "check each device's power, Wi-Fi, broker address, login and topic"
        found.append(Finding("Devices", [f"None sent anything in {seconds:g} s."], [check]))
    found += [
        Finding(topic, ["Only an old retained message, which is ignored."], [])
        for topic in sorted(heard.retained)
    ]
    return [*found, *_idle_regions(regions, list(devices))]


def _refusals(heard: Heard) -> Iterator[Finding]:
    reasons = [
        str(part["last_error"])
        for report in (*heard.own.values(), *heard.daemons.values())
        for key in ("refused", "daemon")
        if isinstance(report, dict) and isinstance(part := report.get(key), dict) and part.get("last_error")
    ]
    for report in heard.daemons.values():
        if isinstance(report, dict) and report.get("conflict"):
            yield Finding("Two daemons", [], [str(report["conflict"])])
    if reasons:
        yield Finding("Refused messages", [], list(dict.fromkeys(reasons)))


def _strays(heard: Heard) -> Iterator[Finding]:
    topics = {
        tuple(lines): topic for topic, start in heard.strays.items() if (lines := mapping_for(topic, start))
    }
    for mapping, topic in topics.items():
        change = "\n    ".join(["add this to the config:", *mapping] if mapping[1:] else mapping)
        yield Finding(topic, ["It looks like a sensor, but the daemon does not listen here."], [change])


def _idle_regions(regions: RegionsConfig, devices: list[tuple[str, str]]) -> Iterator[Finding]:
    cameras = [(space, name.removeprefix("camera/")) for space, name in devices if name.startswith("camera/")]
    for region in (*regions.ignore, *regions.watch):
        applies = [region.space in (None, space) and region.camera in (None, name) for space, name in cameras]
        if cameras and not any(applies):
            change = "it applies to no camera that is sending; check its camera and space"
            yield Finding(f"Region {list(region.box)}", [], [change])


def _devices(report: Any) -> dict[str, DeviceHealth]:
    try:
        return _DEVICES.validate_python(report["devices"])
    except (ValidationError, KeyError, TypeError):  # something else on the broker wrote it
        return {}
