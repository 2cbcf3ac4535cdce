"""`fusionnet run`."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from daemon.cli import options

if TYPE_CHECKING:
    from daemon.page.listeners import Listeners


@click.command(epilog="Example: fusionnet run --camera 0 --mic --osc 127.0.0.1:9000")
@options.camera
@options.microphone
@options.fps
@options.osc
@options.wekinator
@options.config
@click.option("--space", "spaces", multiple=True, help="Serve only this space; repeatable.  [default: all]")
@options.broker
@options.port
@click.option(
    "--lan", is_flag=True, help="Start a Mosquitto that devices on the network can log in to, and say how."
)
@click.option("--page/--no-page", default=None, help="Serve the live page to this computer.")
@options.page_port
@click.option("--share", is_flag=True, help="Also serve the page to the network, and print its secret link.")
@options.model
@options.scenes
def run(
    camera: str | None,
    microphone: str | None,
    fps: int,
    osc: tuple[str, ...],
    wekinator: str | None,
    config_path: Path | None,
    spaces: tuple[str, ...],
    broker: str | None,
    port: int | None,
    lan: bool,
    page: bool | None,
    page_port: int | None,
    share: bool,
    model: Path | None,
    scenes: bool | None,
) -> None:
    """Run the daemon and its page, on the embedded broker unless one is named."""

    from daemon.config.load import load_config
    from daemon.mqtt.logins import instructions
    from daemon.service.reloading import reload_cues
    from daemon.service.service import Service
    from daemon.supervision.logs import is_journal
    from daemon.tasks import first_of, run_loop, stop_on_signals
    from sensors.routes import Source
    from sensors.topics import DEFAULT_SPACE

    given = {
        "broker.url": broker,
        "broker.embedded_port": port,
        "broker.lan": lan or None,
        "outputs.osc": list(osc) or None,
        "outputs.wekinator": wekinator,
        "page.enabled": page,
        "page.port": page_port,
        "page.share": share or None,
        "spaces.only": list(spaces) or None,
        "states.model": model,
        "scenes.enabled": scenes,
    }
    config, captures = load_config(config_path, given), options.captures(camera, microphone)
    if config.broker.lan and config.broker.url:
        raise click.UsageError("--lan and broker.lan start a broker, so leave out --broker and broker.url")
    if share and not config.page.enabled:
        raise click.UsageError("--share needs the page, so leave out --no-page and page.enabled")

    if captures:
        from daemon.capturing import capture_all  # PyAV takes 16 MB

    can_reload = config_path and config_path.is_file()  # a pipe can be read only once

    async def serve() -> None:
        stop, service = stop_on_signals(), Service(config)

        async def explain() -> None:
            """Only for the options, and never to the journal, or a service would log its secrets."""
            is_private = not is_journal(sys.stdout)
            if share and service.page and is_private:
                await _print_link(service.page.listeners)
            await service.listening.wait()
            if lan and is_private:
                click.echo(instructions(config))
            await stop.wait()

        async def work() -> None:
            jobs, put = [stop.wait(), explain()], service.worker.put_own
            if captures:
                space, device = (config.spaces.announced or [DEFAULT_SPACE])[0], "local"
                jobs.append(
                    capture_all(
                        captures,
                        fps,
                        space,
                        device,
                        lambda kind, data: put(Source(space, kind, device), data),
                        service.watchdog,
                    )
                )
            if config_path and can_reload:
                jobs.append(
                    reload_cues(service, config, config_path, partial(load_config, config_path, given))
                )
            await first_of(*jobs)

        await service.run(until=work)

    run_loop(serve())


async def _print_link(listeners: "Listeners") -> None:
    import segno

    if not (links := await listeners.links("operator")):
        click.echo("This computer is on no network now, so the page has no link to share.")
        return
    click.echo(f"\nWhoever has this link can see the cameras and change settings:\n  {' or '.join(links)}")
    if sys.stdout.isatty():
        segno.make_qr(links[0]).terminal(compact=True)
    click.echo(f"The browser will warn of the certificate, whose SHA-256 is {listeners.fingerprint}")
