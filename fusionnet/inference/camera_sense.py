"""Runs one camera's frames through the CNN and the camera's branch."""

import math
from contextlib import suppress

import cv2
import numpy as np

from fusionnet.inference.room import visitor_map
from fusionnet.inference.senses import Glance, Impression, Sense
from fusionnet.inference.sight import Map, Sight
from fusionnet.lessons.lesson import Listeners
from fusionnet.model.bundle import Bundle
from fusionnet.model.graph import softmax
from fusionnet.states import STAY_S, State
from sensors.alignment.stream import Stream
from sensors.payloads.envelope import PayloadError
from sensors.payloads.jpeg import decode_frame
from sensors.preprocessing.blocks import Metronome
from sensors.preprocessing.camera import squared
from sensors.preprocessing.condition import Condition, Sameness, picture_condition
from sensors.preprocessing.regions import Regions
from sensors.samples import SECOND_NS, Frame, Timed

_HOLD_NS = 10 * SECOND_NS  # how long the last look stands in for frames that show nothing
_FROZEN_S = 5
_FULL_MOTION = 1.2  # of the visitors' own heights, a second
_GLIDE_S = 0.15  # the CNN runs ten times a second, and what an artist maps to light must not move in steps


class CameraSense(Sense):
    kind = "camera"
    DERIVED = ("_regions", "_haste", "_may_skip", "_decoded", "frame")

    def __init__(
        self,
        bundle: Bundle,
        stream: Stream,
        listeners: Listeners | None,
        regions: Regions,
        engaged_after_s: float,
        may_skip: bool,
    ) -> None:
        super().__init__(bundle, stream, listeners)
        self._sight = Sight(bundle.cnn, bundle.settings.camera)  # the empty room outlasts a restart
        self._regions, self._may_skip = regions, may_skip
        self._decoded: tuple[Frame, np.ndarray, Condition] | None = None
        # The branch knows one length of stay. For a shorter one, its time runs faster.
        self._haste = max(STAY_S / engaged_after_s, 1)
        self._looked_ns = self._glided_ns = 0

    def restart(self) -> None:
        super().restart()
        self._metronome = Metronome(self._bundle.settings.steps_per_s)
        self._sameness = Sameness(_FROZEN_S)
        self._owed_steps = self._motion = 0.0
        self._centre: np.ndarray | None = None
        self._position: np.ndarray | None = None
        self.frame: Frame | None = None  # the newest one that was looked at

    def prepare(self, timed: Timed) -> None:
        assert isinstance(timed.sample, Frame)
        if self._metronome.is_due(timed.captured_ns):
            with suppress(PayloadError):
                picture, condition = self._decode(timed.sample)
                if condition == "ok":
                    self._sight.prepare(picture, *self._terms(timed.captured_ns))

    def consume(self, samples: list[Timed]) -> None:
        for timed in samples:
            assert isinstance(timed.sample, Frame)
            if steps := self._metronome.steps(timed.captured_ns):
                self._take(timed.sample, timed.captured_ns, steps)
            if self._output or self._stream.condition != "ok":
                self._impressions.append(self._impression(timed.captured_ns))

    def _impression(self, t_ns: int) -> Impression:
        share, self._glided_ns = 1 - math.exp(-abs(t_ns - self._glided_ns) / SECOND_NS / _GLIDE_S), t_ns
        self._level += share * (self._motion - self._level)
        if self._centre is None or self._position is None:
            self._position = self._centre
        else:
            self._position = self._position + share * (self._centre - self._position)
        # A frozen picture cannot be told from a visitor who keeps still, but it never proves a room empty.
        telling = self._stream.condition != "frozen" or self._centre is not None
        return Impression(t_ns, self._output if telling else None, self._level, self._position, self._verdict)

    def _take(self, frame: Frame, captured_ns: int, steps: int) -> None:
        """A picture that shows nothing is no evidence of an empty room, and must not be learned as one."""
        try:
            picture, condition = self._decode(frame)
        except PayloadError as error:
            self._stream.reject(error)
            self._stream.condition = "ok"
        else:
            self._stream.condition, person = condition, None
            if self._stream.condition == "ok":
                person = self._look(picture, captured_ns, steps)
                self.frame, self._looked_ns = frame, captured_ns
                if self._sameness.is_stuck(picture, captured_ns):
                    self._stream.condition = "frozen"
            elif self._listener:
                for _ in range(steps):
                    self._verdict = self._listener.step(None)
            if self.onlooker:
                self.onlooker(Glance(person, frame))
        if self._output and captured_ns - self._looked_ns > _HOLD_NS:
            self.restart()

    def _decode(self, frame: Frame) -> tuple[np.ndarray, Condition]:
        if not self._decoded or self._decoded[0] is not frame:
            size = self._bundle.settings.camera.size_px
            picture = self._regions.blanked(squared(decode_frame(frame, size), size))
            self._decoded = frame, picture, picture_condition(picture)
        return self._decoded[1:]

    def _terms(self, captured_ns: int) -> tuple[float, bool]:
        """The time since the last look, and whether to skip work. A lesson may turn on a small gesture."""
        return (captured_ns - self._looked_ns) / SECOND_NS, self._may_skip and not self._listener

    def _look(self, picture: np.ndarray, captured_ns: int, steps: int) -> np.ndarray:
        """Returns the person map."""
        maps = self._sight.look(picture, *self._terms(captured_ns))
        maps *= self._regions.watched(maps.shape[-1])
        whole_steps, self._owed_steps = divmod(self._owed_steps + steps * self._haste, 1)
        for _ in range(int(whole_steps)):
            logits = self._step(maps)
        for _ in range(steps):
            self._listen(captured_ns, maps, self._sight.backbone, picture)
        presence = 1 - softmax(logits)[:, State.Idle]
        if presence[0] < 0.5:
            self._centre, self._motion = None, 0.0
        else:
            self._centre, self._motion = _measure(maps, presence[1:])
        return np.asarray(maps[Map.PERSON])


def _measure(maps: np.ndarray, patches: np.ndarray) -> tuple[np.ndarray, float]:
    """The centre of the visitors, and their motion from 0 to 1, which does not depend on their distance."""
    person = maps[Map.PERSON]
    there = cv2.resize(patches.reshape(math.isqrt(len(patches)), -1), person.shape)
    weight = (there * (visitor_map(person, maps[Map.NOVELTY]) + 0.2 * person)) ** 2 + 1e-12
    height = max(float((weight.max(1) > 0.05 * weight.max()).mean()), 0.1)
    weight /= weight.sum()
    centres = (np.arange(len(weight)) + 0.5) / len(weight)
    speed = float((weight * maps[Map.SPEED]).sum())
    return np.array([weight.sum(0), weight.sum(1)]) @ centres, min(speed / height / _FULL_MOTION, 1)
