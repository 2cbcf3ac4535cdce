"""`fusionnet publish`."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import click

from daemon.cli import options
from sensors.simulator.script import ACTIVITIES, VISIT, Script, parse_script

if TYPE_CHECKING:
    from sensors.samples import Kind


@click.command(epilog="Example: fusionnet publish --camera 0 --mic --broker mqtt://192.168.1.10")
@options.camera
@options.microphone
@options.fps
@options.video
@options.audio
@options.imu
@click.option("--simulate", is_flag=True, help="A drawn visitor in a drawn room, with sound and IMU.")
@click.option(
    "--script",
    type=parse_script,
    metavar="ACTIVITY:SECONDS,...",
    help=f"What the simulated visitor does, from {', '.join(ACTIVITIES)}.",
)
@click.option(
    "--only",
    type=options.KIND,
    multiple=True,
    help="Simulate just this sensor; repeatable.",
)
@click.option("--loop/--once", default=None, help="Repeat until stopped.  [default: only the simulator does]")
@options.space
@click.option(
    "--device", callback=options.name, help="[default: from this computer and the source, or else player]"
)
@options.broker
@click.option("--ca-file", type=options.FILE, help="The certificate that vouches for an mqtts:// broker.")
@options.port
@options.config
def publish(
    camera: str | None,
    microphone: str | None,
    fps: int,
    video: Path | None,
    audio: Path | None,
    imu: Path | None,
    simulate: bool,
    script: Script | None,
    only: tuple["Kind", ...],
    loop: bool | None,
    space: str,
    device: str | None,
    broker: str | None,
    ca_file: Path | None,
    port: int | None,
    config_path: Path | None,
) -> None:
    """Send a camera, a microphone, files or a simulation to the input topics."""
    simulate = simulate or bool(script or only)
    if [simulate, bool(video or audio or imu), bool(camera or microphone)].count(True) != 1:
        raise click.UsageError("give one of: --simulate; --camera or --microphone; --video, --audio or --imu")

    from daemon.config.load import load_config
    from daemon.mqtt import publisher
    from daemon.mqtt.logins import broker_address
    from daemon.supervision.watchdog import Watchdog
    from daemon.tasks import first_of, run_loop, stop_on_signals
    from sensors.capture import default_name
    from sensors.feed import Message, in_turn
    from sensors.files.feed import read_files
    from sensors.samples import KINDS
    from sensors.simulator import installation

    given = {"broker.url": broker, "broker.embedded_port": port, "broker.ca_file": ca_file}
    address, captures = (
        broker_address(load_config(config_path, given), "device"),
        options.captures(camera, microphone),
    )

    def messages() -> Iterator[Message]:
        if simulate:
            play = installation.simulate if loop is False else installation.simulate_forever
            return play(script or VISIT, kinds=set(only or KINDS))
        return in_turn(read_files(video, audio, imu) for _ in (count() if loop else [0]))

    async def send() -> None:
        stop, watchdog = stop_on_signals(), Watchdog()
        if captures:
            name = device or default_name(captures)
            sending = publisher.publish_live(address, space, name, captures, fps, watchdog)
        else:
            sending = publisher.publish(address, space, device or "player", messages(), watchdog.part())
        watchdog.notify("READY=1")
        await first_of(sending, stop.wait())

    run_loop(send())
