"""`fusionnet anonymise`, `keygen`, `decrypt` and `expire`."""

from pathlib import Path

import click

from daemon.cli import options
from sensors.files.errors import FileError


@click.command(epilog="Example: fusionnet anonymise visit.mcap --out shared.mcap")
@options.recording
@options.out_file
@options.force
def anonymise(path: Path, out: Path, force: bool) -> None:
    """Copy a recording with its pictures pixelated, and its sound turned to noise."""
    from daemon.cli.progress import ReportedRecording
    from fusionnet.replay.anonymising import Anonymiser
    from sensors.recordings.recording import Recording, save_recording

    recording = ReportedRecording(path)
    save_recording(out, recording.heading, Anonymiser().of(recording.events()), force)
    click.echo(Recording(out))


@click.command(epilog="Example: fusionnet keygen --out key.txt")
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="For the secret key."
)
def keygen(out: Path) -> None:
    """Make a key for encrypted recordings, and print its public half.

    Run it on your own computer, and not on the installation's.
    """
    from sensors.recordings.sealing import make_key

    click.echo(make_key(out))


@click.command(epilog="Example: fusionnet decrypt recordings --key key.txt --out opened")
@click.argument("path", metavar="RECORDING", type=click.Path(exists=True, path_type=Path))
@click.option("--key", type=options.FILE, required=True, help="The secret key's file.")
@click.option("--out", type=Path, required=True, help="A new recording, or for a folder of them, a folder.")
@options.force
def decrypt(path: Path, key: Path, out: Path, force: bool) -> None:
    """Open an encrypted recording or a folder of them, even one that a power cut ended."""
    from sensors.files.saving import new_file
    from sensors.recordings.sealing import SEALED, read_keys, unseal

    keys, is_whole = read_keys(key), True
    if not (paths := sorted(path.glob(f"[!.]*{SEALED}")) if path.is_dir() else [path]):
        raise FileError(f"{path} holds no encrypted recording (*{SEALED})")
    for one in paths:
        target = out / one.stem if path.is_dir() or out.is_dir() else out
        try:
            with new_file(target, force, private=True) as file:
                is_sound = unseal(one, keys, file)
            if not is_sound:
                raise FileError(f"{one} is damaged; {target} has the part before that")
            click.echo(target)
        except FileError as error:  # one bad file must not keep the others shut
            click.ClickException(str(error)).show()
            is_whole = False
    raise SystemExit(not is_whole)


@click.command(epilog="Example: fusionnet expire recordings --days 30")
@click.argument("folder", type=options.EXISTING_FOLDER)
@click.option("--days", type=options.Number(0, min_open=True), help="[default: recordings.expire_days]")
@click.option("--labelled", is_flag=True, help="Delete those that have labels too.")
@options.config
def expire(folder: Path, days: float | None, labelled: bool, config_path: Path | None) -> None:
    """Delete the old recordings that `record` left in a folder."""
    from daemon.config.load import load_config
    from sensors.recordings.expiry import Moment, sweep

    given = {"recordings.expire_days": days, "recordings.expire_labelled": labelled or None}
    if not (expiry := load_config(config_path, given).recordings.expiry):
        raise click.UsageError("give --days, or set recordings.expire_days")
    swept = sweep(folder, expiry, Moment.now())
    for path in swept.deleted:
        click.echo(f"deleted {path}")
    for path in swept.spared:
        click.echo(f"kept {path} for its labels; --labelled deletes it")
