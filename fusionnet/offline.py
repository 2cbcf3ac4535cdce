"""Runs the pipeline over files or a simulation, at full speed."""

from collections.abc import Iterable, Iterator

from fusionnet.inference.pipeline import Pipeline
from fusionnet.inference.reading import Reading
from fusionnet.inference.settings import PipelineSettings
from fusionnet.model.bundle import Bundle
from fusionnet.scenes.watcher import SceneWatcher
from sensors.feed import Message
from sensors.samples import SECOND_NS


def classify(
    messages: Iterable[Message],
    bundle: Bundle,
    settings: PipelineSettings | None = None,
    scenes: SceneWatcher | None = None,
    scene_interval_s: float = 5.0,
    device: str = "file",
) -> Iterator[Reading]:
    """The readings that a daemon would publish if each message arrived the moment it was sent."""
    settings = settings or PipelineSettings()
    pipeline = Pipeline(bundle, settings)
    now_ns = scene_due_ns = 0
    for message in messages:
        now_ns = max(now_ns, message.sent_ns)
        yield from pipeline.receive(message.kind, device, message.payload(), now_ns)
        if scenes and now_ns >= scene_due_ns and (frame := pipeline.frame(now_ns)):
            pipeline.scene = scenes.see(frame)
            scene_due_ns = now_ns + round(scene_interval_s * SECOND_NS)
    yield from pipeline.advance(now_ns + settings.streams.buffer_ns)
