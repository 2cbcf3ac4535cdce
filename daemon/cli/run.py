"""`fusionnet run`."""

from pathlib import Path

import click

from daemon.cli import options


@click.command()
@options.config
@options.broker
@options.port
@options.model
@options.scenes
def run(
    config_path: Path | None, broker: str | None, port: int | None, model: Path | None, scenes: bool | None
) -> None:
    """Run the daemon, on the embedded broker unless one is named."""
    import asyncio

    from daemon.config import load_config
    from daemon.service.service import Service
    from daemon.tasks import stop_on_signals

    given = {
        "broker.url": broker,
        "broker.embedded_port": port,
        "states.model": model,
        "scenes.enabled": scenes,
    }
    config = load_config(config_path, given)

    async def serve() -> None:
        stop = stop_on_signals()
        await Service(config).run(until=stop.wait)

    asyncio.run(serve())
