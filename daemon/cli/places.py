"""`fusionnet places`."""

import json
from pathlib import Path

import click

from daemon.cli import options
from daemon.errors import SetupError

_map = click.option("--map", "folder", type=options.FOLDER, required=True, help="The map's folder.")


@click.group(epilog="Example: fusionnet places enroll walk.mp4 --map site")
def places() -> None:
    """Map a site from pictures, and find where on it a picture was taken."""


@places.command(epilog="Example: fusionnet places enroll walk.mp4 --labels rooms.csv --map site")
@click.argument(
    "sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
@_map
@click.option("--labels", type=options.FILE, help="The places of one video, as start,end,label.")
@click.option(
    "--every",
    type=options.Number(0),
    default=0.5,
    show_default=True,
    help="Seconds between a video's frames.",
)
@click.option("--force", is_flag=True, help="Replace the map if it exists.")
@options.config
def enroll(
    sources: tuple[Path, ...],
    folder: Path,
    labels: Path | None,
    every: float,
    force: bool,
    config_path: Path | None,
) -> None:
    """Make a map from images, folders with a folder for each place, or walk-through videos."""
    from daemon.config.load import load_config
    from fusionnet.places.encoder import PlaceEncoder
    from fusionnet.places.enrolment import enrolled, views_of
    from fusionnet.places.map import MANIFEST
    from sensors.files.clips import is_video
    from sensors.files.labels import read_labels
    from sensors.files.saving import new_folder

    if labels and sum(map(is_video, sources)) != 1:
        raise click.UsageError("--labels goes with exactly one video")
    views = views_of(sources, every, read_labels(labels) if labels else [])
    with new_folder(folder, force, MANIFEST) as target:
        (made := enrolled(views, PlaceEncoder(load_config(config_path).scenes.model))).save(target)
    size_mb, count = (
        sum(file.stat().st_size for file in folder.iterdir()) / 1e6,
        len({one.place for one in made.references}),
    )
    click.echo(f"{folder}: {len(made.references)} pictures of {count} places; {size_mb:.1f} MB")


@places.command(epilog="Example: fusionnet places locate --map site photo.jpg")
@_map
@options.images
@options.config
def locate(folder: Path, paths: tuple[Path, ...], config_path: Path | None) -> None:
    """Print each image's place and nearest references, as JSON Lines."""
    from daemon.config.load import load_config
    from fusionnet.places.encoder import PlaceEncoder
    from fusionnet.places.map import PlaceMap
    from fusionnet.scenes.features import in_parallel
    from sensors.files.images import find_images, read_image

    files, place_map, count = find_images(paths), PlaceMap.load(folder), 0
    encoder = PlaceEncoder(load_config(config_path).scenes.model)
    for path, location in in_parallel(
        lambda path: place_map.locate(encoder.describe(read_image(path))), files
    ):
        click.echo(json.dumps({"file": str(path), **location.details()}))
        count += 1
    if not count:
        raise SetupError("none of the images could be read")


@places.command(epilog="Example: fusionnet places evaluate --map site night --within 2")
@_map
@click.argument("images", type=options.EXISTING_FOLDER)
@click.option(
    "--within", type=click.IntRange(0, 1000), metavar="FRAMES", help="Go by the numbers in the files' names."
)
@options.report
@options.force
@options.as_json
@options.config
def evaluate(
    folder: Path,
    images: Path,
    within: int | None,
    out: Path | None,
    force: bool,
    as_json: bool,
    config_path: Path | None,
) -> None:
    """Score a map on IMAGES, a folder that is laid out as for enroll."""
    from daemon.cli.reports import check_report, save_report
    from daemon.config.load import load_config
    from fusionnet.evaluation.images import mark_places, report
    from fusionnet.evaluation.page import lines
    from fusionnet.places.encoder import PlaceEncoder
    from fusionnet.places.enrolment import located_apart
    from fusionnet.places.map import PlaceMap

    check_report(out, force)
    place_map = PlaceMap.load(folder)
    marked = mark_places(
        place_map,
        located_apart(images, place_map, PlaceEncoder(load_config(config_path).scenes.model)),
        within,
    )
    click.echo(json.dumps(marked.figures) if as_json else "\n".join(lines(marked.figures)))
    save_report(out, force, lambda: report(f"Places of {images.resolve().name}", marked))
