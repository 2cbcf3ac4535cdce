"""`fusionnet demo`."""

from collections.abc import Iterator
from pathlib import Path

import click

from daemon.cli import options

_AWAY_S = 3  # after a browser's last sample


@click.command(epilog="Example: fusionnet demo --osc 127.0.0.1:9000")
@options.video
@options.osc
@options.wekinator
@options.port
@options.page_port
@options.scenes
@click.option("--seconds", type=click.FloatRange(0, min_open=True), help="Stop after this long.")
def demo(
    video: Path | None,
    osc: tuple[str, ...],
    wekinator: str | None,
    port: int | None,
    page_port: int | None,
    scenes: bool | None,
    seconds: float | None,
) -> None:
    """Run a broker, the daemon, its page and a simulated visitor, and show the states."""
    import asyncio
    import logging
    import time
    from itertools import count

    from daemon.config.inputs import InputsConfig
    from daemon.config.load import load_config
    from daemon.config.outputs import CuesConfig, OutputsConfig
    from daemon.config.schema import InstallationConfig, MonitorConfig
    from daemon.mqtt.publisher import publish
    from daemon.service.service import Service
    from daemon.tasks import first_of, run_loop, stop_on_signals
    from daemon.terminal import show_states
    from sensors.address import free_port
    from sensors.feed import Message, in_turn
    from sensors.files.feed import read_files
    from sensors.simulator.installation import simulate_forever
    from sensors.topics import DEFAULT_SPACE

    given = {
        "broker.embedded_port": port,
        "outputs.osc": list(osc),
        "outputs.wekinator": wekinator,
        "page.enabled": True,
        "page.port": page_port,
        "page.share": False,
        "spaces.only": [],
        "spaces.remember": False,
        "scenes.enabled": scenes,
    }
    config = load_config(None, given)
    # Always a broker of its own, and only the outputs named here, so that it can never trigger a live work.
    own = {"url": None, "lan": False, "embedded_port": port or free_port(config.broker.embedded_port)}
    config = config.model_copy(
        update={
            "broker": config.broker.model_copy(update=own),
            "inputs": InputsConfig(),
            "outputs": OutputsConfig(
                osc=config.outputs.osc, wekinator=wekinator and config.outputs.wekinator
            ),
            "cues": CuesConfig(),
            "monitor": MonitorConfig(),
            # Apart from the real one's models, settings and visits.
            "installation": InstallationConfig(folder=config.installation.folder / "demo"),
        }
    )
    logging.getLogger("daemon").setLevel(logging.ERROR)  # the display says it all
    logging.getLogger("daemon.outputs").setLevel(logging.WARNING)

    def messages() -> Iterator[Message]:
        return in_turn(read_files(video) for _ in count()) if video else simulate_forever()

    async def show() -> None:
        stop, service, address = stop_on_signals(), Service(config), config.broker.address

        page = service.page
        assert page

        async def browser(is_sending: bool) -> None:
            while (time.monotonic() < page.connecting.sensed_s + _AWAY_S) != is_sending:  # noqa: ASYNC110
                await asyncio.sleep(0.2)

        async def visit() -> None:
            """The simulated visitor steps out while a browser is the sensor."""
            while True:
                await first_of(publish(address, DEFAULT_SPACE, "demo", messages()), browser(True))
                if own := page.board.spaces.get(DEFAULT_SPACE):
                    own.excuse("demo", "The simulated visitor is out while a browser is the sensor.")
                await browser(False)

        async def play() -> None:
            await service.listening.wait()
            if seconds:
                asyncio.get_running_loop().call_later(seconds, stop.set)
            click.echo(f"Open {page.listeners.url} to watch, or to try your own camera.")
            await first_of(show_states(address, DEFAULT_SPACE), visit())

        await service.run(until=lambda: first_of(stop.wait(), play()))

    run_loop(show())
