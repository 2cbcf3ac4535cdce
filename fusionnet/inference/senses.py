"""Runs one device's samples through its preprocessing and its branch of the network."""

import math
from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from fusionnet.inference.sight import Map, Sight, visitor_map
from fusionnet.model.bundle import Bundle
from fusionnet.states import State
from sensors.alignment.stream import Stream
from sensors.payloads.envelope import PayloadError
from sensors.payloads.jpeg import decode_frame
from sensors.preprocessing.blocks import Blocks, Metronome
from sensors.preprocessing.camera import is_dark, squared
from sensors.preprocessing.imu import CHANNELS, ImuChain, Series
from sensors.preprocessing.sound import Contrast, MelStream
from sensors.samples import SECOND_NS, Frame, Kind, Motion, Sound, Timed

_HISTORY = 1500  # impressions; enough for the longest batch, or for a camera that is seconds behind
_RELEASE_S = 0.15  # how fast a level falls after a peak


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(), dtype=np.float64)
    return np.asarray(odds / odds.sum())


@dataclass(frozen=True)
class Output:
    """What a branch gave at its latest step."""

    embedding: np.ndarray
    liveliness: float  # the expected state, from 0 to 3, by this device alone


@dataclass(frozen=True)
class Impression:
    t_ns: int
    output: Output | None  # None from a camera that works but has no light
    level: float  # motion or loudness, from 0 to 1
    position: tuple[float, float] | None = None


class Sense(ABC):
    """Consumes samples in order, and remembers its impressions until a reading has passed them."""

    kind: Kind

    def __init__(self, bundle: Bundle, stream: Stream) -> None:
        self._bundle = bundle
        self._stream = stream
        self._branch = bundle.branches[self.kind]
        self.restart()

    def restart(self) -> None:
        """Forgets the recent past, after a silence in which anything may have happened."""
        self._memory = np.zeros(self._branch.input_shapes[1], np.float32)
        self._output: Output | None = None
        self._level = 0.0
        self._impressions: deque[Impression] = deque(maxlen=_HISTORY)

    @abstractmethod
    def consume(self, samples: list[Timed]) -> None: ...

    def at(self, t_ns: int) -> Impression | None:
        """The impression at a time or the newest before it, with the peak level since the last call.

        Times must not go back.
        """
        history, peak = self._impressions, 0.0
        while len(history) > 1 and history[1].t_ns <= t_ns:
            history.popleft()
            peak = max(peak, history[0].level)
        if not history or history[0].t_ns > t_ns:
            return None
        return replace(history[0], level=peak) if peak > history[0].level else history[0]

    def _step(self, features: np.ndarray) -> None:
        embedding, logits, self._memory = self._branch(features[None, None], self._memory)
        self._output = Output(embedding[0, 0], float(softmax(logits[0, 0]) @ np.arange(len(State))))

    def _follow(
        self, times_ns: np.ndarray, levels: np.ndarray, steps: dict[int, np.ndarray], rate_hz: float
    ) -> None:
        """Notes an impression for each row of an evenly spaced stream, stepping at the rows in `steps`."""
        release = math.exp(-1 / (rate_hz * _RELEASE_S))
        for index, (t_ns, level) in enumerate(
            zip(times_ns.tolist(), levels.clip(0, 1).tolist(), strict=True)
        ):
            if index in steps:
                self._step(steps[index])
            self._level = max(level, self._level * release)
            if self._output:
                self._impressions.append(Impression(t_ns, self._output, self._level))


class CameraSense(Sense):
    kind = "camera"
    _FULL_MOTION = 0.5  # pictures a second
    _HOLD_NS = 3 * SECOND_NS  # how long the last look stands in for frames that are dark or broken

    def __init__(self, bundle: Bundle, stream: Stream) -> None:
        super().__init__(bundle, stream)
        self._sight = Sight(bundle.cnn, bundle.settings.camera)  # the empty room outlasts a restart
        self._looked_ns = 0
        self._position: tuple[float, float] | None = None

    def restart(self) -> None:
        super().restart()
        self._metronome = Metronome(self._bundle.settings.steps_per_s)
        self.frame: Frame | None = None  # the newest one that was looked at

    def consume(self, samples: list[Timed]) -> None:
        for timed in samples:
            assert isinstance(timed.sample, Frame)
            if steps := self._metronome.steps(timed.captured_ns):
                self._take(timed.sample, timed.captured_ns, steps)
            if self._output or self._stream.dark:
                self._impressions.append(
                    Impression(timed.captured_ns, self._output, self._level, self._position)
                )

    def _take(self, frame: Frame, captured_ns: int, steps: int) -> None:
        """Darkness is no evidence of an empty room, and must not be learned as one."""
        size = self._bundle.settings.camera.size_px
        try:
            picture = squared(decode_frame(frame, size), size)
        except PayloadError as error:
            self._stream.reject(error)
            self._stream.dark = False
        else:
            self._stream.dark = is_dark(picture)
            if not self._stream.dark:
                self._look(picture, captured_ns, steps)
                self.frame, self._looked_ns = frame, captured_ns
        if self._output and captured_ns - self._looked_ns > self._HOLD_NS:
            self.restart()

    def _look(self, picture: np.ndarray, captured_ns: int, steps: int) -> None:
        maps = self._sight.look(picture, (captured_ns - self._looked_ns) / SECOND_NS)
        for _ in range(steps):
            self._step(maps)
        weight = visitor_map(maps[Map.PERSON], maps[Map.NOVELTY]) ** 2
        total, centres = float(weight.sum()), (np.arange(len(weight)) + 0.5) / len(weight)
        self._level = min(float((weight * maps[Map.SPEED]).sum()) / (total + 1) / self._FULL_MOTION, 1)
        if total > 0.05:
            self._position = float(weight.sum(0) @ centres) / total, float(weight.sum(1) @ centres) / total


class MicSense(Sense):
    kind = "mic"
    _RANGE_DB = 60  # loudness runs from this far below full scale, up to it

    def restart(self) -> None:
        super().restart()
        settings = self._bundle.settings
        self._mel = MelStream(settings.sound, self._bundle.mel_filterbank)
        self._blocks = Blocks(settings.hops_per_step, settings.sound.mel_bins)
        self._contrast = Contrast(settings.steps_per_s)

    def consume(self, samples: list[Timed]) -> None:
        sound = self._bundle.settings.sound
        for timed in samples:
            assert isinstance(timed.sample, Sound)
            hops = self._mel.push(timed.sample, timed.captured_ns)
            blocks, ends = self._blocks.push(hops.mel)
            steps = {end: self._contrast.step(block) for end, block in zip(ends, blocks, strict=True)}
            levels = 1 + 20 * np.log10(hops.rms + 1e-9) / self._RANGE_DB
            self._follow(hops.times_ns, levels, steps, sound.rate_hz / sound.hop_samples)


class ImuSense(Sense):
    kind = "imu"
    _FULL_JERK_MPS3 = 200

    def restart(self) -> None:
        super().restart()
        settings = self._bundle.settings
        self._chain = ImuChain(settings.imu, self._bundle.imu_scaling)
        self._blocks = Blocks(settings.imu_samples_per_step, CHANNELS)
        self._last_mps2: np.ndarray | None = None

    def consume(self, samples: list[Timed]) -> None:
        rows = [timed.sample.axes for timed in samples if isinstance(timed.sample, Motion)]
        clean = self._chain.push(Series(np.array([timed.captured_ns for timed in samples]), np.array(rows)))
        if not len(clean):
            return
        rate_hz = self._bundle.settings.imu.rate_hz
        accel_mps2 = (clean.values * self._bundle.imu_scaling[1])[:, :3]
        before = accel_mps2[:1] if self._last_mps2 is None else self._last_mps2
        jerk_mps3 = np.linalg.norm(np.diff(accel_mps2, axis=0, prepend=before), axis=1) * rate_hz
        self._last_mps2 = accel_mps2[-1:]
        blocks, ends = self._blocks.push(clean.values)
        self._follow(
            clean.times_ns, jerk_mps3 / self._FULL_JERK_MPS3, dict(zip(ends, blocks, strict=True)), rate_hz
        )


SENSES: dict[str, type[Sense]] = {"camera": CameraSense, "mic": MicSense, "imu": ImuSense}
