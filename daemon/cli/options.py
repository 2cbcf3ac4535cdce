"""Options that several commands share."""

from pathlib import Path

import click

from sensors.topics import NAME_RULE, is_name

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

config = click.option("--config", "config_path", type=click.Path(path_type=Path), help="A TOML config file.")
broker = click.option("--broker", metavar="mqtt://HOST:PORT", help="The broker to use.")
port = click.option("--port", type=int, help="The port of the daemon's own broker.  [default: 1883]")
model = click.option("--model", type=FOLDER, help="A model bundle, in place of the default.")
scenes = click.option(
    "--scenes/--no-scenes", default=None, help="Name scenes; the model is an 813 MB download."
)
video = click.option("--video", type=_FILE, help="A video file. For its sound, give it to --audio too.")
audio = click.option("--audio", type=_FILE, help="An audio file.")
imu = click.option(
    "--imu",
    type=click.Path(exists=True, path_type=Path),
    help="CSV or JSON of t,ax,ay,az,gx,gy,gz, or an export from Sensor Logger or phyphox.",
)


def name(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    if text is not None and not is_name(text):
        raise click.BadParameter(f"a name is {NAME_RULE}")
    return text
