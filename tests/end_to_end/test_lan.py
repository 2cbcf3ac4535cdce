"""`run --lan`, between two network namespaces, so that nothing listens on this computer's real network."""

import asyncio
import os
import re
import secrets
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from daemon.config.schema import Config
from daemon.errors import SetupError
from daemon.mqtt import mosquitto
from tests.support.live import FUSIONNET, eventually
from tests.support.made import imu
from tests.support.needs import need

HUB, BOARD = "198.51.100.1", "198.51.100.2"
OVER_WEBSOCKET = """
import sys
from paho.mqtt.publish import single
login = {"username": "device", "password": sys.argv[2]}
single("sensor-logger", sys.argv[3], 1, hostname=sys.argv[1], port=9001, auth=login, transport="websockets")
"""


@pytest.fixture
def hosts():
    """What to put before a command to run it on the daemon's computer, and on a device."""
    need(os.geteuid() == 0 and shutil.which("ip"), "network namespaces need root and iproute2")
    need(shutil.which("mosquitto_pub"), "Mosquitto's clients are not installed")
    hub, board = (f"fusionnet-{secrets.token_hex(3)}" for _ in range(2))
    steps = [
        f"netns add {hub}",
        f"netns add {board}",
        f"-n {hub} link add lan type veth peer lan netns {board}",
    ]
    for name, address in ((hub, HUB), (board, BOARD)):
        steps += [
            f"-n {name} addr add {address}/24 dev lan",
            f"-n {name} link set lan up",
            f"-n {name} link set lo up",
        ]
    try:
        for step in steps:
            subprocess.run(["ip", *step.split()], check=True)
        yield SimpleNamespace(hub=["ip", "netns", "exec", hub], board=["ip", "netns", "exec", board])
    finally:
        for name in (hub, board):
            subprocess.run(["ip", "netns", "del", name])


def run(under, *command):
    return subprocess.run([*under, *map(str, command)], capture_output=True, text=True, timeout=60)


def started(processes, hosts, *arguments):
    """The daemon, and the passwords that it printed."""
    daemon = processes.daemon("--lan", *arguments, under=hosts.hub)
    eventually(lambda: "fusionnet doctor" in daemon.output())
    return daemon, *(re.search(rf"{before} +(\w+)", daemon.output())[1] for before in ("Password", "-P"))


def test_one_command_connects_a_device_and_an_artwork_and_nobody_else(processes, hosts, tmp_path):
    (tmp_path / "site.toml").write_text(
        "broker.websocket_port = 9001\n[[inputs.mqtt]]\npreset = 'sensor-logger'"
    )
    daemon, device_password, artwork_password = started(processes, hosts, "--config", tmp_path / "site.toml")
    device, artwork = (
        ["-h", HUB, "-u", "device", "-P", device_password],
        ["-h", HUB, "-u", "artwork", "-P", artwork_password],
    )
    assert f"Broker    {HUB}\n" in daemon.output()

    url = re.search(r"--broker (\S+)", daemon.output())[1]
    processes.start("publish", "--script", "dance:60", "--only", "imu", "--broker", url, under=hosts.board)
    watch = re.search(r"mosquitto_sub .*", daemon.output())[0].split()
    eventually(lambda: run(hosts.board, *watch, "-C", 1).stdout == "Active\n")

    for stranger in ([], ["-u", "device", "-P", artwork_password]):
        assert "not authorised" in run(hosts.board, "mosquitto_sub", "-h", HUB, *stranger, "-t", "#").stderr
    run(hosts.board, "mosquitto_pub", *device, "-t", "fusionnet/main/state", "-m", "Forged", "-r", "-q", 1)
    run(
        hosts.board,
        "mosquitto_pub",
        *artwork,
        "-t",
        "fusionnet/main/in/imu/forged",
        "-m",
        imu().decode(),
        "-q",
        1,
    )
    assert (
        run(
            hosts.board, sys.executable, "-c", OVER_WEBSOCKET, HUB, device_password, imu().decode()
        ).returncode
        == 0
    )
    assert run(hosts.board, "mosquitto_sub", *device, "-t", "#", "-W", 1).stdout == ""
    heard = run(hosts.board, "mosquitto_sub", *artwork, "-t", "#", "-v", "-W", 3).stdout
    assert {line.split()[0].split("/")[2] for line in heard.splitlines()} == {
        "state",
        "status",
        "reading",
        "health",
    }
    assert ("forged" in heard.lower(), "imu/sensor-logger" in heard) == (False, True)

    listening = run(hosts.hub, "ss", "-Hltn").stdout
    assert sorted(line.split()[3] for line in listening.splitlines()) == ["0.0.0.0:1883", "0.0.0.0:9001"]
    assert "imu/player in main" in run(hosts.hub, FUSIONNET, "doctor", "--seconds", 1).stdout
    kept = [path for path in (tmp_path / "fusionnet").rglob("*") if path.is_file()]
    assert [path.name for path in kept if device_password in path.read_text()] == ["logins.json"]
    assert {path.stat().st_mode & 0o077 for path in kept} == {0}


def test_the_broker_dies_with_the_daemon_and_the_logins_last(processes, hosts):
    first, *passwords = started(processes, hosts)
    assert "cannot listen on port 1883" in run(hosts.hub, FUSIONNET, "run", "--lan").stderr
    first.kill()
    eventually(lambda: not run(hosts.hub, "ss", "-Hltn").stdout)
    second, *again = started(processes, hosts)
    second.terminate()
    assert (second.wait(10), again, run(hosts.hub, "ss", "-Hltn").stdout) == (0, passwords, "")
    service = processes.daemon(under=hosts.hub, FUSIONNET_BROKER__LAN="true")
    assert "Password" not in service.output()


def test_the_embedded_broker_cannot_be_reached_from_the_network(processes, hosts):
    processes.daemon(under=hosts.hub)
    assert "Connection refused" in run(hosts.board, "mosquitto_sub", "-h", HUB, "-t", "#").stderr


def test_without_mosquitto_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(mosquitto, "find_program", lambda _: None)
    with pytest.raises(SetupError, match="apt install mosquitto"):
        asyncio.run(mosquitto.lan_broker(Config()).__aenter__())
