"""`fusionnet federate`."""

import json
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from daemon.cli import options
from daemon.errors import SetupError

if TYPE_CHECKING:
    from fusionnet.federation.plan import Plan
    from fusionnet.federation.subject import Start
    from sensors.samples import Kind

_USUAL = "127.0.0.1:9092"
_least = click.option(
    "--least",
    type=click.IntRange(1),
    default=5,
    show_default=True,
    help="Leave out a class with fewer samples.",
)
_timeout = click.option(
    "--timeout",
    type=options.Number(1),
    default=600,
    show_default=True,
    help="Seconds to wait for the other end.",
)


def _learning(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--epsilon", type=options.Number(0.01), help="Add noise for differential privacy."),
        click.option("--mu", type=options.Number(0, 10), default=0.01, show_default=True, help="Of fedprox."),
        click.option(
            "--epochs", type=click.IntRange(1, 1000), default=10, show_default=True, help="In a round."
        ),
        click.option("--rounds", type=click.IntRange(1, 1000), default=10, show_default=True),
        click.option(
            "--method", type=click.Choice(["fedavg", "fedprox", "lda"]), default="fedavg", show_default=True
        ),
    ):
        command = option(command)
    return command


def _target(_: click.Context, __: click.Parameter, text: str) -> str:
    from daemon.config.outputs import host_and_port

    try:
        return host_and_port(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


def _need_flower() -> None:
    if not find_spec("flwr"):
        raise SetupError("this needs Flower; in a clone, run: pip install '.[federate]'")


def _plan(labels: list[str], **fields: Any) -> "Plan":
    from fusionnet.federation import scenes, states
    from fusionnet.federation.plan import MOST_EPSILON, Plan
    from fusionnet.lessons.about import MAX_STATES
    from fusionnet.model.bundle import Bundle

    is_scenes = fields["subject"] == "scenes"
    if len(labels) < 2 or (not is_scenes and len(labels) > MAX_STATES):
        raise click.UsageError(f"it takes two labels or more, and at most {MAX_STATES} states")
    if fields["method"] == "lda" and not is_scenes:
        raise click.UsageError("--method lda is for scenes")
    plan = Plan(labels=labels, model=scenes.MODEL if is_scenes else states.model_of(Bundle()), **fields)
    if plan.epsilon and plan.epsilon > MOST_EPSILON * plan.releases:
        raise click.UsageError(f"--epsilon is at most {MOST_EPSILON:g} for each round")
    return plan


@click.group(epilog="Example: fusionnet federate experiment photos")
def federate() -> None:
    """Learn across sites whose pictures stay where they are."""


@federate.command(epilog="Example: fusionnet federate invite lyon --out lyon.invitation")
@click.argument("name", callback=options.name)
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="For the site alone."
)
@options.force
@options.config
def invite(name: str, out: Path, force: bool, config_path: Path | None) -> None:
    """On the coordinator's computer, make the file with which a site joins."""
    from daemon.config.load import load_config
    from daemon.federation.invitations import Invitations

    Invitations(load_config(config_path).installation.folder).invite(name, out, force)


@federate.command(epilog="Example: fusionnet federate coordinator scenes --labels rooms.txt --out rooms")
@click.argument("subject", type=click.Choice(["scenes", "states"]))
@click.option("--labels", type=options.FILE, required=True, help="A text file with a label on each line.")
@click.option("--out", type=options.FOLDER, required=True, help="A new folder, written after each round.")
@click.option("--listen", metavar="HOST:PORT", default=_USUAL, show_default=True, callback=_target)
@click.option(
    "--sites", type=click.IntRange(2), help="How many to wait for.  [default: all that are invited]"
)
@click.option(
    "--only", type=options.KIND, multiple=True, help="For states, a sensor that every site has; repeatable."
)
@click.option("--window", type=options.Number(0.2, 10), default=2.0, show_default=True, help="For states.")
@_learning
@_timeout
@options.force
@options.config
def coordinator(
    labels: Path,
    out: Path,
    listen: str,
    sites: int | None,
    only: tuple["Kind", ...],
    window: float,
    timeout: float,
    force: bool,
    config_path: Path | None,
    **learning: Any,
) -> None:
    """Wait for the sites, and have them train one model."""
    _need_flower()
    from daemon.config.load import load_config
    from daemon.federation import running
    from daemon.federation.invitations import Invitations
    from fusionnet.scenes.words import read_scene_labels

    if bool(only) != (learning["subject"] == "states"):
        raise click.UsageError("for states, and only for them, name each sensor to learn from with --only")
    config = load_config(config_path)
    plan = _plan(
        read_scene_labels(labels), sensors=sorted(set(only)), lesson={"window_s": window}, **learning
    )
    subject, invitations = running.subject_of(plan, config), Invitations(config.installation.folder)
    if (invited := len(invitations.public_keys())) < (sites or 2):
        raise SetupError(
            f"{invited} sites are invited, and it takes {sites or 2}; run `fusionnet federate invite`"
        )
    running.check_out(out, force, subject.sign)

    def keep(number: int, model: "Start") -> None:
        running.save(subject, model, out, force or number > 1)

    with running.listening(listen) as listener:
        click.echo(f"waiting on {listen} for {sites or invited} sites", err=True)
        running.coordinate(plan, subject, invitations, listener, sites or invited, timeout, keep)
    click.echo(out)


@federate.command(epilog="Example: fusionnet federate site photos --invitation lyon.invitation --out rooms")
@click.argument(
    "paths", metavar="DATA...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
@click.option("--invitation", type=options.FILE, required=True, help="From the coordinator.")
@click.option("--coordinator", metavar="HOST:PORT", default=_USUAL, show_default=True, callback=_target)
@click.option("--out", type=options.FOLDER, help="Keep the finished model here.")
@_least
@_timeout
@options.force
@options.config
def site(
    paths: tuple[Path, ...],
    invitation: Path,
    coordinator: str,
    out: Path | None,
    least: int,
    timeout: float,
    force: bool,
    config_path: Path | None,
) -> None:
    """Take part with DATA: a folder of images for each scene, or labelled recordings."""
    _need_flower()
    from daemon.config.load import load_config
    from daemon.federation import running
    from daemon.federation.invitations import Invitation
    from fusionnet.federation.scenes import Scenes
    from fusionnet.federation.states import States

    if out:
        running.check_out(out, force, Scenes.sign, States.sign)
    config = load_config(config_path)
    subject, model = running.join(paths, coordinator, Invitation.read(invitation), config, least, timeout)
    if out:
        running.save(subject, model, out, force)
    click.echo(out or "the run is over")


@federate.command(epilog="Example: fusionnet federate experiment photos --dirichlet 0.1")
@click.argument("folder", type=options.EXISTING_FOLDER)
@click.option("--test", type=options.EXISTING_FOLDER, help="[default: the last quarter of each class]")
@click.option("--clients", type=click.IntRange(2, 32), default=4, show_default=True)
@click.option(
    "--dirichlet", type=options.Number(0.001), metavar="ALPHA", help="Divide unevenly.  [default: IID]"
)
@click.option("--out", type=options.FOLDER, help="Keep the federated model here.")
@_learning
@_least
@options.seed
@options.force
@options.as_json
@options.config
def experiment(
    folder: Path,
    test: Path | None,
    clients: int,
    dirichlet: float | None,
    out: Path | None,
    least: int,
    seed: int,
    force: bool,
    as_json: bool,
    config_path: Path | None,
    **learning: Any,
) -> None:
    """Divide FOLDER among clients on this computer, and compare with training on all of it, and alone."""
    _need_flower()
    from daemon.config.load import load_config
    from daemon.federation import running
    from daemon.federation.experiment import experiment
    from fusionnet.comparison.compare import Contest
    from fusionnet.scenes.folders import labelled_images

    config, contest = (
        load_config(config_path),
        Contest(labelled_images(folder), labelled_images(test) if test else {}, seed),
    )
    plan = _plan(contest.labels, subject="scenes", **learning)
    subject = running.subject_of(plan, config)
    if out:
        running.check_out(out, force, subject.sign)

    def tell(row: dict[str, Any]) -> None:
        click.echo(json.dumps(row) if as_json else _in_words(row))

    model = experiment(contest, plan, config, clients, dirichlet, least, tell)
    if out:
        running.save(subject, model, out, force)


def _in_words(row: dict[str, Any]) -> str:
    what = f"{row['model']}, round {row['round']}" if "round" in row else row["model"]
    where = "all test images" if row["test"] == "all" else f"those of {row['test']}"
    if row["accuracy"] is None:
        return f"{what:21}{where:20}there are none"
    figures = "accuracy {accuracy:6.1%}  precision {precision:6.1%}  recall {recall:6.1%}  loss {loss:6.3f}"
    same = "; the same answer as the federated for {agreement:.2%}" * ("agreement" in row)
    return f"{what:21}{where:20}" + (figures + same).format_map(row)
