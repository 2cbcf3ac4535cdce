"""Runs the pipeline over files or a simulation, at full speed."""

from collections.abc import Iterable, Iterator

from fusionnet.inference.pipeline import Pipeline
from fusionnet.inference.reading import Reading
from fusionnet.inference.settings import PipelineSettings
from fusionnet.model.bundle import Bundle
from fusionnet.places.tracker import PlaceTracker
from fusionnet.scenes.namer import Namer
from fusionnet.scenes.watcher import SceneWatcher
from sensors.feed import Message
from sensors.samples import SECOND_NS


class SlowLanes:
    """Names the scene and the place once a second, as the daemon does."""

    def __init__(self, scenes: tuple[SceneWatcher, Namer] | None, places: PlaceTracker | None) -> None:
        self._scenes, self._places = scenes, places
        self._due_ns = 0

    def update(self, pipeline: Pipeline, now_ns: int) -> None:
        if now_ns >= self._due_ns and (frame := next(iter(pipeline.frames(now_ns).values()), None)):
            self._due_ns = now_ns + SECOND_NS
            if self._scenes and (naming := self._scenes[0].see(frame, now_ns / SECOND_NS, self._scenes[1])):
                pipeline.scene = naming.scene
            if self._places:
                pipeline.place = self._places.see(frame)


def classify(
    messages: Iterable[Message],
    bundle: Bundle,
    settings: PipelineSettings | None = None,
    lanes: SlowLanes | None = None,
    device: str = "file",
) -> Iterator[Reading]:
    """The readings that a daemon would publish if each message arrived the moment it was sent."""
    settings = settings or PipelineSettings()
    pipeline = Pipeline(bundle, settings)
    now_ns = 0
    for message in messages:
        now_ns = max(now_ns, message.sent_ns)
        yield from pipeline.receive(message.kind, device, message.payload(), now_ns)
        if lanes:
            lanes.update(pipeline, now_ns)
    yield from pipeline.advance(now_ns + settings.streams.buffer_ns)
