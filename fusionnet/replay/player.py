"""Drives a pipeline with a recording's events, as the daemon did."""

import json
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from safetensors import SafetensorError

from fusionnet.inference.pipeline import Pipeline
from fusionnet.inference.reading import Reading
from fusionnet.inference.settings import PipelineSettings
from fusionnet.lessons.lesson import Listeners
from fusionnet.offline import SlowLanes
from fusionnet.replay.setup import IDENTITY, Models, Setup, start_from
from sensors.files.errors import FileError
from sensors.recordings.events import Event, Input, Note, Start
from sensors.recordings.recording import Recording
from sensors.samples import SECOND_NS

_UNREADABLE = (
    SafetensorError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    OverflowError,
    RecursionError,
)


class Player:
    """`settings` take the place of the recorded ones, and `kinds` leaves the other sensors out."""

    def __init__(
        self,
        recording: Recording,
        models: Models,
        settings: PipelineSettings | None = None,
        kinds: Collection[str] | None = None,
        listeners: Listeners | None = None,
    ) -> None:
        self.recording = recording
        self.pipeline: Pipeline
        self.offset_ns = 0  # of the recording's clock from the pipeline's
        self._models, self._settings, self._kinds, self._listeners = models, settings, kinds, listeners

    def apply(self, event: Event) -> list[Reading]:
        """Returns the readings that fell due before it, with the times that they were published with."""
        if isinstance(event, Start):
            self._start(event)
            return []
        now_ns = event.t_ns - self.offset_ns
        if isinstance(event, Input) and (self._kinds is None or event.source.kind in self._kinds):
            source = event.source
            return self.pipeline.receive(
                source.kind, source.device, event.payload, now_ns, event.lost, source.form
            )
        readings = self.pipeline.advance(now_ns)
        match event:
            case Note(subject="scene" | "place"):
                setattr(self.pipeline, event.subject, event.text or None)
            case Note(subject="epoch"):
                self.pipeline.epoch_ns = int(event.text)
            case Note(subject="model") if not self._models.chosen:
                self.pipeline.use(self._models(IDENTITY.validate_json(event.text)), now_ns)
        return readings

    def published(self) -> Iterator[Reading]:
        for event in self.recording.events():
            yield from self.apply(event)

    def from_start(self, lanes: SlowLanes | None = None) -> Iterator[Reading]:
        """With times in seconds from the start of the recording, as its labels have them."""
        shift_s = 0.0
        for event in self.recording.events():
            for reading in self.apply(event):
                yield reading.shifted(shift_s)
            if lanes:
                lanes.update(self.pipeline, event.t_ns - self.offset_ns)
            shift_s = (self.offset_ns - self.pipeline.epoch_ns - self.recording.start_ns) / SECOND_NS

    def cut_at(self, t_ns: int, rough: bool) -> tuple[Start, int]:
        """A start from this time, and how many readings fell due on the way to it."""
        due = self.apply(Note(t_ns, "end"))
        return start_from(self.pipeline, t_ns, t_ns - self.offset_ns, rough), len(due)

    def _start(self, start: Start) -> None:
        try:
            setup = Setup.of(start)
            bundle, settings = self._models(setup.model), self._settings or setup.settings
            self.offset_ns = start.t_ns - setup.clock_ns
            self.pipeline = Pipeline(bundle, settings, setup.clock_ns, setup.epoch_ns, self._listeners)
            if start.snapshot and setup.model:
                self.pipeline.restore(start.snapshot, setup.model, self._kinds)
        except _UNREADABLE as error:
            at = f"{self.recording.path} at {self.recording.seconds(start.t_ns):.1f} s"
            raise FileError(
                f"{at} holds a state that this version cannot restore; upgrade DeepFusionNet"
            ) from error


@dataclass
class Comparison:
    """Of the readings that a recording holds with those that it gives now."""

    recorded: int = 0
    different: int = 0
    first: str | None = None  # the first difference, in words


def compare(player: Player) -> Comparison:
    found = Comparison()
    fresh: deque[Reading] = deque(maxlen=1000)
    for event in player.recording.events():
        if isinstance(event, Start):
            fresh.clear()
        fresh.extend(player.apply(event))
        if isinstance(event, Note) and event.subject == "reading":
            then, now = json.loads(event.text), vars(fresh.popleft()) if fresh else {}
            found.recorded += 1
            if fields := [name for name in then if then[name] != now.get(name)]:
                found.different += 1
                change = f"{fields[0]} was {then[fields[0]]} and is now {now.get(fields[0])}"
                found.first = found.first or f"at {player.recording.seconds(event.t_ns):.2f} s, {change}"
    return found
