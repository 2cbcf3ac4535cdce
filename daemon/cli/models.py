"""`fusionnet models` and `fusionnet retrain`."""

import shutil
from pathlib import Path

import click

from daemon.cli import options
from daemon.errors import SetupError


@click.group()
def models() -> None:
    """Manage the models that come from the Hugging Face hub."""


@models.command()
@click.option("--to", type=options.FOLDER, help="Also copy it here, for scenes.model on an offline machine.")
def fetch(to: Path | None) -> None:
    """Download the scene model now, and print where it is."""
    from fusionnet.scenes.hub import FILE, find_weights

    weights = find_weights()
    if to:
        try:
            to.mkdir(parents=True, exist_ok=True)
            weights = Path(shutil.copyfile(weights, to / f"{FILE}.partial")).replace(to / FILE)
        except OSError as error:
            raise SetupError(f"cannot write to {to}: {error.strerror}") from error
    click.echo(weights)


@click.command()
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
