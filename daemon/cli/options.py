"""Options that several commands share."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sensors.topics import DEFAULT_SPACE, NAME_RULE, is_name

if TYPE_CHECKING:
    from sensors.capture import Capture

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
KIND = click.Choice(["camera", "mic", "imu"])

config = click.option(
    "--config",
    "config_path",
    type=click.Path(path_type=Path),
    envvar="FUSIONNET_CONFIG",
    show_envvar=True,
    help="A TOML config file.",
)
broker = click.option("--broker", metavar="mqtt://HOST:PORT", help="The broker to use; mqtts:// for TLS.")
port = click.option("--port", type=int, help="The port of the daemon's own broker.  [default: 1883]")
model = click.option("--model", type=FOLDER, help="A model bundle, in place of the default.")
scenes = click.option(
    "--scenes/--no-scenes", default=None, help="Name scenes; the model is an 813 MB download."
)
camera = click.option(
    "--camera",
    metavar="SOURCE",
    envvar="FUSIONNET_CAMERA",
    show_envvar=True,
    help="A webcam's number or path, or an rtsp:// or http:// address.",
)
microphone = click.option(
    "--mic",
    "--microphone",
    "microphone",
    is_flag=False,
    flag_value="default",
    metavar="[SOURCE]",
    envvar="FUSIONNET_MICROPHONE",
    show_envvar=True,
    help="The default microphone, or a sound card's number or name, or an address.",
)
fps = click.option(
    "--fps", type=click.IntRange(1, 60), default=15, show_default=True, help="The most from --camera."
)
osc = click.option(
    "--osc", metavar="HOST:PORT", multiple=True, help="Send readings there as OSC; repeatable."
)
wekinator = click.option(
    "--wekinator",
    is_flag=False,
    flag_value="127.0.0.1:6448",
    metavar="[HOST:PORT]",
    help="Feed Wekinator, on this computer unless told.",
)
page_port = click.option("--page-port", type=int, help="[default: 8420, or the next that is free]")
video = click.option("--video", type=FILE, help="A video file. For its sound, give it to --audio too.")
audio = click.option("--audio", type=FILE, help="An audio file.")
imu = click.option(
    "--imu",
    type=click.Path(exists=True, path_type=Path),
    help="CSV or JSON of t,ax,ay,az,gx,gy,gz, or an export from Sensor Logger or phyphox.",
)
recording = click.argument("path", metavar="RECORDING", type=FILE)
recordings = click.argument(
    "paths", metavar="RECORDING...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
out_file = click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="The new recording."
)
images = click.argument("paths", metavar="IMAGE...", nargs=-1, required=True, type=Path)
report = click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="Write an HTML report here."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
seed = click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
force = click.option("--force", is_flag=True, help="Replace --out if it exists.")


class Number(click.FloatRange):
    """click's own takes nan and inf."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)) or number > 1e9:
            self.fail(f"{value} is not a usable number.", param, ctx)
        return number


def captures(camera: str | None, microphone: str | None) -> "list[Capture]":
    if not (camera or microphone):
        return []
    from sensors.capture import Capture
    from sensors.samples import KINDS

    try:
        return [
            Capture.parse(kind, text) for kind, text in zip(KINDS, (camera, microphone), strict=False) if text
        ]
    except ValueError as error:
        raise click.UsageError(str(error)) from error


def label(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    if text is None:
        return None
    from sensors.recordings.labels import LabelError, label_of

    try:
        return label_of(text)
    except LabelError as error:
        raise click.BadParameter(str(error)) from error


def name(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    if text is not None and not is_name(text):
        raise click.BadParameter(f"a name is {NAME_RULE}")
    return text


space = click.option("--space", default=DEFAULT_SPACE, callback=name, show_default=True)
