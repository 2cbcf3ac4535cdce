"""The daemon's figures for Prometheus."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, disable_created_metrics
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from daemon.child import restarts
from fusionnet.inference.reading import Reading

_AGES_S = (0.015, 0.025, 0.05, 0.1, 0.25, 1)
# Each metric's labels and meaning. Those that end in _total are counters.
FAMILIES = {
    "broker_connected": ((), "Whether inputs can be received"),
    "pipeline_late_seconds": ((), "How long an input now waits for its thread"),
    "refused_total": ((), "Messages that no space took, or that found the queue full"),
    "child_restarts_total": (("child",), "Child processes that were started again"),
    "tasks": ((), "Tasks on the event loop"),
    "state": (("space", "state"), "1 for the present state"),
    "outputs_dropped_total": (("space",), "Messages that the broker was away or too slow for"),
    "device_up": (("space", "device"), "0 for a known device that is missing"),
    "device_messages_total": (("space", "device"), "Messages received"),
    "device_dropped_total": (("space", "device", "reason"), "Messages that were malformed, late or shed"),
    "device_rate_hertz": (("space", "device"), "Frames or samples a second"),
    "device_lateness_seconds": (("space", "device"), "From capture to arrival"),
    "device_clock_offset_seconds": (("space", "device"), "How far its clock is ahead"),
}


@dataclass
class Seen:
    reading: Reading
    health: dict[str, Any] = field(default_factory=dict)
    known: list[str] = field(default_factory=list)  # only these get series, so a flood of names makes none


@dataclass(frozen=True)
class Vitals:
    is_connected: bool
    late_s: float


class Metrics:
    def __init__(self, spaces: Mapping[str, Seen], vitals: Callable[[], Vitals]) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry, self._spaces, self._vitals = CollectorRegistry(), spaces, vitals
        about = "From the moment that a reading describes until it is sent; its count is of all readings"
        self._ages = Histogram(
            "fusionnet_reading_age_seconds", about, ["space"], registry=self.registry, buckets=_AGES_S
        )
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def reading(self, space: str, reading: Reading) -> None:
        # Bounded, since for a second after a step of the clock it is years.
        self._ages.labels(space).observe(min(max(time.time() - reading.t, 0), 10))

    def collect(self) -> Iterator[Metric]:
        families = {
            name: (CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily)(
                f"fusionnet_{name}", about, labels=labels
            )
            for name, (labels, about) in FAMILIES.items()
        }
        for name, value, *labels in self._samples():
            families[name].add_metric(labels, value)
        yield from families.values()

    def _samples(self) -> Iterator[tuple[Any, ...]]:
        vitals, reports = (
            self._vitals(),
            [own.health["daemon"] for own in self._spaces.values() if own.health],
        )
        yield "broker_connected", vitals.is_connected
        yield "pipeline_late_seconds", vitals.late_s
        yield "refused_total", max((one["refused"] + one["overflow"] for one in reports), default=0)
        yield "tasks", len(asyncio.all_tasks())
        yield from (("child_restarts_total", count, job) for job, count in restarts.items())
        for space, own in self._spaces.items():
            for state in dict.fromkeys([*own.reading.probabilities, own.reading.state]):
                yield "state", state == own.reading.state, space, state
            yield "outputs_dropped_total", own.health.get("outputs_dropped", 0), space
            for name in own.known:
                yield "device_up", name not in own.health["missing"], space, name
                if device := own.health["devices"].get(name):
                    yield from (
                        (metric, value, space, name, *more) for metric, value, *more in _of_device(device)
                    )


def _of_device(device: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
    yield "device_messages_total", device["messages"]
    yield "device_rate_hertz", device["rate_hz"]
    yield from (("device_dropped_total", count, reason) for reason, count in device["dropped"].items())
    for name in ("lateness", "clock_offset"):
        if (value_ms := device[f"{name}_ms"]) is not None:
            yield f"device_{name}_seconds", value_ms / 1000
