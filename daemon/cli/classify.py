"""`fusionnet classify`."""

from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from daemon.cli import options
from sensors.topics import DEFAULT_SPACE

if TYPE_CHECKING:
    from daemon.config.schema import Config
    from fusionnet.offline import SlowLanes


@click.command(epilog="Example: fusionnet classify --video visit.mp4 > readings.jsonl")
@click.argument("recording", type=options.FILE, required=False)
@options.video
@options.audio
@options.imu
@click.option(
    "--space", default=DEFAULT_SPACE, callback=options.name, show_default=True, help="For its regions."
)
@click.option("--device", default="file", callback=options.name, show_default=True, help="For its regions.")
@options.model
@options.scenes
@options.config
def classify(
    recording: Path | None,
    video: Path | None,
    audio: Path | None,
    imu: Path | None,
    space: str,
    device: str,
    model: Path | None,
    scenes: bool | None,
    config_path: Path | None,
) -> None:
    """Print the readings for a recording or for files, as JSON Lines.

    The files start together, and t is in seconds from there. A recording has its own model and
    settings, unless --model or --config names others.
    """
    if bool(recording) == bool(video or audio or imu):
        raise click.UsageError("give a recording, or at least one of --video, --audio and --imu")
    from daemon.cli.progress import ReportedRecording, reported
    from daemon.config.load import load_config
    from daemon.service.choices import models_for_replay
    from fusionnet import offline
    from fusionnet.model.bundle import Bundle
    from fusionnet.replay.player import Player
    from fusionnet.replay.setup import Setup
    from sensors.feed import ahead
    from sensors.files.feed import read_files
    from sensors.files.media import length_s

    config = load_config(config_path, {"states.model": model, "scenes.enabled": scenes})
    if recording:
        opened = ReportedRecording(recording)
        settings = config.pipeline(opened.heading.space) if config_path else None
        # A live recording has the scenes and places that the daemon named.
        lacks_them = not Setup.of(opened.first).model and "camera" in opened.survey.kinds
        player = Player(opened, models_for_replay(config, model), settings)
        readings = player.from_start(_lanes(config) if lacks_them else None)
    else:
        bundle = Bundle(config.states.model)
        messages = ahead(read_files(video, audio, imu, bundle.settings.camera.size_px))
        first = list(
            islice(messages, 1)
        )  # opens every file, so that a bad one is reported before any download
        lanes = _lanes(config) if video else None
        readings = offline.classify(chain(first, messages), bundle, config.pipeline(space), lanes, device)
        readings = reported("classifying", readings, lambda reading: reading.t, length_s(video or audio))
    for reading in readings:
        click.echo(reading.to_json())


def _lanes(config: "Config") -> "SlowLanes":
    from fusionnet.errors import SceneError
    from fusionnet.offline import SlowLanes
    from fusionnet.places.encoder import PlaceEncoder
    from fusionnet.places.map import PlaceMap
    from fusionnet.places.tracker import PlaceTracker
    from fusionnet.scenes.encoder import SceneEncoder
    from fusionnet.scenes.features import Vectors
    from fusionnet.scenes.namer import choose_namer
    from fusionnet.scenes.watcher import SceneWatcher

    own, scenes, folder = config.scenes, None, config.places.map
    if own.enabled:
        try:
            vectors = Vectors(config.installation.cache if own.labels else None)
            namer = choose_namer(own.labels, own.classifier, own.model, vectors)
            scenes = SceneWatcher(SceneEncoder(own.model).embed, own.interval_s), namer
        except SceneError as error:
            click.echo(f"no scene labels: {error}", err=True)
    return SlowLanes(
        scenes, PlaceTracker(PlaceEncoder(own.model).describe, PlaceMap.load(folder)) if folder else None
    )
