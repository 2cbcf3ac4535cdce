"""Mosquitto's config, ACL, passwords and certificates. `configs/mosquitto` is what the defaults give."""

import os
import shutil
import subprocess
from pathlib import Path, PurePath

from daemon.config.inputs import PRESETS
from daemon.config.schema import Config
from daemon.errors import SetupError
from daemon.mqtt.logins import LOGINS, Login, logins_of
from daemon.outputs.home_assistant import DISCOVERY
from daemon.store import store
from sensors.address import EVERY_INTERFACE, LOOPBACK
from sensors.payloads.envelope import MAX_BYTES
from sensors.topics import ALL_INPUTS, OUTPUTS, output_topic

DISABLE = "sudo systemctl disable --now mosquitto"
_INSTALL = (
    "devices on a network need Mosquitto 2, which is not installed; on Debian, Ubuntu or Raspberry Pi OS "
    f"run `sudo apt install mosquitto && {DISABLE}`, and on macOS `brew install mosquitto`"
)
_HEADING = "# Written by `fusionnet run --lan` and `fusionnet broker export`, which replace any change."


def find_program(name: str) -> str | None:
    """Packages put Mosquitto in a folder that most accounts do not search."""
    usual = ["/usr/sbin", "/usr/local/sbin", "/opt/homebrew/sbin", r"C:\Program Files\mosquitto"]
    return shutil.which(name, path=os.pathsep.join([os.environ.get("PATH", ""), *usual]))


def program(name: str) -> str:
    if not (found := find_program(name)):
        raise SetupError(_INSTALL)
    return found


def write_files(config: Config, folder: Path, account: str | None, addresses: list[str]) -> Path:
    """Returns the one that names the others. Started as root, Mosquitto becomes `account`, or its own."""
    hasher, plain = program("mosquitto_passwd"), folder / "passwords.new"
    store(plain, "".join(f"{name}:{password}\n" for name, password in logins_of(config).items()))
    try:
        # From a file, since other accounts can see a command's arguments.
        failed = subprocess.run([hasher, "-U", plain], capture_output=True, check=False).returncode
        if failed or (hashed := plain.read_text("ascii")).count(":$") != len(LOGINS):
            raise SetupError(f"mosquitto_passwd could not hash {plain}")
        store(folder / "passwords", hashed)
    finally:
        plain.unlink()
    write_rights(config, folder, addresses)
    store(folder / "mosquitto.conf", settings(config, folder, account))
    return folder / "mosquitto.conf"


def write_rights(config: Config, folder: Path, addresses: list[str]) -> None:
    """Those files that a running Mosquitto can read again."""
    from daemon.mqtt.authority import Authority

    authority = Authority(config.installation.folder)
    store(folder / "acl", acl(config))
    store(folder / "ca.pem", authority.public_pem)
    store(folder / "broker.pem", authority.for_broker(addresses))


def is_written(config: Config, folder: Path, account: str) -> bool:
    """Whether the files that are there let in nobody whom this config keeps out."""
    try:
        found = [(folder / name).read_text("utf-8") for name in ("mosquitto.conf", "acl")]
    except (OSError, UnicodeError):
        return False
    return found == [settings(config, folder, account), acl(config)]


def settings(config: Config, folder: PurePath, account: str | None = None) -> str:
    require, (plain, secure, websocket) = config.broker.require, config.broker.lan_ports.values()
    is_open = require == "password"
    tls = [f"certfile {folder / 'broker.pem'}", f"keyfile {folder / 'broker.pem'}", "tls_version tlsv1.2"]
    tls += [f"cafile {folder / 'ca.pem'}", *["require_certificate true"] * (require == "certificate")]
    blocks = [
        [_HEADING, *[f"user {account}"] * bool(account)],
        ["allow_anonymous false", f"password_file {folder / 'passwords'}", f"acl_file {folder / 'acl'}"],
        ["# Without it, each message waits about 17 ms.", "set_tcp_nodelay true"],
        [f"max_packet_size {MAX_BYTES + 2000}", "max_queued_messages 200", "memory_limit 1000000000"],
        ["# No picture reaches the disk, and no device that keeps reconnecting fills the log."]
        + ["persistence false", "connection_messages false", "log_timestamp false"]
        + [f"log_type {level}" for level in ("error", "warning", "information")],
        [
            "# IPv4 alone, since a computer's IPv6 address can often be reached from the whole internet.",
            f"listener {plain} {EVERY_INTERFACE if is_open else LOOPBACK}",
        ],
        [f"listener {secure} {EVERY_INTERFACE}", *tls] * bool(secure),
        [f"listener {websocket} {EVERY_INTERFACE}", "socket_domain ipv4", "protocol websockets"]
        + tls * (not is_open)
        if websocket
        else [],
    ]
    return _text(blocks)


def acl(config: Config) -> str:
    """The presets' usual topics are open before they are mapped, so that `doctor` can find such devices."""

    def own(*names: str) -> list[str]:
        return [output_topic("+", name) for name in names]

    usual = [preset.topic for preset in PRESETS.values() if preset.topic]
    inputs = [ALL_INPUTS, *(one.route.topic for one in config.inputs.mqtt), *usual]
    outputs = own(*OUTPUTS) + [f"{DISCOVERY}/#"] * config.outputs.home_assistant
    cues = [cue.topic_filter for cue in config.cues.when if cue.topic]
    raw, orders = own("in/#", "tape/#"), own("cmd/#", "reply")
    # A denial wins, so a wide filter in the config opens none of these.
    rights: dict[Login, tuple[str, dict[str, list[str]]]] = {
        "device": (
            "Sensors only publish inputs.",
            {"deny": [*outputs, *orders, *own("tape/#")], "write": inputs},
        ),
        "artwork": ("Artists only read outputs.", {"read": outputs + cues}),
        "operator": (
            "An operator sends commands, and sees no picture.",
            {"read": outputs + cues + own("reply"), "write": own("cmd/#")},
        ),
        "recorder": (
            "The recorder reads pictures and sound.",
            {"read": inputs + raw + own("status", "cmd/label"), "write": own("cmd/record", "reply")},
        ),
        "daemon": ("So does the daemon, and `fusionnet doctor` in its name.", {"readwrite": ["#"]}),
    }
    blocks = [
        [f"# {about}", f"user {login}"]
        + [f"topic {right} {topic}" for right, topics in granted.items() for topic in dict.fromkeys(topics)]
        for login, (about, granted) in rights.items()
    ]
    return _text([[_HEADING], *blocks])


def _text(blocks: list[list[str]]) -> str:
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"
