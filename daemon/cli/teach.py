"""`fusionnet train` and `evaluate`."""

import json
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from daemon.cli import options
from daemon.cli.models import use_model
from daemon.errors import SetupError

if TYPE_CHECKING:
    from fusionnet.lessons.about import Features, Method
    from fusionnet.teaching.teach import Outcome
    from sensors.samples import Kind

_NARROWEST_HZ = 200
_NETWORK_OPTIONS = ("epochs", "search", "flip")


@click.command(epilog="Example: fusionnet train bowing.mcap standing.mcap --out bows --use")
@options.recordings
@click.option("--out", type=options.FOLDER, required=True, help="A new folder for the model.")
@click.option("--only", type=options.KIND, multiple=True, help="Learn from just this sensor; repeatable.")
@click.option(
    "--rest", metavar="STATE", callback=options.label, help="A name for all the time that has no label."
)
@click.option(
    "--window",
    type=options.Number(0.2, 10),
    default=2.0,
    show_default=True,
    help="The seconds that it looks back.",
)
@click.option(
    "--band",
    type=options.Number(0, 22_050),
    nargs=2,
    default=(40, 8000),
    metavar="LOW HIGH",
    show_default=True,
    help="Of sound, in Hz.",
)
@click.option(
    "--features",
    type=click.Choice(["all", "signal"]),
    default="all",
    show_default=True,
    help="signal leaves out the network's own.",
)
@click.option(
    "--test",
    "tests",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    help="Score on this recording; repeatable.",
)
@click.option(
    "--hold-out",
    type=options.Number(0, 0.5),
    default=0.25,
    show_default=True,
    help="Or on about this share; 0 teaches all.",
)
@click.option(
    "--method",
    type=click.Choice(["quick", "fine-tune", "scratch"]),
    default="quick",
    show_default=True,
    help="The last two train a whole network, and need the train extra.",
)
@click.option(
    "--epochs", type=click.IntRange(1), default=40, show_default=True, help="At the most, for a network."
)
@click.option(
    "--search", type=click.IntRange(1), metavar="TRIALS", help="Have Optuna choose a network's settings."
)
@click.option(
    "--flip/--no-flip",
    default=True,
    help="Mirror some pictures, for a network. Not if left and right matter.",
)
@options.seed
@click.option("--use", is_flag=True, help="Then have the running daemon switch to it.")
@options.force
@options.as_json
@options.space
@options.broker
@options.port
@options.config
@click.pass_context
def train(
    context: click.Context,
    paths: tuple[Path, ...],
    out: Path,
    only: tuple["Kind", ...],
    rest: str | None,
    window: float,
    band: tuple[float, float],
    features: "Features",
    tests: tuple[Path, ...],
    hold_out: float,
    method: "Method",
    epochs: int,
    search: int | None,
    flip: bool,
    seed: int,
    use: bool,
    force: bool,
    as_json: bool,
    space: str,
    broker: str | None,
    port: int | None,
    config_path: Path | None,
) -> None:
    """Teach the states that recordings are labelled with, and score the model on a part it did not see."""
    if band[1] - band[0] < _NARROWEST_HZ:
        raise click.UsageError(f"--band needs HIGH to be {_NARROWEST_HZ} Hz or more above LOW")
    given = [
        name
        for name in _NETWORK_OPTIONS
        if context.get_parameter_source(name) != click.core.ParameterSource.DEFAULT
    ]
    if method == "quick" and given:
        raise click.UsageError(f"--{given[0]} is for --method fine-tune or scratch")
    if method != "quick" and features != "all":
        raise click.UsageError("--features is for --method quick")
    if method != "quick" and (
        lacking := [name for name in ("torch", "timm", "onnxscript", "optuna") if not find_spec(name)]
    ):
        raise SetupError(f"--method {method} needs {lacking[0]}; in a clone, run: pip install '.[train]'")
    from daemon.config.load import load_config
    from fusionnet.lessons.about import LessonSettings
    from fusionnet.teaching.teach import Plan, teach
    from sensors.recordings.recording import open_recordings

    config = load_config(config_path, {"broker.url": broker, "broker.embedded_port": port})
    settings = LessonSettings(window_s=window, band_hz=band, features=features, method=method)
    plan = Plan(settings, only, rest, hold_out, seed, epochs, search or 0, flip)
    outcome = teach(
        open_recordings(paths), open_recordings(tests), plan, out, config.installation.cache, force
    )
    if as_json:
        about = outcome.about.model_dump(include={"states", "sensors", "training_s", "training_mb"})
        click.echo(
            json.dumps(
                about | {"held_out": outcome.split.by} | (outcome.scores.figures() if outcome.scores else {})
            )
        )
    else:
        click.echo("\n".join(_told(outcome, out)))
    if use:
        click.echo(use_model(config, space, str(out.resolve())), err=as_json)


def _told(outcome: "Outcome", out: Path) -> Iterator[str]:
    from fusionnet.teaching.splits import seconds_of

    about, scores, taught = outcome.about, outcome.scores, seconds_of(outcome.split.taught)
    yield f"Taught {out} from {', '.join(about.sensors)} in {about.training_s:.0f} s."
    if not scores:
        yield "Nothing was held out, so there is no score."
    else:
        unseen = f"{scores.labelled_s:.0f} s that it did not see ({outcome.split.by})"
        yield f"Accuracy {scores.settled.accuracy:.1%} on {unseen}."
    own, width = scores.settled.per_class() if scores else {}, max(map(len, about.states))
    for state in about.states:
        right = f", {own[state]['sensitivity']:.0%} right" if state in own else ""
        yield f"  {state:{width}}  {taught[state]:.0f} s taught{right}"
    if scores and not outcome.split.is_separate:
        yield "That has the same light and people. For a truer score, record again and give it as --test."


@click.command(epilog="Example: fusionnet evaluate evening.mcap --model bows --out report.html")
@options.recordings
@options.model
@options.report
@click.option("--compare/--no-compare", default=True, help="With each sensor alone, and with other models.")
@options.force
@options.as_json
@options.config
def evaluate(
    paths: tuple[Path, ...],
    model: Path | None,
    out: Path | None,
    compare: bool,
    force: bool,
    as_json: bool,
    config_path: Path | None,
) -> None:
    """Score a model on labelled recordings, leaving out whatever it was taught from."""
    from daemon.cli.reports import check_report, save_report
    from daemon.config.load import load_config
    from fusionnet.evaluation import evaluate, report
    from fusionnet.model.bundle import Bundle
    from sensors.recordings.recording import open_recordings

    check_report(out, force)
    config = load_config(config_path, {"states.model": model})
    found = evaluate.evaluate(
        open_recordings(paths), Bundle(config.states.model), config.installation.cache, compare
    )
    click.echo(json.dumps(found.figures()) if as_json else "\n".join(report.summary(found)))
    save_report(out, force, lambda: report.report(found))
