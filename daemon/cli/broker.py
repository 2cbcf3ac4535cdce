"""`fusionnet broker`."""

from pathlib import Path

import click

from daemon.cli import options


@click.group(epilog="Example: fusionnet broker logins")
def broker() -> None:
    """Show the network broker's logins, make certificates, or export its config."""


@broker.command(epilog="Example: fusionnet broker logins --config /etc/fusionnet/fusionnet.toml")
@options.port
@options.config
def logins(port: int | None, config_path: Path | None) -> None:
    """Print what to type into a device and into the artwork."""
    from daemon.config.load import load_config
    from daemon.mqtt.logins import instructions

    click.echo(instructions(load_config(config_path, {"broker.embedded_port": port})))


@broker.command(epilog="Example: fusionnet broker certificate door --out door.pem")
@click.argument("name", callback=options.name)
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="For broker.cert_file."
)
@options.force
@options.config
def certificate(name: str, out: Path, force: bool, config_path: Path | None) -> None:
    """Make a client's certificate and key, in one file."""
    from daemon.config.load import load_config
    from daemon.mqtt.authority import Authority
    from sensors.files.saving import new_file

    with new_file(out, force, private=True) as file:
        file.write(Authority(load_config(config_path).installation.folder).for_client(name).encode())


@broker.command(epilog="Example: fusionnet broker export /etc/mosquitto/fusionnet")
@click.argument("folder", type=options.FOLDER)
@click.option("--force", is_flag=True, help="Write into a folder that holds files.")
@options.port
@options.config
def export(folder: Path, force: bool, port: int | None, config_path: Path | None) -> None:
    """Write the config, ACL, passwords and certificates for a Mosquitto that you run yourself."""
    from daemon.config.load import load_config
    from daemon.mqtt.logins import own_addresses
    from daemon.mqtt.mosquitto_files import write_files

    if not force and any(folder.glob("*")):
        raise click.ClickException(f"{folder} holds files; choose another, or give --force to replace ours")
    config = load_config(config_path, {"broker.embedded_port": port})
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        fix = "make it first, and let this account write there"
        raise click.ClickException(f"cannot make {folder}: {error.strerror}; {fix}") from error
    click.echo(write_files(config, folder.absolute(), None, own_addresses()))
