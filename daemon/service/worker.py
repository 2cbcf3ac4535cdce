"""The inference thread, which owns every space's pipeline."""

import logging
import time
from collections import deque
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, Literal

from daemon.config.schema import Config
from daemon.record.tape import Tape
from daemon.service.inbox import Inbox
from daemon.service.space import Space
from fusionnet.inference.pipeline import Onlooker, Pipeline
from fusionnet.inference.reading import Reading
from fusionnet.inference.settings import PipelineSettings
from fusionnet.model.bundle import Bundle
from sensors.alignment.health import DeviceHealth
from sensors.samples import MILLISECOND_NS, SECOND_NS, Frame
from sensors.topics import NAME_RULE, is_name

log = logging.getLogger(__name__)

_REPORT_NS = SECOND_NS
_CLOCK_STEP_NS = 20 * MILLISECOND_NS


@dataclass(frozen=True)
class Report:
    """A space's condition, once a second."""

    health: dict[str, Any]
    devices: dict[str, DeviceHealth]
    frames: dict[str, Frame]


class Worker:
    """The callbacks are called on the worker's thread, and its methods from any."""

    def __init__(
        self,
        config: Config,
        bundle_of: Callable[[str], Bundle],
        settings_of: Callable[[str], PipelineSettings],
        on_reading: Callable[[str, Reading], object],
        on_report: Callable[[str, Report], object],
    ) -> None:
        self.inbox = Inbox(config.inputs.router)
        self._config, self._bundle_of, self._settings_of = config, bundle_of, settings_of
        self._on_reading, self._on_report = on_reading, on_report
        self._spaces: dict[str, Space] = {}
        self._errands: deque[tuple[str, Callable[[Space], None]]] = deque()
        self._epoch_ns = time.time_ns() - time.monotonic_ns()
        self._refused = 0
        self._refusal: str | None = None
        self._stopping = False
        for space in config.spaces.announce:
            self._open(space, time.monotonic_ns())

    def run(self) -> None:
        report_ns = time.monotonic_ns()
        while not self._stopping:
            dues_ns = (space.pipeline.due_ns for space in self._spaces.values())
            inputs, now_ns = self.inbox.take(min([report_ns, *dues_ns]))
            for one in inputs:
                if space := self._open(one.source.space, one.t_ns):
                    space.receive(one)
            for space in self._spaces.values():
                space.advance(now_ns)
            while self._errands:
                name, errand = self._errands.popleft()
                if space := self._open(name, now_ns):
                    errand(space)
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

    def use(self, space: str, bundle: Bundle) -> None:
        self._ask(space, lambda own: own.use(bundle))

    def tune(self, space: str) -> None:
        """Takes up the space's settings again."""
        self._ask(space, lambda own: own.tune(self._settings_of(space)))

    def show(self, space: str, onlooker: Onlooker | None) -> None:
        self._ask(space, lambda own: own.pipeline.show(onlooker))

    def label(self, space: str, label: str) -> str:
        """Returns what it does, in words."""
        self._ask(space, lambda own: own.note("label", label))
        return f"labelling as {label}" if label else "not labelling"

    def describe(self, space: str, subject: Literal["scene", "place"], label: str | None) -> None:
        self._ask(space, lambda own: own.describe(subject, label))

    def tape(self, space: str, tape: Tape, on: bool) -> None:
        self._ask(space, lambda own: own.tape(tape, on))

    def _ask(self, space: str, errand: Callable[[Space], None]) -> None:
        self._errands.append((space, errand))
        self.inbox.wake()

    def _open(self, space: str, now_ns: int) -> Space | None:
        if space in self._spaces:
            return self._spaces[space]
        limit = self._config.spaces.max_spaces
        if not is_name(space):
            refusal = f"{space!r:.70} cannot name a space, which takes {NAME_RULE}"
        elif len(self._spaces) >= limit:
            refusal = f"space {space!r} is one more than the limit of {limit}; raise spaces.max_spaces"
        else:
            pipeline = Pipeline(self._bundle_of(space), self._settings_of(space), now_ns, self._epoch_ns)
            self._spaces[space] = Space(pipeline, now_ns, partial(self._on_reading, space))
            return self._spaces[space]
        self.refuse(refusal)
        return None

    def _follow_wall_clock(self) -> None:
        """Only a real step moves the epoch, or the noise of reading two clocks would get into every time."""
        before_ns, unix_ns, after_ns = time.monotonic_ns(), time.time_ns(), time.monotonic_ns()
        if not before_ns - _CLOCK_STEP_NS < unix_ns - self._epoch_ns < after_ns + _CLOCK_STEP_NS:
            self._epoch_ns = unix_ns - before_ns
            for space in self._spaces.values():
                space.set_epoch(self._epoch_ns)

    def _report(self, now_ns: int) -> None:
        daemon = {"refused": self._refused, "overflow": self.inbox.overflow, "last_error": self._refusal}
        for space, pipeline in ((name, own.pipeline) for name, own in self._spaces.items()):
            bundle, devices = pipeline.bundle, pipeline.health(now_ns)
            health = {
                "t": round((now_ns + self._epoch_ns) / SECOND_NS, 3),
                "devices": {name: asdict(device) for name, device in devices.items()},
                "refused": asdict(pipeline.refused),
                "model": {
                    "name": bundle.folder.name,
                    "digest": bundle.identity.digest,
                    "states": bundle.states,
                    "unfamiliar": pipeline.unfamiliar(now_ns),
                },
                "daemon": daemon,
            }
            self._on_report(space, Report(health, devices, pipeline.frames(now_ns)))
