"""The logins of the broker that `run --lan` starts."""

import secrets
import socket
from dataclasses import replace
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated

import psutil
from pydantic import BaseModel, Field, ValidationError

from daemon.config.schema import Config
from daemon.errors import SetupError
from daemon.store import store
from sensors.address import DEFAULT_PORT, LOOPBACK, Address
from sensors.topics import DEFAULT_SPACE, input_topic, output_topic

_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # easy to type on a phone, and none looks like another
Password = Annotated[str, Field(pattern=r"^[!-9;-~]{8,}$")]


class Logins(BaseModel):
    device: Password  # may only send inputs
    artwork: Password  # may only read outputs
    operator: Password


def logins_of(config: Config) -> Logins:
    """Made on first use."""
    path = _path(config)
    try:
        return Logins.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        made = Logins(
            **{name: "".join(secrets.choice(_LETTERS) for _ in range(14)) for name in Logins.model_fields}
        )
        store(path, made.model_dump_json(indent=2) + "\n")
        return made
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror}") from error
    except ValidationError:
        raise SetupError(
            f"{path} must give device, artwork and operator each a password of 8 or more characters, "
            "with no space or colon; mend it, or delete it to get new ones"
        ) from None


def broker_address(config: Config) -> Address:
    """With no broker named, this computer's own, as its operator if it has logins."""
    broker = config.broker
    if not broker.url and (broker.lan or (not broker.username and _path(config).is_file())):
        return replace(broker.address, username="operator", password=logins_of(config).operator)
    return broker.address


def instructions(config: Config) -> str:
    logins, port, hosts = logins_of(config), config.broker.embedded_port, own_addresses()
    rows = {
        "Broker": " or ".join(hosts) or f"{LOOPBACK}, since this computer is on no network now",
        "Port": f"{port}"
        + (f", or {config.broker.websocket_port} for WebSocket" * bool(config.broker.websocket_port)),
        "User": "device",
        "Password": logins.device,
        "Topic": f"{input_topic(DEFAULT_SPACE, 'camera', 'NAME')}, or mic or imu in place of camera",
    }
    host, state = (hosts or [LOOPBACK])[0], output_topic(DEFAULT_SPACE, "state")
    return "\n".join(
        [
            "\nType this into each device:",
            *(f"  {name:10}{value}" for name, value in rows.items()),
            "\nOn a computer with a webcam:",
            f"  fusionnet publish --camera 0 --broker mqtt://device:{logins.device}@{host}:{port}",
            "\nThe artwork has a login that can only read the results:",
            f"  mosquitto_sub -h {host} -p {port} -u artwork -P {logins.artwork} -t {state}",
            f"\nThe logins are kept in {_path(config)}. To check the devices, run: fusionnet doctor"
            + f" --port {port}" * (port != DEFAULT_PORT),
        ]
    )


def _path(config: Config) -> Path:
    return config.installation.folder / "logins.json"


def own_addresses() -> list[str]:
    running = {name for name, stats in psutil.net_if_stats().items() if stats.isup}
    return [
        one.address
        for name, addresses in psutil.net_if_addrs().items()
        for one in addresses
        if name in running and one.family == socket.AF_INET and not IPv4Address(one.address).is_loopback
    ]
