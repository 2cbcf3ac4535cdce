"""The logins of the broker that `run --lan` starts."""

import json
import os
import secrets
import socket
from dataclasses import replace
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Literal, get_args

import psutil
from pydantic import Field, TypeAdapter, ValidationError

from daemon.config.schema import Config
from daemon.errors import SetupError
from daemon.store import store
from sensors.address import DEFAULT_PORT, LOOPBACK, Address
from sensors.topics import DEFAULT_SPACE, input_topic, output_topic

_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # easy to type on a phone, and none looks like another
Password = Annotated[str, Field(pattern=r"^[!-9;-~]{8,}$")]


Login = Literal["device", "artwork", "operator", "recorder", "daemon"]
LOGINS: tuple[Login, ...] = get_args(Login)
_STORED = TypeAdapter(dict[Login, Password])


def logins_of(config: Config) -> dict[Login, str]:
    """Each login's password, which is made on first use."""
    path = _path(config)
    try:
        stored = _STORED.validate_json(path.read_bytes())
    except FileNotFoundError:
        stored = {}
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror}") from error
    except ValidationError:
        raise SetupError(
            f"{path} must give {', '.join(LOGINS)} each a password of 8 or more characters, "
            "with no space or colon; mend it, or delete it to get new ones"
        ) from None
    logins = {
        name: stored.get(name) or "".join(secrets.choice(_LETTERS) for _ in range(14)) for name in LOGINS
    }
    if logins != stored:
        store(path, json.dumps(logins, indent=2) + "\n")
    return logins


def broker_address(config: Config, login: Login) -> Address:
    """With no broker named, this computer's own, under this login if it has logins."""
    broker = config.broker
    if not broker.url and (broker.lan or (not broker.username and os.path.isfile(_path(config)))):  # noqa: PTH113 - pathlib's raises
        return replace(broker.address, username=login, password=logins_of(config)[login])
    return broker.address


def instructions(config: Config) -> str:
    logins, hosts, require = logins_of(config), own_addresses(), config.broker.require
    plain, tls, websocket = config.broker.lan_ports.values()
    is_plain, ca = require == "password", broker_folder(config) / "ca.pem"
    others = [f"{tls} for TLS"] * bool(tls and is_plain) + [f"{websocket} for WebSocket"] * bool(websocket)
    rows = {
        "Broker": " or ".join(hosts) or f"{LOOPBACK}, since this computer is on no network now",
        "Port": ", or ".join([f"{plain if is_plain else tls}", *others]) + "; with TLS" * (not is_plain),
        "User": "device",
        "Password": logins["device"],
        "Topic": f"{input_topic(DEFAULT_SPACE, 'camera', 'NAME')}, or mic or imu in place of camera",
        "CA": f"for TLS, a copy of {ca}",
    }
    if require == "certificate":
        rows["Its own"] = "a certificate, from: fusionnet broker certificate NAME --out NAME.pem"
    host, port = (hosts or [LOOPBACK])[0], plain if is_plain else tls
    url = f"mqtt{'s' * (not is_plain)}://device:{logins['device']}@{host}:{port}"
    watch = f"-h {host} -p {port} -u artwork -P {logins['artwork']} -t {output_topic(DEFAULT_SPACE, 'state')}"
    return "\n".join(
        [
            "\nType this into each device:",
            *(f"  {name:10}{value}" for name, value in rows.items()),
            "\nOn a computer with a webcam:",
            f"  fusionnet publish --camera 0 --broker {url}" + " --ca-file ca.pem" * (not is_plain),
            "\nThe artwork has a login that can only read the results:",
            f"  mosquitto_sub {watch}" + " --cafile ca.pem" * (not is_plain),
            f"\nThe logins are kept in {_path(config)}. To check the devices, run: fusionnet doctor"
            + f" --port {plain}" * (plain != DEFAULT_PORT),
        ]
    )


def broker_folder(config: Config) -> Path:
    return config.installation.folder.absolute() / "mosquitto"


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
