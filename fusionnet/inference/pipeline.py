"""One space's whole path from payloads to readings."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

import numpy as np

from fusionnet.inference.answers import Answer, Found, Fusion, follow_lesson
from fusionnet.inference.camera_sense import CameraSense
from fusionnet.inference.pacing import Pacing
from fusionnet.inference.reading import Reading
from fusionnet.inference.senses import Glance, ImuSense, MicSense, Sense
from fusionnet.inference.settings import PipelineSettings
from fusionnet.inference.snapshot import Snapshot, capture
from fusionnet.inference.steady import Steady, SteadyState
from fusionnet.lessons.lesson import Listeners
from fusionnet.model.bundle import Bundle, Identity
from fusionnet.states import State
from sensors.alignment.health import DeviceHealth
from sensors.alignment.stream import Stream
from sensors.payloads.format import NATIVE, Format
from sensors.samples import KINDS, SECOND_NS, Frame, Kind, Timed
from sensors.topics import NAME_RULE, is_name

_HAND_OVER_NS = 2 * SECOND_NS  # for which the last answer stands while a new model has none
_PLAIN_STATE = (
    "scene",
    "place",
    "refused",
    "_pacing",
    "_steady",
    "_taught",
    "_spotter",
    "_answer",
    "_held_until_ns",
)

Onlooker = Callable[[str, Glance], None]  # takes the device's kind and name, as in "camera/door"


@dataclass
class Refusals:
    """Messages that belong to no device."""

    messages: int = 0
    last_error: str | None = None


@dataclass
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
        self,
        bundle: Bundle,
        settings: PipelineSettings,
        start_ns: int = 0,
        epoch_ns: int = 0,
        listeners: Listeners | None = None,
    ) -> None:
        """`listeners` hear each device's steps in place of the bundle's lesson, as teaching needs."""
        self.epoch_ns = epoch_ns
        self.scene: str | None = None  # these two are set by the slow lanes
        self.place: str | None = None
        self.refused = Refusals()
        self.bundle = bundle
        self.settings = settings
        self._listeners = listeners or bundle.lesson
        self._onlooker: Onlooker | None = None
        self._devices: dict[tuple[str, str], _Device] = {}
        self._pacing = Pacing(start_ns, settings.streams.buffer_ns)
        self._steady = SteadyState(settings.steady_s, settings.engaged_after_s)
        self._fusion = Fusion(settings.sound_alone)
        self._taught = Steady(settings.steady_s)
        self._spotter: str | None = None  # the camera that gives the position
        self._answer: Answer | None = None
        self._held_until_ns = start_ns

    @property
    def due_ns(self) -> int:
        """When a reading may next fall due. Sound and motion wait for one, and are then taken in together."""
        due_ns = self._pacing.timer_ns
        for (kind, _), device in self._devices.items():
            if kind == "camera" and (frame_ns := device.stream.buffer.due_ns) is not None:
                due_ns = min(due_ns, frame_ns)
        return due_ns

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
                live = {device.stream.kind for device in self._live(due_ns).values()}
                readings.append(
                    self._read(self._pacing.timer_moment_ns("camera" in live, bool(live)), due_ns)
                )
        return readings

    def prepare(self) -> None:
        """Uses a frame's wait for stragglers to do its heavy work. It changes no reading."""
        for device in self._devices.values():
            if isinstance(device.sense, CameraSense) and (waiting := device.stream.buffer.only):
                device.sense.prepare(waiting)

    def frames(self, now_ns: int) -> dict[str, Frame]:
        """A recent one from each live camera, for the slow lanes."""
        senses = ((name, device.sense) for (_, name), device in self._live(now_ns).items())
        return {name: sense.frame for name, sense in senses if isinstance(sense, CameraSense) and sense.frame}

    def health(self, now_ns: int) -> dict[str, DeviceHealth]:
        return {"/".join(key): device.stream.health(now_ns) for key, device in self._devices.items()}

    def unfamiliar(self, now_ns: int) -> list[str]:
        """The devices whose input is unlike anything that the model was taught."""
        return ["/".join(key) for key, device in self._live(now_ns).items() if device.sense.is_unfamiliar]

    def use(self, bundle: Bundle, now_ns: int) -> None:
        """Changes the model between two readings. With the same network, the empty room is kept."""
        is_same_network = bundle.identity.network == self.bundle.identity.network
        self.bundle, self._listeners, self._held_until_ns = bundle, bundle.lesson, now_ns + _HAND_OVER_NS
        self._taught.reset()
        for (_, name), device in self._devices.items():
            if is_same_network:
                device.sense.teach(bundle.lesson)
            else:
                device.sense = self._sense(name, device.stream)
        self.show(self._onlooker)

    def show(self, onlooker: Onlooker | None) -> None:
        """It changes no reading, and with no onlooker it costs nothing."""
        self._onlooker = onlooker
        for key, device in self._devices.items():
            device.sense.onlooker = partial(onlooker, "/".join(key)) if onlooker else None

    def with_settings(self, settings: PipelineSettings) -> "Pipeline":
        """One that goes on from here, just as a replay from this moment would."""
        pipeline = Pipeline(self.bundle, settings, epoch_ns=self.epoch_ns)
        pipeline.restore(self.snapshot(), self.bundle.identity)
        pipeline.show(self._onlooker)
        return pipeline

    def snapshot(self, rough: bool = False) -> bytes:
        """All that a new pipeline needs in order to go on exactly as this one will."""
        parts = {name.strip("_"): getattr(self, name) for name in _PLAIN_STATE}
        for (kind, name), device in self._devices.items():
            parts |= {f"{kind}/{name}/stream": device.stream, f"{kind}/{name}/sense": device.sense}
        return capture(parts | {"devices": list(self._devices)}, rough)

    def restore(self, data: bytes, made_by: Identity, kinds: Collection[str] | None = None) -> None:
        """Into a new pipeline. What belongs to another network or another lesson is left behind."""
        snapshot, own = Snapshot(data), self.bundle.identity
        for name in _PLAIN_STATE:
            setattr(self, name, snapshot.pour(name.strip("_"), getattr(self, name)))
        is_same_lesson = made_by.digest == own.digest and self._listeners is self.bundle.lesson
        if not is_same_lesson:
            self._taught.reset()
            self._answer = None
        for kind, name in snapshot.pour("devices"):
            if kinds is not None and kind not in kinds:
                continue
            device = self._open(kind, name)
            snapshot.pour(f"{kind}/{name}/stream", device.stream)
            if made_by.network == own.network:
                snapshot.pour(f"{kind}/{name}/sense", device.sense)
            if not is_same_lesson:
                device.sense.teach(self._listeners)

    def _admit(self, kind: str, name: str, now_ns: int) -> _Device | None:
        limit = self.settings.max_devices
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
            return self._open(kind, name)
        self.refused = Refusals(self.refused.messages + 1, error)
        return None

    def _open(self, kind: Kind, name: str) -> _Device:
        stream = Stream(kind, self.settings.streams)
        self._devices[kind, name] = _Device(stream, self._sense(name, stream))
        self.show(self._onlooker)
        return self._devices[kind, name]

    def _sense(self, name: str, stream: Stream) -> Sense:
        given, settings = (self.bundle, stream, self._listeners), self.settings
        if stream.kind == "camera":
            return CameraSense(
                *given, settings.regions(name), settings.engaged_after_s, settings.skip_unchanged
            )
        return (MicSense if stream.kind == "mic" else ImuSense)(*given)

    def _live(self, now_ns: int) -> dict[tuple[str, str], _Device]:
        return {key: device for key, device in self._devices.items() if device.stream.is_live(now_ns)}

    def _release(self, now_ns: int) -> list[int]:
        """Feeds each camera the frames whose wait is over, and returns their times."""
        frame_times_ns = []
        for (kind, _), device in self._devices.items():
            if kind == "camera":
                device.consume(samples := device.stream.buffer.release(now_ns))
                frame_times_ns += [timed.captured_ns for timed in samples]
        return sorted(frame_times_ns)

    def _read(self, t_ns: int, now_ns: int) -> Reading:
        found: Found = {}
        positions: dict[str | None, np.ndarray] = {}
        for (kind, name), device in self._devices.items():
            if kind != "camera":  # a frame taken early would lose its own reading
                buffer = device.stream.buffer
                device.consume(buffer.release(now_ns) + buffer.release_through(t_ns))
            if device.stream.is_live(now_ns) and (impression := device.sense.at(t_ns)):
                found.setdefault(device.stream.kind, []).append(impression)
                if impression.position is not None:
                    positions[name] = impression.position
        if self._spotter not in positions:  # each camera has its own x and y, so they must not take turns
            self._spotter = next(iter(positions), None)
        answer, steady = self._decide(found, t_ns, now_ns), self._steady
        levels = {kind: max((one.level for one in found.get(kind, [])), default=0.0) for kind in KINDS}
        position = positions.get(self._spotter) if steady.state != State.Idle else None
        return Reading(
            t=self._unix_s(t_ns),
            state=answer.state,
            confidence=_rounded(answer.confidence),
            probabilities={state: _rounded(value) for state, value in answer.probabilities.items()},
            scene=self.scene,
            place=self.place,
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
            unfamiliar=bool(self.unfamiliar(now_ns)) if self.bundle.lesson else None,
            activity=State(steady.state).name,
        )

    def _decide(self, found: Found, t_ns: int, now_ns: int) -> Answer:
        """The four states are always followed, since presence and dwell come from them."""
        self._fusion.follow(self._steady, self.bundle, found, t_ns)
        follow_lesson(self._taught, self.bundle, found, t_ns)
        answer = Answer.of(self._taught if self.bundle.lesson else self._steady, self.bundle.states)
        if answer.has_evidence or now_ns >= self._held_until_ns or not self._answer:
            self._answer = answer
        return self._answer

    def _unix_s(self, t_ns: int) -> float:
        return round((t_ns + self.epoch_ns) / SECOND_NS, 6)


def _rounded(value: float) -> float:
    return abs(round(float(value), 4))
