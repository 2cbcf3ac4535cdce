"""`fusionnet models` and `fusionnet retrain`."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

import click

from daemon.cli import options
from daemon.errors import SetupError

if TYPE_CHECKING:
    from daemon.config.schema import Config


@click.group(epilog="Example: fusionnet models list")
def models() -> None:
    """Choose the daemon's model, and fetch those for scenes and places."""


def use_model(config: "Config", space: str, model: str) -> str:
    """An installed model's name, or a bundle's folder, which is then installed."""

    from daemon.mqtt.remote import command
    from daemon.service.choices import install, installed
    from daemon.tasks import run_loop
    from fusionnet.model.bundle import MANIFEST, Bundle

    is_folder = (Path(model) / MANIFEST).exists() or (Path(model).is_dir() and model not in installed(config))
    name = install(config, Bundle(Path(model))) if is_folder else model
    return run_loop(command(config, space, "model", name))


@models.command(epilog="Example: fusionnet models use bows")
@click.argument("model")
@options.space
@options.broker
@options.port
@options.config
def use(model: str, space: str, broker: str | None, port: int | None, config_path: Path | None) -> None:
    """Have the running daemon switch to MODEL: a folder, an installed model's name, or default."""
    from daemon.config.load import load_config

    click.echo(
        use_model(
            load_config(config_path, {"broker.url": broker, "broker.embedded_port": port}), space, model
        )
    )


@models.command(epilog="Example: fusionnet models back")
@options.space
@options.broker
@options.port
@options.config
def back(space: str, broker: str | None, port: int | None, config_path: Path | None) -> None:
    """Have the running daemon go back to the model that it used before."""

    from daemon.config.load import load_config
    from daemon.mqtt.remote import command
    from daemon.tasks import run_loop

    config = load_config(config_path, {"broker.url": broker, "broker.embedded_port": port})
    click.echo(run_loop(command(config, space, "back")))


@models.command("list", epilog="Example: fusionnet models list")
@options.config
def list_(config_path: Path | None) -> None:
    """Name the installed models, and their states."""
    from daemon.config.load import load_config
    from daemon.service.choices import installed
    from fusionnet.errors import BundleError
    from fusionnet.model.bundle import Bundle

    default = Bundle()
    for name, folder in installed(load_config(config_path)).items():
        try:
            click.echo(f"{name}: {', '.join(Bundle(folder, default).states)}")
        except BundleError as error:
            click.echo(f"{name}: {error}")


@models.command(epilog="Example: fusionnet models fetch --to siglip")
@click.option(
    "--to", type=options.FOLDER, help="Also copy them here, for scenes.model on an offline machine."
)
def fetch(to: Path | None) -> None:
    """Download the scene and place models now, and print where the first is."""
    from fusionnet.model.hub import PLACE_WEIGHTS, SCENE_WEIGHTS, SCENE_WORDS
    from sensors.files.saving import new_file

    for file in (SCENE_WEIGHTS, SCENE_WORDS, PLACE_WEIGHTS):
        path = file.find()
        if to:
            with new_file(to / file.local_name, force=True) as copy, path.open("rb") as source:
                shutil.copyfileobj(source, copy)
    click.echo(SCENE_WEIGHTS.find(to))


@click.command(epilog="Example: fusionnet retrain --data data --out my-default")
@click.option(
    "--data",
    type=options.FOLDER,
    envvar="FUSIONNET_DATA",
    show_envvar=True,
    required=True,
    help="The data sets.",
)
@click.option("--out", type=options.FOLDER, required=True, help="Where to write the bundle.")
@click.option(
    "--work", type=options.FOLDER, default="build/retrain", show_default=True, help="For checkpoints."
)
@click.option("--effort", type=click.FloatRange(0, min_open=True), default=1.0, help="Scales data and steps.")
def retrain(data: Path, out: Path, work: Path, effort: float) -> None:
    """Train the default model again from public data.

    If it is interrupted, the same command carries on from its checkpoints.
    """
    from fusionnet.training import datasets

    if missing := datasets.missing(data):
        raise SetupError(f"{data} lacks {', '.join(missing)}; docs/training.md says where to get them")
    try:
        from fusionnet.training.recipe import Recipe
    except ModuleNotFoundError as error:
        raise SetupError(f"training needs {error.name}; in a clone, run: pip install '.[train]'") from error
    Recipe(data, work / f"effort-{effort:g}", effort).make(out)
    click.echo(out)
