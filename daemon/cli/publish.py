"""`fusionnet publish`."""

from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import click

from daemon.cli import options
from sensors.simulator.script import ACTIVITIES, VISIT, Script, parse_script
from sensors.topics import DEFAULT_SPACE

if TYPE_CHECKING:
    from sensors.samples import Kind


@click.command()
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
    type=click.Choice(["camera", "mic", "imu"]),
    multiple=True,
    help="Simulate just this sensor; repeatable.",
)
@click.option("--loop/--once", default=None, help="Repeat until stopped.  [default: only the simulator does]")
@click.option("--space", default=DEFAULT_SPACE, callback=options.name, show_default=True)
@click.option("--device", default="player", callback=options.name, show_default=True)
@options.broker
@options.config
def publish(
    video: Path | None,
    audio: Path | None,
    imu: Path | None,
    simulate: bool,
    script: Script | None,
    only: tuple["Kind", ...],
    loop: bool | None,
    space: str,
    device: str,
    broker: str | None,
    config_path: Path | None,
) -> None:
    """Play files or a simulation onto the input topics, in real time."""
    simulate = simulate or bool(script or only)
    if simulate == bool(video or audio or imu):
        raise click.UsageError("give either --simulate, or one or more of --video, --audio and --imu")
    import asyncio

    from daemon.config import load_config
    from daemon.mqtt import publisher
    from daemon.tasks import first_of, stop_on_signals
    from sensors.feed import in_turn
    from sensors.files.feed import read_files
    from sensors.samples import KINDS
    from sensors.simulator import installation

    address = load_config(config_path, {"broker.url": broker}).broker.address
    rounds = count() if (simulate if loop is None else loop) else range(1)
    if simulate:
        messages = in_turn(
            installation.simulate(script or VISIT, seed, set(only or KINDS)) for seed in rounds
        )
    else:
        messages = in_turn(read_files(video, audio, imu) for _ in rounds)

    async def play() -> None:
        await first_of(publisher.publish(address, space, device, messages), stop_on_signals().wait())

    asyncio.run(play())
