"""Admits spaces, shares them among the inference threads, and passes on what is sent or asked of each."""

import logging
import os
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, Literal

from daemon.config.schema import Config
from daemon.record.tape import Tape
from daemon.service.shift import Shift
from daemon.service.space import Space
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

_MOST_THREADS = 4  # a third of the work needs Python's one lock, so more would only wait


@dataclass(frozen=True)
class Report:
    """A space's condition, once a second."""

    health: dict[str, Any]
    devices: dict[str, DeviceHealth]
    frames: dict[str, Frame]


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
        self._shifts = [
            Shift(self._open, self._report) for _ in range(min(os.cpu_count() or 1, _MOST_THREADS))
        ]
        self._places: dict[str, tuple[Shift, int]] = {}  # with how many spaces came to that thread before
        self._admitting = threading.Lock()
        self._refused = 0
        self._refusal: str | None = None
        self._is_full = False
        for space in config.spaces.announced:
            self._ask(space, lambda _: None)

    async def run(self) -> None:
        """Until it is cancelled."""
        try:
            await first_of(*(on_own_thread(shift.run) for shift in self._shifts))
        finally:
            for shift in self._shifts:
                shift.stop()

    def put(self, topic: str, payload: bytes) -> None:
        if source := self._router.source(topic, payload):
            self._put(topic, source, payload)

    def put_own(self, source: Source, payload: bytes) -> None:
        """From a sensor that the daemon reads itself, in a format that no mapping may alter."""
        self._put(input_topic(source.space, source.kind, source.device), source, payload)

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
        if place := self._places.get(source.space) or self._admit(source.space):
            if self._has_room(*place):
                place[0].inbox.put(topic, source, payload)
            else:
                self._refused += 1

    def _ask(self, space: str, errand: Callable[[Space], None]) -> None:
        if place := self._places.get(space) or self._admit(space):
            place[0].ask(space, errand)

    def _admit(self, space: str) -> tuple[Shift, int] | None:
        spaces = self._config.spaces
        with self._admitting:
            if not is_name(space):
                self.refuse(f"{space!r:.70} cannot name a space, which takes {NAME_RULE}")
            elif spaces.only and space not in spaces.only:
                self.refuse(f"this daemon does not serve the space {space!r}; add it to spaces.only")
            elif space not in self._places and len(self._places) >= (limit := spaces.max_spaces):
                self.refuse(f"space {space!r} is one more than the limit of {limit}; raise spaces.max_spaces")
            elif space not in self._places:
                shift = min(self._shifts, key=lambda one: one.size)
                self._places[space], shift.size = (shift, shift.size), shift.size + 1
            return self._places.get(space)

    @staticmethod
    def _has_room(shift: Shift, rank: int) -> bool:
        """The spaces that came first keep their places."""
        return (limit := shift.capacity.limit) is None or rank < limit

    def _open(self, space: str, now_ns: int, epoch_ns: int) -> Space:
        pipeline = Pipeline(self._bundle_of(space), self._settings_of(space), now_ns, epoch_ns)
        return Space(pipeline, now_ns, partial(self._on_reading, space))

    def _report(self, name: str, space: Space, now_ns: int) -> None:
        pipeline, limits = space.pipeline, [shift.capacity.limit for shift in self._shifts]
        bundle, devices, refused = pipeline.bundle, pipeline.health(now_ns), asdict(pipeline.refused)
        served = sum(limit or shift.size for limit, shift in zip(limits, self._shifts, strict=True))
        full = f"this computer can keep up with only {served} of its {len(self._places)} spaces"
        if not self._has_room(*self._places[name]):
            refused["last_error"] = f"{full}, so this one's input is refused until there is room"
            if not self._is_full:
                log.warning("%s; send fewer or smaller pictures, or give some to another daemon", full)
            self._is_full = True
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
                "space_limit": served if any(limits) else None,
            },
        }
        self._on_report(name, Report(health, devices, pipeline.frames(now_ns)))
