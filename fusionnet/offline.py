"""Runs the pipeline over files or a simulation, at full speed."""

from collections.abc import Iterable, Iterator

from fusionnet.inference.pipeline import Pipeline
from fusionnet.inference.reading import Reading
from fusionnet.inference.settings import PipelineSettings
from fusionnet.model.bundle import Bundle
from fusionnet.scenes.watcher import SceneWatcher
from sensors.feed import Message
from sensors.samples import SECOND_NS


class SceneTimer:
    """Names the scene at intervals, as the daemon's slow lane does."""

    def __init__(self, watcher: SceneWatcher, interval_s: float) -> None:
        self._watcher, self._interval_ns = watcher, round(interval_s * SECOND_NS)
        self._due_ns = 0

    def update(self, pipeline: Pipeline, now_ns: int) -> None:
        if now_ns >= self._due_ns and (frame := pipeline.frame(now_ns)):
            pipeline.scene, self._due_ns = self._watcher.see(frame), now_ns + self._interval_ns


def classify(
    messages: Iterable[Message],
    bundle: Bundle,
    settings: PipelineSettings | None = None,
    scenes: SceneTimer | None = None,
    device: str = "file",
) -> Iterator[Reading]:
    """The readings that a daemon would publish if each message arrived the moment it was sent."""
    settings = settings or PipelineSettings()
    pipeline = Pipeline(bundle, settings)
    now_ns = 0
    for message in messages:
        now_ns = max(now_ns, message.sent_ns)
        yield from pipeline.receive(message.kind, device, message.payload(), now_ns)
        if scenes:
            scenes.update(pipeline, now_ns)
    yield from pipeline.advance(now_ns + settings.streams.buffer_ns)
