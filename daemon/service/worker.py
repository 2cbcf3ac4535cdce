"""The inference thread, which owns every space's pipeline."""

import logging
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from daemon.config.schema import Config
from daemon.service.inbox import Inbox
from fusionnet.inference.pipeline import Pipeline
from fusionnet.inference.reading import Reading
from fusionnet.model.bundle import Bundle
from sensors.samples import MILLISECOND_NS, SECOND_NS, Frame
from sensors.topics import NAME_RULE, is_name

log = logging.getLogger(__name__)

_REPORT_NS = SECOND_NS
_CLOCK_STEP_NS = 20 * MILLISECOND_NS


@dataclass(frozen=True)
class Report:
    """A space's condition, once a second."""

    health: dict[str, Any]
    frame: Frame | None


class Worker:
    """The callbacks are called on the worker's thread."""

    def __init__(
        self,
        config: Config,
        bundle: Bundle,
        on_reading: Callable[[str, Reading], object],
        on_report: Callable[[str, Report], object],
    ) -> None:
        self.inbox = Inbox(config.inputs.router)
        self.scenes: dict[str, str | None] = {}  # written by the slow lane
        self._config, self._bundle = config, bundle
        self._on_reading, self._on_report = on_reading, on_report
        self._pipelines: dict[str, Pipeline] = {}
        self._epoch_ns = time.time_ns() - time.monotonic_ns()
        self._refused = 0
        self._refusal: str | None = None
        self._stopping = False
        for space in config.spaces.announce:
            self._open(space, time.monotonic_ns())

    def run(self) -> None:
        report_ns = time.monotonic_ns()
        while not self._stopping:
            deliveries, now_ns = self.inbox.take(
                min([report_ns, *(p.due_ns for p in self._pipelines.values())])
            )
            for one in deliveries:
                space = one.source.space
                if pipeline := self._pipelines.get(space) or self._open(space, one.arrival_ns):
                    kind, device, form = one.source.kind, one.source.device, one.source.form
                    self._emit(
                        space, pipeline.receive(kind, device, one.payload, one.arrival_ns, one.lost, form)
                    )
            for space, pipeline in self._pipelines.items():
                pipeline.scene = self.scenes.get(space)
                self._emit(space, pipeline.advance(now_ns))
            if now_ns >= report_ns:
                self._follow_wall_clock()
                self._report(now_ns)
                report_ns = now_ns + _REPORT_NS

    def stop(self) -> None:
        self._stopping = True
        self.inbox.wake()

    def refuse(self, reason: str) -> None:
        """Counts a message that belongs to no space."""
        if not self._refused:
            log.warning("%s", reason)
        self._refused, self._refusal = self._refused + 1, reason

    def _emit(self, space: str, readings: list[Reading]) -> None:
        for reading in readings:
            self._on_reading(space, reading)

    def _open(self, space: str, now_ns: int) -> Pipeline | None:
        limit = self._config.spaces.max_spaces
        if not is_name(space):
            refusal = f"{space!r:.70} cannot name a space, which takes {NAME_RULE}"
        elif len(self._pipelines) >= limit:
            refusal = f"space {space!r} is one more than the limit of {limit}; raise spaces.max_spaces"
        else:
            self._pipelines[space] = Pipeline(
                self._bundle, self._config.pipeline(space), now_ns, self._epoch_ns
            )
            return self._pipelines[space]
        self.refuse(refusal)
        return None

    def _follow_wall_clock(self) -> None:
        """Only a real step moves the epoch, or the noise of reading two clocks would get into every time."""
        before_ns, unix_ns, after_ns = time.monotonic_ns(), time.time_ns(), time.monotonic_ns()
        if not before_ns - _CLOCK_STEP_NS < unix_ns - self._epoch_ns < after_ns + _CLOCK_STEP_NS:
            self._epoch_ns = unix_ns - before_ns
            for pipeline in self._pipelines.values():
                pipeline.epoch_ns = self._epoch_ns

    def _report(self, now_ns: int) -> None:
        daemon = {"refused": self._refused, "overflow": self.inbox.overflow, "last_error": self._refusal}
        for space, pipeline in self._pipelines.items():
            health = {
                "t": round((now_ns + self._epoch_ns) / SECOND_NS, 3),
                "devices": {name: asdict(device) for name, device in pipeline.health(now_ns).items()},
                "refused": asdict(pipeline.refused),
                "daemon": daemon,
            }
            self._on_report(space, Report(health, pipeline.frame(now_ns)))
