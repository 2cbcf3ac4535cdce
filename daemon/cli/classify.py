"""`fusionnet classify`."""

from itertools import chain, islice
from pathlib import Path

import click

from daemon.cli import options
from sensors.topics import DEFAULT_SPACE


@click.command()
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
    video: Path | None,
    audio: Path | None,
    imu: Path | None,
    space: str,
    device: str,
    model: Path | None,
    scenes: bool | None,
    config_path: Path | None,
) -> None:
    """Print the readings for files, as JSON Lines.

    The files start together, and t is in seconds from there.
    """
    if not (video or audio or imu):
        raise click.UsageError("give at least one of --video, --audio and --imu")
    from daemon.config.load import load_config
    from fusionnet import offline
    from fusionnet.errors import SceneError
    from fusionnet.model.bundle import Bundle
    from fusionnet.scenes.encoder import SceneEncoder
    from fusionnet.scenes.hub import find_weights
    from fusionnet.scenes.watcher import SceneWatcher
    from sensors.files.feed import read_files

    config = load_config(config_path, {"states.model": model, "scenes.enabled": scenes})
    bundle, messages = Bundle(config.states.model), read_files(video, audio, imu)
    first = list(islice(messages, 1))  # opens every file, so that a bad one is reported before any download
    watcher = None
    if video and config.scenes.enabled:
        try:
            watcher = SceneWatcher(SceneEncoder(find_weights(config.scenes.model)))
        except SceneError as error:
            click.echo(f"no scene labels: {error}", err=True)
    for reading in offline.classify(
        chain(first, messages), bundle, config.pipeline(space), watcher, config.scenes.interval_s, device
    ):
        click.echo(reading.to_json())
