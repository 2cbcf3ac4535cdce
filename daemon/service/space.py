"""One space on the inference thread: its pipeline, and the tapes that record all that happens to it."""

from collections.abc import Callable
from typing import Literal

from daemon.record.tape import Tape
from fusionnet.inference.pipeline import Pipeline
from fusionnet.inference.reading import Reading
from fusionnet.inference.settings import PipelineSettings
from fusionnet.model.bundle import Bundle
from fusionnet.replay.setup import IDENTITY, start_from
from sensors.recordings.events import Event, Input, Note, Subject


class Space:
    """Each change is made at the time that it last advanced to, so a replay can make it at the same place."""

    def __init__(self, pipeline: Pipeline, now_ns: int, on_reading: Callable[[Reading], object]) -> None:
        self.pipeline = pipeline
        self._now_ns, self._on_reading = now_ns, on_reading
        self._tapes: list[Tape] = []

    def receive(self, one: Input) -> None:
        self._now_ns, source = one.t_ns, one.source
        self._emit(
            self.pipeline.receive(source.kind, source.device, one.payload, one.t_ns, one.lost, source.form)
        )
        self._record(one)

    def advance(self, now_ns: int) -> None:
        self._now_ns = now_ns
        self._emit(self.pipeline.advance(now_ns))
        for tape in self._tapes:
            if tape.wants_start:
                tape.add(start_from(self.pipeline, now_ns, now_ns))

    def describe(self, subject: Literal["scene", "place"], label: str | None) -> None:
        if label != getattr(self.pipeline, subject):
            setattr(self.pipeline, subject, label)
            self.note(subject, label or "")

    def set_epoch(self, epoch_ns: int) -> None:
        self.pipeline.epoch_ns = epoch_ns
        self.note("epoch", str(epoch_ns))

    def use(self, bundle: Bundle) -> None:
        self.pipeline.use(bundle, self._now_ns)
        self.note("model", IDENTITY.dump_json(bundle.identity).decode())

    def tune(self, settings: PipelineSettings) -> None:
        if settings != self.pipeline.settings:
            self.pipeline = self.pipeline.with_settings(settings)
            for tape in self._tapes:
                tape.wants_start = True
            self.advance(self._now_ns)

    def note(self, subject: Subject, text: str) -> None:
        self._record(Note(self._now_ns, subject, text))

    def tape(self, tape: Tape, on: bool) -> None:
        if on and tape not in self._tapes:
            self._tapes.append(tape)
        elif not on and tape in self._tapes:
            self._tapes.remove(tape)
            tape.add(Note(self._now_ns, "end"))
        self.advance(self._now_ns)

    def _emit(self, readings: list[Reading]) -> None:
        for reading in readings:
            self._on_reading(reading)
            if self._tapes:
                self.note("reading", reading.to_json())

    def _record(self, event: Event) -> None:
        for tape in self._tapes:
            tape.add(event)
