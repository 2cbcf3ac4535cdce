"""`fusionnet doctor` and `forget`."""

from pathlib import Path

import click

from daemon.cli import options


@click.command(epilog="Example: fusionnet doctor --seconds 10")
@options.config
@options.broker
@options.port
@click.option(
    "--seconds", type=click.FloatRange(1, 3600), default=6, show_default=True, help="How long to listen."
)
def doctor(config_path: Path | None, broker: str | None, port: int | None, seconds: float) -> None:
    """Say what each device sends, and what to change.

    The exit status is 1 if there is anything to change.
    """

    import aiomqtt

    from daemon.config.load import load_config
    from daemon.doctor.findings import broker_finding, findings
    from daemon.doctor.listen import listen
    from daemon.doctor.probe import round_trip
    from daemon.mqtt.logins import broker_address
    from daemon.mqtt.remote import unreachable
    from daemon.tasks import run_loop

    config = load_config(config_path, {"broker.url": broker, "broker.embedded_port": port, "spaces.only": []})
    address = broker_address(config, "daemon")
    try:
        trip = run_loop(round_trip(address))
        click.echo(f"Listening for {seconds:g} s.")
        heard = run_loop(listen(config, address, seconds))
    except aiomqtt.MqttError as error:
        raise unreachable(error, config) from error
    found = [
        broker_finding(str(address), trip, sorted(heard.daemons)),
        *findings(heard, config.regions, seconds),
    ]
    for finding in found:
        lines = [*finding.facts, *(f"To change: {change}" for change in finding.changes)]
        text = "\n  ".join([f"\n{finding.subject}", *lines])
        # Topics and errors are a stranger's text, which must not steer the terminal.
        click.echo("".join(letter if letter.isprintable() or letter == "\n" else "?" for letter in text))
    if any(finding.changes for finding in found):
        raise SystemExit(1)
    click.echo("\nNothing to change.")


@click.command(epilog="Example: fusionnet forget camera/door --space hall")
@click.argument("device", default="")
@options.space
@options.broker
@options.port
@options.config
def forget(device: str, space: str, broker: str | None, port: int | None, config_path: Path | None) -> None:
    """Have the daemon stop missing DEVICE, or with no name, all that a space is missing."""
    from daemon.config.load import load_config
    from daemon.mqtt.remote import command
    from daemon.tasks import run_loop

    config = load_config(config_path, {"broker.url": broker, "broker.embedded_port": port})
    click.echo(run_loop(command(config, space, "forget", device)))
