"""`fusionnet scenes`."""

import json
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from daemon.cli import options
from daemon.errors import SetupError
from fusionnet.comparison.recipes import CLASSIFIERS, PRESETS, REGIMES, SMALL_NETWORK, Recipe

if TYPE_CHECKING:
    from daemon.config.schema import Config
    from fusionnet.evaluation.images import Marked
    from fusionnet.scenes.features import Backbone, Vectors
    from fusionnet.scenes.folders import Labelled
    from fusionnet.scenes.namer import Namer

_folder = click.argument("folder", type=options.EXISTING_FOLDER)
_labels = click.option("--labels", type=options.FILE, help="A text file with a label on each line.")
_model = click.option("--model", type=options.FOLDER, help="What `scenes train` made.")
_test = click.option("--test", type=options.EXISTING_FOLDER, help="A folder like FOLDER, to score on.")
_train_list = click.option(
    "--train-list", type=options.FILE, help="Only these files of FOLDER, as in Indoor-67."
)
_test_list = click.option("--test-list", type=options.FILE, help="Score on these files of FOLDER.")


@click.group(epilog="Example: fusionnet scenes classify photo.jpg")
def scenes() -> None:
    """Name the scenes of pictures, in any words."""


def _opened(config_path: Path | None) -> tuple["Config", "Vectors", "Backbone"]:
    from daemon.config.load import load_config
    from fusionnet.scenes.features import Vectors, scene_backbone

    config = load_config(config_path)
    return (
        config,
        (vectors := Vectors(config.installation.cache)),
        scene_backbone(config.scenes.model, vectors),
    )


def _namer(
    config: "Config",
    vectors: "Vectors",
    labels: Path | None,
    model: Path | None,
    images: "Labelled | None" = None,
) -> "Namer":
    """From the options, or else the classes of `images`, or else the config."""
    from fusionnet.scenes.namer import choose_namer
    from fusionnet.scenes.words import read_scene_labels

    if labels and model:
        raise click.UsageError("give --labels or --model, and not both")
    if labels or model:
        return choose_namer(read_scene_labels(labels) if labels else [], model, config.scenes.model, vectors)
    if images:
        from fusionnet.teaching.scenes import classes_of

        return choose_namer(classes_of(images), None, config.scenes.model, vectors)
    return choose_namer(config.scenes.labels, config.scenes.classifier, config.scenes.model, vectors)


def _split(
    folder: Path, test: Path | None, train_list: Path | None, test_list: Path | None
) -> tuple["Labelled", "Labelled"]:
    from fusionnet.scenes.folders import labelled_images

    held = labelled_images(test or folder, test_list) if test or test_list else {}
    return {
        path: label for path, label in labelled_images(folder, train_list).items() if path not in held
    }, held


def _marked(images: "Labelled", namer: "Namer", backbone: "Backbone") -> "Marked":
    from fusionnet.evaluation.images import mark_scenes
    from fusionnet.teaching.scenes import check_known, without

    check_known(images, namer.labels)
    vectors = backbone.of_files(list(images))
    images = without(
        {path: images[path] for path in vectors}, set(namer.examples[1].taught if namer.examples else ())
    )
    return mark_scenes(images, {path: namer.name(vectors[path]) for path in images}, namer.labels)


@scenes.command(epilog="Example: fusionnet scenes classify photos --labels rooms.txt")
@options.images
@_labels
@_model
@options.config
def classify(
    paths: tuple[Path, ...], labels: Path | None, model: Path | None, config_path: Path | None
) -> None:
    """Print each image's scene, as JSON Lines."""
    from fusionnet.scenes.features import in_parallel
    from sensors.files.images import find_images

    files, (config, vectors, backbone) = find_images(paths), _opened(config_path)
    namer, count = _namer(config, vectors, labels, model), 0
    for count, (path, vector) in enumerate(in_parallel(backbone.of_file, files), 1):  # noqa: B007
        click.echo(json.dumps({"file": str(path), **namer.name(vector).details()}))
    if not count:
        raise SetupError("none of the images could be read")


@scenes.command(epilog="Example: fusionnet scenes train photos --out rooms")
@_folder
@click.option("--out", type=options.FOLDER, required=True, help="A new folder for the model.")
@_test
@_train_list
@_test_list
@options.force
@options.as_json
@options.config
def train(
    folder: Path,
    out: Path,
    test: Path | None,
    train_list: Path | None,
    test_list: Path | None,
    force: bool,
    as_json: bool,
    config_path: Path | None,
) -> None:
    """Teach the classes of FOLDER, which has a folder of images for each."""
    import numpy as np

    from fusionnet.evaluation.page import lines
    from fusionnet.scenes.namer import MANIFEST, Namer
    from fusionnet.teaching.scenes import check_known, classes_of, fit_scenes
    from sensors.files.saving import new_folder

    (images, held), (config, vectors, backbone) = (
        _split(folder, test, train_list, test_list),
        _opened(config_path),
    )
    check_known(held, classes_of(images))
    with new_folder(out, force, MANIFEST) as target:
        found = backbone.of_files(list(images))
        labels = classes_of(images := {path: images[path] for path in found})
        fitted = fit_scenes(
            images, np.array(list(found.values())), Namer.of_words(labels, config.scenes.model, vectors)
        )
        fitted.namer.save(target)
    figures = {"validated": fitted.validated} | (
        _marked(held, fitted.namer, backbone).figures if held else {}
    )
    told = [f"Taught {out}: {len(labels)} classes from {len(images)} images.", *lines(figures)]
    click.echo(json.dumps(figures) if as_json else "\n".join(told))


@scenes.command(epilog="Example: fusionnet scenes evaluate other-photos --model rooms --out report.html")
@_folder
@_labels
@_model
@_test_list
@options.report
@options.force
@options.as_json
@options.config
def evaluate(
    folder: Path,
    labels: Path | None,
    model: Path | None,
    test_list: Path | None,
    out: Path | None,
    force: bool,
    as_json: bool,
    config_path: Path | None,
) -> None:
    """Score a model on FOLDER. With none, the names of its folders are the labels."""
    from daemon.cli.reports import check_report, save_report
    from fusionnet.evaluation.images import report
    from fusionnet.evaluation.page import lines
    from fusionnet.scenes.folders import labelled_images

    check_report(out, force)
    images, (config, vectors, backbone) = labelled_images(folder, test_list), _opened(config_path)
    marked = _marked(images, _namer(config, vectors, labels, model, images), backbone)
    click.echo(json.dumps(marked.figures) if as_json else "\n".join(lines(marked.figures)))
    save_report(out, force, lambda: report(f"Scenes of {folder.resolve().name}", marked))


@scenes.command(epilog="Example: fusionnet scenes compare photos --backbone siglip+dinov2 --classifier svm")
@_folder
@click.option(
    "--preset", "presets", type=click.Choice(list(PRESETS)), multiple=True, help="A published recipe."
)
@click.option(
    "--backbone", "backbones", multiple=True, help="siglip, dinov2 or a timm model; join several with +."
)
@click.option(
    "--classifier", "classifiers", type=click.Choice(CLASSIFIERS), multiple=True, help="[default: all]"
)
@click.option("--lda/--no-lda", default=None, help="Reduce the features first.  [default: both]")
@click.option(
    "--regime", "regimes", type=click.Choice(REGIMES), multiple=True, help="Use or train a whole CNN."
)
@click.option("--network", default=SMALL_NETWORK, show_default=True, help="A timm model, for the regimes.")
@click.option("--epochs", type=click.IntRange(1), default=20, show_default=True, help="At the most.")
@options.seed
@_test
@_train_list
@_test_list
@options.report
@options.force
@options.as_json
@options.config
def compare(
    folder: Path,
    presets: tuple[str, ...],
    backbones: tuple[str, ...],
    classifiers: tuple[str, ...],
    lda: bool | None,
    regimes: tuple[str, ...],
    network: str,
    epochs: int,
    seed: int,
    test: Path | None,
    train_list: Path | None,
    test_list: Path | None,
    out: Path | None,
    force: bool,
    as_json: bool,
    config_path: Path | None,
) -> None:
    """Compare backbones and classifiers on FOLDER. Each option that names one may be repeated."""
    from daemon.cli.reports import check_report, save_report
    from fusionnet.comparison.backbones import backbone, check_name
    from fusionnet.comparison.compare import Contest
    from fusionnet.evaluation.images import report

    check_report(out, force)
    if classifiers or lda is not None or not (presets or regimes):
        backbones = backbones or ("siglip",)
    own = Recipe(
        backbones, classifiers or CLASSIFIERS, (False, True) if lda is None else (lda,), regimes, network
    )
    recipes = [*(replace(PRESETS[name], network=network) for name in presets), own]
    if any(recipe.regimes for recipe in recipes) and not find_spec("timm"):
        raise SetupError("the regimes need timm; in a clone, run: pip install '.[train]'")
    for name in {part for joined in (*backbones, network) for part in joined.split("+")} - {SMALL_NETWORK}:
        check_name(name)
    (config, vectors, _), contest = (
        _opened(config_path),
        Contest(*_split(folder, test, train_list, test_list), seed),
    )
    notes = [f"Fitted on {len(contest.training)} images, and scored on {len(contest.test)} others."]
    find, rows = cache(partial(backbone, folder=config.scenes.model, vectors=vectors, notes=notes)), {}
    for name, marked in (row for recipe in recipes for row in contest.rows(recipe, find, epochs)):
        rows[name] = marked
        shares = "{accuracy:6.1%}, {mean_per_class:6.1%} a class".format_map(marked.figures)
        click.echo(json.dumps({"row": name, **marked.figures}) if as_json else f"{shares}  {name}")
    click.echo("\n".join(notes), err=as_json)
    best = max(rows.values(), key=lambda marked: marked.figures["accuracy"] or 0)
    save_report(out, force, lambda: report(f"Comparison on {folder.resolve().name}", best, rows, notes))
