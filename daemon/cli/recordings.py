"""`fusionnet record`, `replay`, `trim` and `import`."""

from pathlib import Path

import click

from daemon.cli import options

_POSITIVE = options.Number(0, min_open=True)
_REPLAY_SPACE = "replay"


@click.command(epilog="Example: fusionnet record --out bowing.mcap --label bowing --seconds 30")
@click.option(
    "--out", type=Path, required=True, help="A new file that ends in .mcap, or a folder to rotate files in."
)
@click.option("--seconds", type=_POSITIVE, help="Stop after this long.  [default: at Ctrl-C]")
@click.option("--label", callback=options.label, help="The state of all of it, until another is set live.")
@click.option("--rotate-seconds", type=options.Number(1), default=600, show_default=True, help="In a folder.")
@click.option("--rotate-mb", type=_POSITIVE, default=500, show_default=True, help="In a folder.")
@click.option(
    "--quota-mb",
    type=_POSITIVE,
    default=10_000,
    show_default=True,
    help="Past this, a folder's oldest files without labels are deleted.",
)
@click.option("--encrypt-to", metavar="age1…", multiple=True, help="A public key; repeatable.")
@click.option("--anonymise", "--anonymize", is_flag=True, help="Pixelate pictures, and turn sound to noise.")
@click.option("--expire-days", type=_POSITIVE, help="In a folder, delete files without labels after this.")
@options.force
@options.space
@options.broker
@options.port
@options.config
def record(
    out: Path,
    seconds: float | None,
    label: str | None,
    rotate_seconds: float,
    rotate_mb: float,
    quota_mb: float,
    encrypt_to: tuple[str, ...],
    anonymise: bool,
    expire_days: float | None,
    force: bool,
    space: str,
    broker: str | None,
    port: int | None,
    config_path: Path | None,
) -> None:
    """Record a space's inputs, readings and labels."""

    import secrets
    from contextlib import closing

    from daemon.config.load import load_config
    from daemon.record import session
    from daemon.tasks import run_loop, stop_on_signals
    from sensors.recordings.codec import Heading
    from sensors.recordings.expiry import Moment, sweep
    from sensors.recordings.recorder import Limits, Recorder

    given = {
        "broker.url": broker,
        "broker.embedded_port": port,
        "spaces.only": [space],
        "recordings.encrypt_to": list(encrypt_to) or None,
        "recordings.anonymise": anonymise or None,
        "recordings.expire_days": expire_days,
    }
    config, heading = load_config(config_path, given), Heading(space, secrets.token_hex(8))
    limits = Limits(rotate_seconds, round(rotate_mb * 1e6), round(quota_mb * 1e6))

    async def run() -> None:
        await session.record(config, space, recorder, seconds, stop_on_signals())

    with closing(
        Recorder(out, heading, limits, label or "", force, config.recordings.encrypt_to)
    ) as recorder:
        run_loop(run())
    if recorder.folder and (expiry := config.recordings.expiry):
        sweep(recorder.folder, expiry, Moment.now())  # the last file's age counts from here
    click.echo(f"recorded {recorder.recorded_s:.1f} s", err=True)


@click.command(epilog="Example: fusionnet replay visit.mcap --publish --speed 2 --loop")
@options.recordings
@click.option(
    "--check", is_flag=True, help="Compare with the readings that were recorded, and print no others."
)
@options.model
@click.option("--publish", is_flag=True, help="Send the inputs to the broker, as do all the options below.")
@click.option("--speed", type=options.Number(0.01, 1000), help="How many times faster.  [default: 1]")
@click.option("--loop", is_flag=True, help="Repeat until stopped.")
@click.option("--space", callback=options.name, help=f"[default: {_REPLAY_SPACE}]")
@options.broker
@options.port
@options.config
def replay(
    paths: tuple[Path, ...],
    check: bool,
    model: Path | None,
    publish: bool,
    speed: float | None,
    loop: bool,
    space: str | None,
    broker: str | None,
    port: int | None,
    config_path: Path | None,
) -> None:
    """Print a recording's readings again, or send its inputs to a broker."""
    publish = publish or any([speed, loop, space, broker, port])
    if publish and (check or model):
        raise click.UsageError("--check and --model are for a replay in this process, and not to a broker")

    from itertools import count

    from daemon.cli.progress import ReportedRecording
    from daemon.config.load import load_config
    from daemon.mqtt import publisher
    from daemon.mqtt.logins import broker_address
    from daemon.service.choices import models_for_replay
    from daemon.tasks import first_of, run_loop, stop_on_signals
    from fusionnet.replay.anonymising import MARK
    from fusionnet.replay.player import Player, compare
    from fusionnet.replay.resending import resent
    from fusionnet.replay.setup import Setup
    from sensors.feed import in_turn
    from sensors.recordings.recording import open_recordings

    config = load_config(config_path, {"broker.url": broker, "broker.embedded_port": port})
    recordings = open_recordings(paths)
    if publish:
        if all(next(resent(one), None) is None for one in recordings):
            raise click.ClickException("there is no usable input in the recording")
        space = space or _REPLAY_SPACE + "-2" * any(one.heading.space == _REPLAY_SPACE for one in recordings)
        feeds = (resent(one, speed or 1) for _ in (count() if loop else [0]) for one in recordings)
        click.echo(f"sending to the space {space}", err=True)
        if (recorded := Setup.of(recordings[0].first).model) and recorded.is_taught:
            click.echo(
                f"for its taught states, run: fusionnet models use {recorded.name} --space {space}", err=True
            )

        async def send() -> None:
            await first_of(
                publisher.publish(broker_address(config, "device"), space, "", in_turn(feeds)),
                stop_on_signals().wait(),
            )

        run_loop(send())
    elif check:
        models, is_same = models_for_replay(config, None, also=model), True
        for one in recordings:
            if one.first.setup.get(MARK):
                raise click.ClickException(f"{one.path} is anonymised, so it cannot give the same readings")
            found = compare(Player(ReportedRecording(one.path), models))
            verdict = (
                f"{found.different} of {found.recorded} readings differ; {found.first}"
                if found.different
                else f"all {found.recorded} readings are the same"
            )
            click.echo(f"{one.path}: {verdict if found.recorded else 'it holds no readings to compare with'}")
            is_same &= bool(found.recorded and not found.different)
        raise SystemExit(not is_same)
    else:
        models = models_for_replay(config, model)
        for one in recordings:
            for reading in Player(ReportedRecording(one.path), models).published():
                click.echo(reading.to_json())


@click.command(epilog="Example: fusionnet trim day.mcap --start 95 --end 110 --shrink --out tests/bow.mcap")
@options.recording
@click.option("--start", type=options.Number(0), default=0, help="Seconds from the recording's start.")
@click.option("--end", type=_POSITIVE, help="[default: its end]")
@click.option("--shrink", is_flag=True, help="Keep only what the network takes in, for a small fixture.")
@click.option("--fresh", is_flag=True, help="Keep nothing from before --start, not even the empty room.")
@options.out_file
@options.force
@options.model
@options.config
def trim(
    path: Path,
    start: float,
    end: float | None,
    shrink: bool,
    fresh: bool,
    out: Path,
    force: bool,
    model: Path | None,
    config_path: Path | None,
) -> None:
    """Cut a part out of a recording, with what the pipeline knew by then."""
    if end is not None and end <= start:
        raise click.UsageError("--end must be after --start")
    from daemon.cli.progress import ReportedRecording
    from daemon.config.load import load_config
    from daemon.service.choices import models_for_replay
    from fusionnet.replay.trimming import trimmed
    from sensors.recordings.recording import Recording, save_recording

    recording, models = ReportedRecording(path), models_for_replay(load_config(config_path), model)
    save_recording(out, recording.heading, trimmed(recording, start, end, models, shrink, fresh), force)
    click.echo(Recording(out))


@click.command(
    "import", epilog="Example: fusionnet import --video a.mp4 --audio a.mp4 --labels a.csv --out a.mcap"
)
@click.argument("clips", type=options.EXISTING_FOLDER, required=False)
@options.video
@options.audio
@options.imu
@click.option("--labels", type=options.FILE, help="CSV of start,end,label, or an Audacity label track.")
@options.out_file
@options.force
@options.space
@click.option("--device", default="file", callback=options.name, show_default=True, help="For its regions.")
@options.config
def import_(
    clips: Path | None,
    video: Path | None,
    audio: Path | None,
    imu: Path | None,
    labels: Path | None,
    out: Path,
    force: bool,
    space: str,
    device: str,
    config_path: Path | None,
) -> None:
    """Make a recording from files, or from CLIPS: a folder with a folder of clips for each label."""
    if bool(clips) == bool(video or audio or imu) or (clips and labels):
        raise click.UsageError(
            "give either a folder of clips, or some of --video, --audio and --imu with --labels"
        )
    from daemon.cli.progress import reported
    from daemon.config.load import load_config
    from fusionnet.replay.importing import distinct, origin_of, takes
    from fusionnet.teaching.jobs import counted
    from sensors.files.clips import Clip, find_clips
    from sensors.files.errors import FileError
    from sensors.files.labels import read_labels
    from sensors.files.media import length_s
    from sensors.recordings.codec import Heading
    from sensors.recordings.labels import LabelError, relabelled
    from sensors.recordings.recording import Recording, save_recording
    from sensors.samples import SECOND_NS

    found = distinct(find_clips(clips) if clips else [Clip(video, audio, imu)])
    events = takes(
        counted("importing", found.items()) if clips else found.items(),
        load_config(config_path).pipeline(space),
        space,
        device,
    )
    if not clips:
        events = reported("importing", events, lambda event: event.t_ns / SECOND_NS, length_s(video or audio))
    try:
        save_recording(
            out,
            Heading(space, origin_of(found)),
            relabelled(events, read_labels(labels), 0) if labels else events,
            force,
        )
    except LabelError as error:
        raise FileError(f"{labels}: {error}") from error
    click.echo(Recording(out))
