"""Configures and runs a Mosquitto for the devices on the local network."""

import asyncio
import getpass
import os
import shutil
import socket
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from daemon.child import Child, child
from daemon.config.inputs import PRESETS
from daemon.config.schema import Config
from daemon.errors import SetupError
from daemon.mqtt.embedded import next_word
from daemon.mqtt.logins import logins_of
from daemon.outputs.home_assistant import DISCOVERY
from daemon.store import store
from sensors.address import EVERY_INTERFACE
from sensors.payloads.envelope import MAX_BYTES
from sensors.topics import ALL_INPUTS, OUTPUTS, output_topic

_HEADING = "# Written each time that fusionnet starts this broker, so changes here are lost."
_DISABLE = "sudo systemctl disable --now mosquitto"
_INSTALL = (
    "devices on a network need Mosquitto 2, which is not installed; on Debian, Ubuntu or Raspberry Pi OS "
    f"run `sudo apt install mosquitto && {_DISABLE}`, and on macOS `brew install mosquitto`"
)


def find_program(name: str) -> str | None:
    """Packages put Mosquitto in an sbin folder, which most accounts do not search."""
    folders = [os.environ.get("PATH", ""), "/usr/sbin", "/usr/local/sbin", "/opt/homebrew/sbin"]
    return shutil.which(name, path=os.pathsep.join(folders))


@asynccontextmanager
async def lan_broker(config: Config) -> AsyncIterator[Child]:
    """Enters once the broker is listening."""
    program, hasher = find_program("mosquitto"), find_program("mosquitto_passwd")
    if not program or not hasher:
        raise SetupError(_INSTALL)
    for port in filter(None, (config.broker.embedded_port, config.broker.websocket_port)):
        _check_free(port)
    async with child("daemon.mqtt.mosquitto_process", program, str(_write_files(config, hasher))) as process:
        if error := (await next_word(process))["error"]:
            raise SetupError(f"Mosquitto did not start: {error}")
        yield process


async def update_acl(config: Config, broker: Child) -> None:
    await asyncio.to_thread(_write_acl, config)
    broker.send()


def _check_free(port: int) -> None:
    try:
        socket.create_server((EVERY_INTERFACE, port)).close()
    except OSError as error:
        raise SetupError(
            f"cannot listen on port {port} ({os.strerror(error.errno or 0)}); if the system's Mosquitto "
            f"has it, stop that with `{_DISABLE}`, or choose another with --port"
        ) from error


def _folder(config: Config) -> Path:
    return config.installation.folder.absolute() / "mosquitto"


def _write_acl(config: Config) -> None:
    store(_folder(config) / "acl", "\n".join(_acl(config)) + "\n")


def _write_files(config: Config, hasher: str) -> Path:
    folder = _folder(config)
    store(folder / "passwords", "".join(f"{name}:{password}\n" for name, password in logins_of(config)))
    # From a file, since other accounts can see a command's arguments.
    if subprocess.run([hasher, "-U", folder / "passwords"], capture_output=True, check=False).returncode:
        raise SetupError(f"mosquitto_passwd could not hash {folder / 'passwords'}")
    _write_acl(config)
    websocket = config.broker.websocket_port
    settings = [
        _HEADING,
        f"user {getpass.getuser()}",  # as root it would otherwise become an account that cannot read these
        "allow_anonymous false",
        f"password_file {folder / 'passwords'}",
        f"acl_file {folder / 'acl'}",
        "set_tcp_nodelay true",
        f"max_packet_size {MAX_BYTES + 2000}",
        "max_queued_messages 200",
        "memory_limit 1000000000",
        "persistence false",
        "log_timestamp false",
        # IPv4 alone, since a computer's IPv6 address can often be reached from the whole internet.
        f"listener {config.broker.embedded_port} {EVERY_INTERFACE}",
        *(
            [f"listener {websocket} {EVERY_INTERFACE}", "socket_domain ipv4", "protocol websockets"]
            * bool(websocket)
        ),
    ]
    store(folder / "mosquitto.conf", "\n".join(settings) + "\n")
    return folder / "mosquitto.conf"


def _acl(config: Config) -> list[str]:
    """The presets' usual topics are open before they are mapped, so that `doctor` can find such devices."""
    inputs = [ALL_INPUTS, *(one.route.topic for one in config.inputs.mqtt)]
    inputs += [preset.topic for preset in PRESETS.values() if preset.topic]
    outputs = [output_topic("+", name) for name in OUTPUTS]
    outputs += [f"{DISCOVERY}/#"] * config.outputs.home_assistant
    cues = [cue.topic_filter for cue in config.cues.when if cue.topic]
    return [
        _HEADING,
        "user operator",
        "topic readwrite #",
        "user artwork",
        *(f"topic read {topic}" for topic in dict.fromkeys(outputs + cues)),
        "user device",
        *(
            f"topic deny {topic}"
            for topic in (*outputs, *(output_topic("+", own) for own in ("cmd/#", "reply", "tape/#")))
        ),
        *(f"topic write {topic}" for topic in dict.fromkeys(inputs)),
    ]
