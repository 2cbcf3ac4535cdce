"""Admits spaces, shares them among the inference threads, and passes on what is sent or asked of each."""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, Literal

import psutil

from daemon.config.schema import Config
from daemon.record.tape import Tape
from daemon.service.inbox import MAX_BYTES
from daemon.service.shift import Shift
from daemon.service.space import Space
from daemon.supervision.watchdog import Watchdog
from daemon.tasks import first_of, on_own_thread
from fusionnet.inference.pipeline import Onlooker, Pipeline
from fusionnet.inference.reading import Reading
from fusionnet.inference.settings import PipelineSettings
from fusionnet.model.bundle import Bundle
from sensors.alignment.health import DeviceHealth
from sensors.routes import Source
from sensors.samples import SECOND_NS, Frame
from sensors.topics import NAME_RULE, input_topic, is_name

log = logging.getLogger(__name__)

_SILENT_S = 5
_MOST_THREADS = 4  # a third of the work needs Python's one lock, so more would only wait


@dataclass(frozen=True)
class Report:
    """A space's condition, once a second."""

    health: dict[str, Any]
    devices: dict[str, DeviceHealth]
    frames: dict[str, Frame]


def _cores() -> int:
    own = psutil.Process()
    return len(own.cpu_affinity()) if hasattr(own, "cpu_affinity") else psutil.cpu_count() or 1


class Worker:
    """The callbacks are called on the inference threads, and its methods from any."""

    def __init__(
        self,
        config: Config,
        bundle_of: Callable[[str], Bundle],
        settings_of: Callable[[str], PipelineSettings],
        on_reading: Callable[[str, Reading], object],
        on_report: Callable[[str, Report], object],
    ) -> None:
        self._config, self._bundle_of, self._settings_of = config, bundle_of, settings_of
        self._on_reading, self._on_report = on_reading, on_report
        self._router = config.router
        self.threads = min(_cores(), _MOST_THREADS)
        self._shifts = [
            Shift(self._open, self._report, MAX_BYTES // self.threads) for _ in range(self.threads)
        ]
        self.spaces: list[str] = []  # in the order of their coming
        self.limit: int | None = None  # under overload, how many of them are served
        self._ranks: dict[str, int] = {}
        self._homes: dict[str, Shift] = {}
        self._heard_s: dict[str, float] = {}
        self._admitting = threading.Lock()
        self._refused = 0
        self._refusal: str | None = None
        for space in config.spaces.announced:
            self.announce(space)

    @property
    def busy_s(self) -> list[float]:
        return [shift.busy_ns / SECOND_NS for shift in self._shifts]

    @property
    def late_s(self) -> float:
        return max(shift.late_ns for shift in self._shifts) / SECOND_NS

    async def run(self, watchdog: Watchdog | None = None) -> None:
        """Until it is cancelled."""
        runs = [partial(shift.run, watchdog.part() if watchdog else lambda: None) for shift in self._shifts]
        try:
            await first_of(*map(on_own_thread, runs))
        finally:
            for shift in self._shifts:
                shift.stop()

    def announce(self, space: str) -> None:
        self._ask(space, lambda _: None)

    def put(self, topic: str, payload: bytes) -> None:
        if source := self._router.source(topic, payload):
            self._put(topic, source, payload)

    def put_own(self, source: Source, payload: bytes) -> None:
        """From a sensor that the daemon reads itself, in a format that no mapping may alter."""
        self._put(input_topic(source.space, source.kind, source.device), source, payload)

    def put_silent_last(self) -> None:
        """So that under a limit, no place is kept for a space that sends nothing."""
        with self._admitting:
            since_s = time.monotonic() - _SILENT_S
            self.spaces.sort(key=lambda space: self._heard_s.get(space, -math.inf) < since_s)
            self._ranks = {space: rank for rank, space in enumerate(self.spaces)}

    def refuse(self, reason: str) -> None:
        """Counts a message that no space takes."""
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

    def _put(self, topic: str, source: Source, payload: bytes) -> None:
        if (shift := self._shift_of(source.space)) and self._is_served(source.space):
            self._heard_s[source.space] = time.monotonic()
            shift.inbox.put(topic, source, payload)
        elif shift:
            self._refused += 1

    def _ask(self, space: str, errand: Callable[[Space], None]) -> None:
        if shift := self._shift_of(space):
            shift.ask(space, errand)

    def _shift_of(self, space: str) -> Shift | None:
        if space not in self._homes:
            self._admit(space)
        return self._homes.get(space)

    def _admit(self, space: str) -> None:
        spaces = self._config.spaces
        with self._admitting:
            if not is_name(space):
                self.refuse(f"{space!r:.70} cannot name a space, which takes {NAME_RULE}")
            elif spaces.only and space not in spaces.only:
                self.refuse(f"this daemon does not serve the space {space!r}; add it to spaces.only")
            elif space not in self._ranks and len(self.spaces) >= (limit := spaces.max_spaces):
                self.refuse(f"space {space!r} is one more than the limit of {limit}; raise spaces.max_spaces")
            elif space not in self._ranks:
                self._ranks[space] = len(self.spaces)
                self._homes[space] = self._shifts[len(self.spaces) % self.threads]
                self.spaces.append(space)

    def _is_served(self, space: str) -> bool:
        return (limit := self.limit) is None or self._ranks[space] < limit

    def _open(self, space: str, now_ns: int, epoch_ns: int) -> Space:
        pipeline = Pipeline(self._bundle_of(space), self._settings_of(space), now_ns, epoch_ns)
        return Space(pipeline, now_ns, partial(self._on_reading, space))

    def _report(self, name: str, space: Space, now_ns: int) -> None:
        pipeline, limit = space.pipeline, self.limit
        bundle, devices, refused = pipeline.bundle, pipeline.health(now_ns), asdict(pipeline.refused)
        if not self._is_served(name):
            full = f"this computer can keep up with only {limit} of its {len(self.spaces)} spaces"
            refused["last_error"] = (
                f"{full}, so this one's input, and any new space's, is refused until there is room"
            )
        health = {
            "t": round((now_ns + pipeline.epoch_ns) / SECOND_NS, 3),
            "devices": {name: asdict(device) for name, device in devices.items()},
            "refused": refused,
            "model": {
                "name": bundle.folder.name,
                "digest": bundle.identity.digest,
                "states": bundle.states,
                "unfamiliar": pipeline.unfamiliar(now_ns),
                "provider": bundle.cnn.provider,
            },
            "daemon": {
                "refused": self._refused,
                "overflow": sum(shift.inbox.overflow for shift in self._shifts),
                "last_error": self._refusal,
                "space_limit": limit,
            },
        }
        self._on_report(name, Report(health, devices, pipeline.frames(now_ns)))
