"""The daemon's pipeline, in the caller's own process."""

import time
from os import PathLike
from pathlib import Path

from fusionnet.api.samples import Sensors
from fusionnet.inference.pipeline import Pipeline
from fusionnet.inference.reading import Reading
from fusionnet.inference.settings import PipelineSettings
from fusionnet.model.bundle import DEFAULT, Bundle
from sensors.feed import Message
from sensors.payloads.envelope import MAX_SPAN_S
from sensors.samples import SECOND_NS

_LONGEST_GAP_NS = 86_400 * SECOND_NS  # a longer one is a mix of two clocks


class Classifier(Sensors[list[Reading]]):
    """Each call returns the readings that have fallen due. It names no scene or place, and is for one thread.

    Give `t` in every call, as for a file, or in none, as for live sensors.
    """

    def __init__(
        self,
        model: str | PathLike[str] | None = None,
        *,
        steady_s: float = PipelineSettings.steady_s,
        engaged_after_s: float = PipelineSettings.engaged_after_s,
        sound_alone: bool = PipelineSettings.sound_alone,
    ) -> None:
        if not (0 <= steady_s <= 60 and 1 <= engaged_after_s <= 3600):
            raise ValueError("steady_s is from 0 to 60, and engaged_after_s from 1 to 3600")
        self.latest: Reading | None = None
        self._bundle = Bundle(Path(model) if model else DEFAULT)
        self._settings = PipelineSettings(
            steady_s=steady_s, engaged_after_s=engaged_after_s, sound_alone=sound_alone
        )
        self._pipeline: Pipeline | None = None
        self._epoch_ns = time.time_ns() - time.monotonic_ns()
        self._clock_ns = 0

    def flush(self) -> list[Reading]:
        """The readings for the last samples, which would otherwise wait for the next."""
        self._clock_ns += self._settings.streams.buffer_ns
        return self._kept(self._pipeline.advance(self._clock_ns) if self._pipeline else [])

    def _now_ns(self) -> int:
        return self._epoch_ns + time.monotonic_ns()

    def _take(self, message: Message) -> list[Reading]:
        if not self._pipeline:
            self._clock_ns = message.stamps_ns[0]
            self._pipeline = Pipeline(self._bundle, self._settings, self._clock_ns)
        if not -MAX_SPAN_S * SECOND_NS <= (step_ns := message.sent_ns - self._clock_ns) <= _LONGEST_GAP_NS:
            raise ValueError(
                f"t has moved by {step_ns / SECOND_NS:.0f} s; use one clock, and give samples in order"
            )
        self._clock_ns = max(self._clock_ns, message.sent_ns)
        return self._kept(
            self._pipeline.receive(message.kind, message.device or "", message.payload(), self._clock_ns)
        )

    def _kept(self, readings: list[Reading]) -> list[Reading]:
        self.latest = readings[-1] if readings else self.latest
        return readings
