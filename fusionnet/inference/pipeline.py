"""One space's whole path from payloads to readings."""

from dataclasses import dataclass

import numpy as np

from fusionnet.inference.camera_sense import CameraSense
from fusionnet.inference.pacing import Pacing
from fusionnet.inference.reading import Reading
from fusionnet.inference.senses import Impression, ImuSense, MicSense, Output, Sense, softmax
from fusionnet.inference.settings import PipelineSettings
from fusionnet.inference.steady import SteadyState
from fusionnet.model.bundle import Bundle
from fusionnet.states import State
from sensors.alignment.health import DeviceHealth
from sensors.alignment.stream import Stream
from sensors.payloads.format import NATIVE, Format
from sensors.samples import KINDS, SECOND_NS, Frame, Kind, Timed
from sensors.topics import NAME_RULE, is_name


@dataclass
class Refusals:
    """Messages that belong to no device."""

    messages: int = 0
    last_error: str | None = None


@dataclass(frozen=True)
class _Device:
    stream: Stream
    sense: Sense

    def consume(self, samples: list[Timed]) -> None:
        if samples:
            self.sense.consume(samples)


class Pipeline:
    """Readings depend only on the messages and their arrival times, never on when `advance` is called.

    Times are nanoseconds on any clock that never goes back. `epoch_ns` is the Unix time at its zero.
    """

    def __init__(
        self, bundle: Bundle, settings: PipelineSettings, start_ns: int = 0, epoch_ns: int = 0
    ) -> None:
        self.epoch_ns = epoch_ns
        self.scene: str | None = None  # set by the slow lane
        self.refused = Refusals()
        self._bundle = bundle
        self._settings = settings
        self._devices: dict[tuple[str, str], _Device] = {}
        self._pacing = Pacing(start_ns, settings.streams.buffer_ns)
        self._steady = SteadyState(settings.steady_s, settings.engaged_after_s)
        self._spotter: Sense | None = None  # the camera that gives the position

    @property
    def due_ns(self) -> int:
        """When `advance` next has something to do."""
        dues = (device.stream.buffer.due_ns for device in self._devices.values())
        return min([self._pacing.timer_ns, *(due for due in dues if due is not None)])

    def receive(
        self, kind: str, name: str, payload: bytes, arrival_ns: int, lost: int = 0, form: Format = NATIVE
    ) -> list[Reading]:
        """Takes a device's message, and returns the readings that fell due before it arrived.

        `lost` is how many of the device's messages the caller had to drop since its last.
        """
        readings = self.advance(arrival_ns)
        if device := self._devices.get((kind, name)) or self._admit(kind, name, arrival_ns):
            was_live = device.stream.is_live(arrival_ns)
            if lost:
                device.stream.count_overload(lost)
            device.stream.receive(payload, arrival_ns, self.epoch_ns, form)
            if not was_live and device.stream.is_live(arrival_ns):
                device.sense.restart()
                self._pacing.heard(arrival_ns)
        return readings

    def advance(self, now_ns: int) -> list[Reading]:
        """Lets time pass, and returns the readings that fell due."""
        readings = []
        while (due_ns := self.due_ns) <= now_ns:
            for captured_ns in self._release(due_ns):
                if self._pacing.takes_frame(captured_ns, due_ns):
                    readings.append(self._read(captured_ns, due_ns))
            if self._pacing.timer_ns <= due_ns:
                live = {device.stream.kind for device in self._live(due_ns)}
                readings.append(
                    self._read(self._pacing.timer_moment_ns("camera" in live, bool(live)), due_ns)
                )
        return readings

    def frame(self, now_ns: int) -> Frame | None:
        """A recent frame from the first live camera, for the slow lane."""
        senses = (device.sense for device in self._live(now_ns))
        return next((sense.frame for sense in senses if isinstance(sense, CameraSense) and sense.frame), None)

    def health(self, now_ns: int) -> dict[str, DeviceHealth]:
        return {"/".join(key): device.stream.health(now_ns) for key, device in self._devices.items()}

    def _admit(self, kind: str, name: str, now_ns: int) -> _Device | None:
        limit = self._settings.max_devices
        # A name that was used only once goes first, so that a flood of names displaces only itself.
        once = [key for key, device in self._devices.items() if device.stream.messages == 1]
        quiet = [key for key in once or self._devices if not self._devices[key].stream.is_live(now_ns)]
        if kind not in KINDS:
            error = f"{kind!r:.40} is no kind of sensor; publish to in/{'|'.join(KINDS)}/<device>"
        elif not is_name(name):
            error = f"in/{kind}/ must be followed by the device's name, {NAME_RULE}; got {name!r:.70}"
        elif len(self._devices) >= limit and not quiet:
            error = f"{kind}/{name} is one more than the limit of {limit} live devices in a space"
        else:
            if len(self._devices) >= limit:
                del self._devices[quiet[-1]]
            device = self._devices[kind, name] = self._open(kind, name)
            return device
        self.refused = Refusals(self.refused.messages + 1, error)
        return None

    def _open(self, kind: Kind, name: str) -> _Device:
        settings, stream = self._settings, Stream(kind, self._settings.streams)
        if kind == "camera":
            regions = settings.regions(name)
            return _Device(stream, CameraSense(self._bundle, stream, regions, settings.engaged_after_s))
        return _Device(stream, (MicSense if kind == "mic" else ImuSense)(self._bundle, stream))

    def _live(self, now_ns: int) -> list[_Device]:
        return [device for device in self._devices.values() if device.stream.is_live(now_ns)]

    def _release(self, now_ns: int) -> list[int]:
        """Feeds each branch the samples whose wait is over, and returns the times of the frames."""
        frame_times_ns = []
        for device in self._devices.values():
            samples = device.stream.buffer.release(now_ns)
            device.consume(samples)
            if device.stream.kind == "camera":
                frame_times_ns += [timed.captured_ns for timed in samples]
        return sorted(frame_times_ns)

    def _read(self, t_ns: int, now_ns: int) -> Reading:
        found: dict[Kind, list[Impression]] = {}
        positions: dict[Sense | None, np.ndarray] = {}
        for device in self._live(now_ns):
            if device.stream.kind != "camera":  # a frame taken early would lose its own reading
                device.consume(device.stream.buffer.release_through(t_ns))
            if impression := device.sense.at(t_ns):
                found.setdefault(device.stream.kind, []).append(impression)
                if impression.position is not None:
                    positions[device.sense] = impression.position
        # Among devices of one kind, the livelier evidence wins.
        chosen = {
            kind: max(telling, key=lambda output: output.liveliness)
            for kind, each in found.items()
            if (telling := [one.output for one in each if one.output])
        }
        if self._spotter not in positions:  # each camera has its own x and y, so they must not take turns
            self._spotter = next(iter(positions), None)
        steady = self._steady
        if chosen:
            steady.update(self._fuse(chosen), t_ns)
        else:
            steady.reset()
        levels = {kind: max((one.level for one in found.get(kind, [])), default=0.0) for kind in KINDS}
        position = positions.get(self._spotter) if steady.state != State.Idle else None
        return Reading(
            t=self._unix_s(t_ns),
            state=steady.state,
            confidence=_rounded(steady.probabilities[steady.state]) if chosen else 0.0,
            probabilities={state.name: _rounded(steady.probabilities[state]) for state in State},
            scene=self.scene,
            place=None,
            presence=_rounded(1 - steady.probabilities[State.Idle]),
            x=None if position is None else _rounded(position[0]),
            y=None if position is None else _rounded(position[1]),
            motion=_rounded(max(levels["camera"], levels["imu"])),
            loudness=_rounded(levels["mic"]),
            dwell=_rounded(steady.dwell_s(t_ns)),
            seen={
                kind: self._unix_s(max(one.t_ns for one in found[kind])) if kind in found else None
                for kind in KINDS
            },
        )

    def _fuse(self, outputs: dict[Kind, Output]) -> np.ndarray:
        embeddings, present, sound_alone = (
            np.zeros(shape, np.float32) for shape in self._bundle.fusion.input_shapes
        )
        for kind, output in outputs.items():
            embeddings[0, KINDS.index(kind)], present[0, KINDS.index(kind)] = output.embedding, 1
        sound_alone[:] = self._settings.sound_alone
        return softmax(self._bundle.fusion(embeddings, present, sound_alone)[0][0])

    def _unix_s(self, t_ns: int) -> float:
        return round((t_ns + self.epoch_ns) / SECOND_NS, 6)


def _rounded(value: float) -> float:
    return abs(round(float(value), 4))
