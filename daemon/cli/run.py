"""`fusionnet run`."""

from pathlib import Path

import click

from daemon.cli import options


@click.command()
@options.config
@options.broker
@options.port
@click.option(
    "--lan", is_flag=True, help="Start a Mosquitto that devices on the network can log in to, and say how."
)
@options.model
@options.scenes
def run(
    config_path: Path | None,
    broker: str | None,
    port: int | None,
    lan: bool,
    model: Path | None,
    scenes: bool | None,
) -> None:
    """Run the daemon, on the embedded broker unless one is named."""
    import asyncio

    from daemon.config.load import load_config
    from daemon.mqtt.logins import instructions
    from daemon.service.service import Service
    from daemon.tasks import first_of, stop_on_signals

    given = {
        "broker.url": broker,
        "broker.embedded_port": port,
        "broker.lan": lan or None,
        "states.model": model,
        "scenes.enabled": scenes,
    }
    config = load_config(config_path, given)
    if config.broker.lan and config.broker.url:
        raise click.UsageError("--lan and broker.lan start a broker, so leave out --broker and broker.url")

    async def serve() -> None:
        stop, service = stop_on_signals(), Service(config)

        async def explain() -> None:
            await service.listening.wait()
            if lan:  # not for broker.lan alone, or a service would write passwords to its log
                click.echo(instructions(config))
            await stop.wait()

        await service.run(until=lambda: first_of(stop.wait(), explain()))

    asyncio.run(serve())
