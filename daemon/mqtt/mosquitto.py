"""Runs a Mosquitto for the devices on the local network."""

import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from daemon.child import Child, child
from daemon.config.schema import Config
from daemon.errors import SetupError
from daemon.mqtt.logins import broker_folder
from daemon.mqtt.mosquitto_files import DISABLE, program
from sensors.address import EVERY_INTERFACE, LOOPBACK


@asynccontextmanager
async def lan_broker(config: Config) -> AsyncIterator[Child]:
    """Enters once the broker is listening."""
    mosquitto, folder = program("mosquitto"), broker_folder(config)
    check_ports(config)
    async with child("daemon.mqtt.mosquitto_process", mosquitto, str(folder / "mosquitto.conf")) as process:
        if error := (await process.receive())["error"]:
            fix = "; set broker.websocket_port = 0" * ("websocket" in error.lower())
            raise SetupError(f"Mosquitto did not start: {error}{fix}")
        yield process


def check_ports(config: Config) -> None:
    for setting, port in config.broker.lan_ports.items():
        _check_free(setting, port)


def _check_free(setting: str, port: int) -> None:
    try:
        for host in (EVERY_INTERFACE, LOOPBACK):  # macOS and Windows let two programs have one each
            socket.create_server((host, port)).close()
    except OSError as error:
        other = "--port" if setting == "embedded_port" else f"broker.{setting}"
        raise SetupError(
            f"cannot listen on port {port} ({os.strerror(error.errno or 0)}); if the system's Mosquitto "
            f"has it, stop that with `{DISABLE}`, or choose another with {other}"
        ) from error
