"""Runs one device's samples through its preprocessing and its branch of the network."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from fusionnet.lessons.describers import Percept
from fusionnet.lessons.lesson import Listeners, Verdict
from fusionnet.model.bundle import Bundle
from fusionnet.model.graph import softmax
from fusionnet.states import State
from sensors.alignment.stream import Stream
from sensors.preprocessing.blocks import Blocks
from sensors.preprocessing.imu import CHANNELS, ImuChain, Series
from sensors.preprocessing.sound import Contrast, MelStream
from sensors.samples import SECOND_NS, Frame, Kind, Motion, Sound, Timed
from sensors.units import UnitWatch

_HISTORY = 1500  # impressions; enough for the longest batch, or for a camera that is seconds behind
_RELEASE_S = 0.15  # how fast a level falls after a peak


@dataclass(frozen=True)
class Output:
    """What a branch gave at its latest step."""

    embedding: np.ndarray
    liveliness: float  # the expected state, from 0 to 3, by this device alone


@dataclass(frozen=True)
class Impression:
    t_ns: int
    output: Output | None  # None from a device that is sending but can tell nothing
    level: float  # motion or loudness, from 0 to 1
    position: np.ndarray | None = None  # x and y, from a camera that sees someone
    verdict: Verdict | None = None  # on the states that were taught


@dataclass(frozen=True)
class Glance:
    """What a device has just given the network, for a person to look at."""

    values: np.ndarray | None  # a person map, mel power (hops, bins), or IMU samples (rows, 6)
    frame: Frame | None = None  # with no map if it shows nothing


class Sense(ABC):
    """Consumes samples in order, and remembers its impressions until a reading has passed them."""

    kind: Kind
    DERIVED: tuple[str, ...] = ("_bundle", "_stream", "_branch", "_listeners", "onlooker")

    def __init__(self, bundle: Bundle, stream: Stream, listeners: Listeners | None) -> None:
        self.onlooker: Callable[[Glance], None] | None = None
        self._bundle = bundle
        self._stream = stream
        self._branch = bundle.branches[self.kind]
        self._listeners = listeners
        self.restart()

    def restart(self) -> None:
        """Forgets the recent past, after a silence in which anything may have happened."""
        self._memory = np.zeros(self._branch.input_shapes[1], np.float32)
        self._output: Output | None = None
        self._level = 0.0
        self._impressions: deque[Impression] = deque(maxlen=_HISTORY)
        self.teach(self._listeners)

    def teach(self, listeners: Listeners | None) -> None:
        """Takes up another lesson, or none. All that the network knows is kept."""
        self._listeners = listeners
        self._listener = listeners.listener(self.kind) if listeners else None
        self._verdict: Verdict | None = None
        self._impressions = deque((replace(one, verdict=None) for one in self._impressions), _HISTORY)

    @property
    def is_unfamiliar(self) -> bool:
        """No lesson is taught in the dark or in silence, since steps at fault are left out of teaching."""
        if not self._listener:
            return False
        return self._stream.condition not in ("ok", "frozen") or bool(
            self._verdict and self._verdict.unfamiliar
        )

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
        now = history[0]
        return Impression(now.t_ns, now.output, peak, now.position, now.verdict) if peak > now.level else now

    def _step(self, features: np.ndarray) -> np.ndarray:
        """Advances the branch, and returns its logits (parts, states)."""
        embedding, logits, self._memory = self._branch(features[None, None], self._memory)
        self._output = Output(embedding[0, 0], float(softmax(logits[0, 0, 0]) @ np.arange(len(State))))
        return np.asarray(logits[0, 0])

    def _listen(
        self, t_ns: int, step: np.ndarray, detail: np.ndarray, picture: np.ndarray | None = None
    ) -> None:
        if self._listener and self._output:
            is_sound = self._stream.condition == "ok"
            percept = Percept(t_ns, step, self._output.embedding, detail, picture) if is_sound else None
            self._verdict = self._listener.step(percept)

    def _follow(
        self,
        times_ns: list[int],
        levels: list[float],
        steps: dict[int, tuple[np.ndarray, np.ndarray]],
        rate_hz: float,
    ) -> None:
        """Notes an impression for each row of an evenly spaced stream, stepping at the rows in `steps`.

        Each step is the branch's input, and the detail for a lesson.
        """
        release = math.exp(-1 / (rate_hz * _RELEASE_S))
        for index, (t_ns, level) in enumerate(zip(times_ns, levels, strict=True)):
            if index in steps:
                self._step(steps[index][0])
                self._listen(t_ns, *steps[index])
            self._level = max(min(level, 1.0), self._level * release)
            if self._output:
                output = self._output if self._stream.condition == "ok" else None
                self._impressions.append(Impression(t_ns, output, self._level, None, self._verdict))


class MicSense(Sense):
    kind = "mic"
    _RANGE_DB = 60  # loudness runs from this far below full scale, up to it
    _SILENT_NS = SECOND_NS  # no working microphone gives one value for this long

    def restart(self) -> None:
        super().restart()
        self._contrast = Contrast(self._bundle.settings.steps_per_s)
        self._flat_ns = 0

    def teach(self, listeners: Listeners | None) -> None:
        """A lesson has a band of its own, whose bins follow the network's in one spectrogram."""
        super().teach(listeners)
        own = [listeners.filterbank] if listeners and self._listener else []
        settings, filterbank = self._bundle.settings, np.concatenate([self._bundle.mel_filterbank, *own])
        self._mel = MelStream(settings.sound, filterbank)
        self._blocks = Blocks(settings.hops_per_step, len(filterbank))

    def consume(self, samples: list[Timed]) -> None:
        sound = self._bundle.settings.sound
        for timed in samples:
            assert isinstance(timed.sample, Sound)
            heard = timed.sample.samples
            is_flat = heard[0] == heard[-1] and not np.ptp(heard)
            self._flat_ns = self._flat_ns + timed.sample.duration_ns if is_flat else 0
            self._stream.condition = "silent" if self._flat_ns >= self._SILENT_NS else "ok"
            hops = self._mel.push(timed.sample, timed.captured_ns)
            steps = self._steps(len(hops.rms)) if self._mel.waiting >= self._blocks.lacking else {}
            levels = [1 + 20 * math.log10(rms + 1e-9) / self._RANGE_DB for rms in hops.rms]
            self._follow(hops.times_ns, levels, steps, sound.rate_hz / sound.hop_samples)

    def _steps(self, new_hops: int) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        """By the place among the newest hops at which each ends."""
        mel, bins = self._mel.take(), self._bundle.settings.sound.mel_bins
        if self.onlooker:
            self.onlooker(Glance(mel[:, :bins]))
        blocks, ends = self._blocks.push(mel)
        return {
            end - len(mel) + new_hops: (self._contrast.step(block[:, :bins]), block[:, bins:])
            for end, block in zip(ends, blocks, strict=True)
        }


class ImuSense(Sense):
    kind = "imu"
    _FULL_JERK_MPS3 = 200

    def restart(self) -> None:
        super().restart()
        settings = self._bundle.settings
        self._chain = ImuChain(settings.imu, self._bundle.imu_scaling)
        self._blocks = Blocks(settings.imu_samples_per_step, CHANNELS)
        self._last_mps2: np.ndarray | None = None
        self._units = UnitWatch(settings.imu.rate_hz)

    def consume(self, samples: list[Timed]) -> None:
        rows = [timed.sample.axes for timed in samples if isinstance(timed.sample, Motion)]
        clean = self._chain.push(Series(np.array([timed.captured_ns for timed in samples]), np.array(rows)))
        if not len(clean):
            return
        rate_hz = self._bundle.settings.imu.rate_hz
        centre, spread = self._bundle.imu_scaling
        axes = clean.values * spread + centre
        self._stream.condition = "wrong-units" if self._units.is_wrong(axes) else "ok"
        if self.onlooker:
            self.onlooker(Glance(axes))
        accel_mps2 = axes[:, :3].tolist()
        before = accel_mps2[:1] if self._last_mps2 is None else self._last_mps2.tolist()
        levels = [math.dist(*pair) * rate_hz / self._FULL_JERK_MPS3 for pair in pairwise(before + accel_mps2)]
        self._last_mps2 = axes[-1:, :3]
        blocks, ends = self._blocks.push(clean.values)
        steps = {end: (block, block * spread + centre) for end, block in zip(ends, blocks, strict=True)}
        self._follow(clean.times_ns.tolist(), levels, steps, rate_hz)
