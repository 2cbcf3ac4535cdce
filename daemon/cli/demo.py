"""`fusionnet demo`."""

from pathlib import Path

import click

from daemon.cli import options


@click.command()
@options.video
@options.port
@options.scenes
@click.option("--seconds", type=click.FloatRange(0, min_open=True), help="Stop after this long.")
def demo(video: Path | None, port: int | None, scenes: bool | None, seconds: float | None) -> None:
    """Run a broker, the daemon and a simulated visitor, and show the states."""
    import asyncio
    import logging
    import tempfile
    from itertools import count

    from daemon.config.inputs import InputsConfig
    from daemon.config.load import load_config
    from daemon.config.schema import InstallationConfig
    from daemon.mqtt.address import free_port
    from daemon.mqtt.publisher import publish
    from daemon.service.service import Service
    from daemon.tasks import first_of, stop_on_signals
    from daemon.terminal import show_states
    from sensors.feed import in_turn
    from sensors.files.feed import read_files
    from sensors.simulator.installation import simulate
    from sensors.topics import DEFAULT_SPACE

    config = load_config(None, {"broker.embedded_port": port, "scenes.enabled": scenes})
    # Always a broker of its own, so that a simulated visitor can never trigger a live work.
    own = {"url": None, "lan": False, "embedded_port": port or free_port(config.broker.embedded_port)}
    # And an installation of its own, which has no model that was taught on another audience.
    folder = click.get_current_context().with_resource(tempfile.TemporaryDirectory())
    config = config.model_copy(
        update={
            "broker": config.broker.model_copy(update=own),
            "inputs": InputsConfig(),
            "installation": InstallationConfig(folder=Path(folder)),
        }
    )
    messages = in_turn(read_files(video) if video else simulate(seed=seed) for seed in count())
    logging.getLogger("daemon").setLevel(logging.ERROR)  # the display says it all

    async def show() -> None:
        stop, service, address = stop_on_signals(), Service(config), config.broker.address

        async def play() -> None:
            await service.listening.wait()
            if seconds:
                asyncio.get_running_loop().call_later(seconds, stop.set)
            await first_of(
                show_states(address, DEFAULT_SPACE), publish(address, DEFAULT_SPACE, "demo", messages)
            )

        await service.run(until=lambda: first_of(stop.wait(), play()))

    asyncio.run(show())
