"""`fusionnet label`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from daemon.cli import options

if TYPE_CHECKING:
    from collections.abc import Iterable

    from sensors.recordings.labels import Span

_WRITTEN_S = 3  # an unfinished recording that changed this lately is still being written

_out = click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="In place of standard output."
)
_audacity = click.option("--audacity", is_flag=True, help="As an Audacity label track, and not as CSV.")
_first, _second = (click.argument(name, type=options.FILE) for name in ("first", "second"))


@click.group(epilog="Example: fusionnet label add visit.mcap labels.csv")
def label() -> None:
    """Add, propose, compare and merge labels."""


def _spans(path: Path) -> "list[Span]":
    from sensors.files.labels import read_labels
    from sensors.recordings.recording import SUFFIX, Recording

    return Recording(path).survey.spans if path.suffix.lower() == SUFFIX else read_labels(path)


def _put(spans: "Iterable[Span]", out: Path | None, force: bool, audacity: bool) -> None:
    from sensors.files.labels import labels_text
    from sensors.files.saving import new_file

    text = labels_text(spans, audacity)
    if not out:
        click.echo(text, nl=False)
    elif out.suffix.lower() == ".mcap":
        raise click.UsageError(
            "--out names a file of labels; `fusionnet label add` then puts them in a recording"
        )
    else:
        with new_file(out, force) as file:
            file.write(text.encode("utf-8" if audacity else "utf-8-sig"))  # Excel needs the mark


@label.command(epilog="Example: fusionnet label add visit.mcap labels.csv")
@options.recording
@click.argument("labels", type=options.FILE)
@click.option("--replace", is_flag=True, help="Drop the labels that it has.")
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="Label a copy, and not the recording."
)
@options.force
def add(path: Path, labels: Path, replace: bool, out: Path | None, force: bool) -> None:
    """Put LABELS, a CSV of start,end,label or an Audacity label track, into a recording."""
    import time

    from sensors.files.errors import FileError
    from sensors.recordings.labels import LabelError, in_order, relabelled
    from sensors.recordings.recording import Recording, save_recording

    recording, spans = Recording(path), _spans(labels)
    if not out and not recording.is_finished:
        if 0 <= time.time() - path.stat().st_mtime < _WRITTEN_S:
            raise FileError(
                f"{path} is still being recorded; stop that first, or label it with `fusionnet label live`"
            )
        raise FileError(f"{path} was never finished, so it is left as it is; name a labelled copy with --out")
    try:
        spans = in_order(
            spans + ([] if replace else [own for own in recording.survey.spans if own not in spans])
        )
    except LabelError as error:
        raise FileError(
            f"{labels}, with the labels that {path} has: {error}; --replace drops those"
        ) from error
    try:
        save_recording(
            out or path,
            recording.heading,
            relabelled(recording.events(), spans, recording.start_ns),
            force or not out,
        )
    except LabelError as error:
        raise FileError(f"{labels}: {error}") from error
    click.echo(Recording(out or path))


@label.command(epilog="Example: fusionnet label show visit.mcap > labels.csv")
@click.argument("path", metavar="RECORDING", type=options.FILE)
@_out
@_audacity
@options.force
def show(path: Path, out: Path | None, audacity: bool, force: bool) -> None:
    """Print the labels of a recording, or of a file of labels."""
    _put(_spans(path), out, force, audacity)


@label.command(epilog="Example: fusionnet label live")
@options.space
@options.broker
@options.port
@options.config
def live(space: str, broker: str | None, port: int | None, config_path: Path | None) -> None:
    """Label what is being recorded: type a state and press Enter. An empty line ends the label."""

    import sys

    from daemon.config.load import load_config
    from daemon.errors import SetupError
    from daemon.mqtt.remote import command
    from daemon.tasks import run_loop

    config, is_labelling = (
        load_config(config_path, {"broker.url": broker, "broker.embedded_port": port}),
        False,
    )
    try:
        for line in sys.stdin:
            try:
                click.echo(run_loop(command(config, space, "label", line.strip())))
                is_labelling = bool(line.strip())
            except SetupError as error:
                if not sys.stdin.isatty():
                    raise
                click.echo(error, err=True)
    finally:
        if is_labelling:
            click.echo(run_loop(command(config, space, "label", "")))


@label.command(epilog="Example: fusionnet label propose visit.mcap --out draft.csv")
@options.recording
@click.option(
    "--burst", type=options.Number(0, 1), default=0.6, show_default=True, help="The motion that is Active."
)
@click.option(
    "--loud", type=options.Number(0, 1), default=0.65, show_default=True, help="The loudness that is Active."
)
@click.option(
    "--moving",
    type=options.Number(0, 1),
    default=0.15,
    show_default=True,
    help="The motion that is Exploratory.",
)
@_out
@_audacity
@options.force
def propose(
    path: Path, burst: float, loud: float, moving: float, out: Path | None, audacity: bool, force: bool
) -> None:
    """Draft labels from presence, motion and loudness, to correct and rename."""
    from daemon.cli.progress import ReportedRecording
    from fusionnet.labelling import proposals
    from fusionnet.model.bundle import DEFAULT
    from fusionnet.replay.player import Player
    from fusionnet.replay.setup import Models
    from sensors.files.saving import check_new

    if out:
        check_new(out, force)
    readings = Player(ReportedRecording(path), Models(DEFAULT)).from_start()
    _put(proposals.propose(readings, burst, loud, moving), out, force, audacity)


@label.command(epilog="Example: fusionnet label compare mine.csv yours.txt")
@_first
@_second
def compare(first: Path, second: Path) -> None:
    """Give Cohen's kappa for two sets of labels, and the spans where they differ."""
    from fusionnet.labelling.agreement import Agreement, overlaid

    overlays = overlaid(_spans(first), _spans(second))
    found = Agreement.of(overlays)
    if found.agreed is None:
        click.echo("No moment has a label in both.")
    else:
        kappa = "undefined, since there is one label" if found.kappa is None else f"{found.kappa:.3f}"
        click.echo(f"They agree on {found.agreed:.1%} of the {found.both_s:.1f} s that both label.")
        click.echo(f"Cohen's kappa is {kappa}.")
    for one in overlays:
        if one.first != one.second:
            sides = " | ".join(side or "(none)" for side in (one.first, one.second))
            click.echo(f"{one.start_s:9.2f} to {one.end_s:9.2f} s  {sides}")


@label.command(epilog="Example: fusionnet label merge mine.csv yours.txt --out agreed.csv")
@_first
@_second
@click.option(
    "--prefer", type=click.Choice(["first", "second"]), help="Where they conflict.  [default: no label]"
)
@_out
@_audacity
@options.force
def merge(
    first: Path, second: Path, prefer: str | None, out: Path | None, audacity: bool, force: bool
) -> None:
    """Join two sets of labels."""
    from fusionnet.labelling.agreement import merged, overlaid

    overlays = overlaid(_spans(first), _spans(second))
    _put(merged(overlays, prefer), out, force, audacity)
    if not prefer and (conflict_s := sum(one.end_s - one.start_s for one in overlays if one.is_conflict)):
        click.echo(f"{conflict_s:.1f} s on which they conflict are left without a label", err=True)
