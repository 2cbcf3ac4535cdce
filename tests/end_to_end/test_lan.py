"""`run --lan`, between two network namespaces, so that nothing listens on this computer's real network."""

import asyncio
import re
import subprocess
import sys

import psutil
import pytest

from daemon.config.schema import Config
from daemon.errors import SetupError
from daemon.mqtt import mosquitto, mosquitto_files
from tests.support.live import FUSIONNET, HUB, eventually
from tests.support.made import imu

OVER_WEBSOCKET = """
import sys
from paho.mqtt.publish import single
login = {"username": "device", "password": sys.argv[2]}
single("sensor-logger", sys.argv[3], 1, hostname=sys.argv[1], port=9001, auth=login, transport="websockets")
"""


def run(under, *command):
    return subprocess.run([*under, *map(str, command)], capture_output=True, text=True, timeout=60)


def started(processes, hosts, *arguments):
    """The daemon, and the passwords that it printed."""
    daemon = processes.daemon("--lan", *arguments, under=hosts.hub)
    eventually(lambda: "fusionnet doctor" in daemon.output())
    return daemon, *(re.search(rf"{before} +(\w+)", daemon.output())[1] for before in ("Password", "-P"))


def test_one_command_connects_a_device_and_an_artwork_and_nobody_else(processes, hosts, tmp_path):
    (tmp_path / "site.toml").write_text("[[inputs.mqtt]]\npreset = 'sensor-logger'")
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
        "occupied",
        "value",
        "reading",
        "health",
    }
    assert ("forged" in heard.lower(), "imu/sensor-logger" in heard) == (False, True)

    listening = run(hosts.hub, "ss", "-Hltn").stdout
    assert sorted(line.split()[3] for line in listening.splitlines()) == [
        "0.0.0.0:1883",
        "0.0.0.0:8883",
        "0.0.0.0:9001",
        "127.0.0.1:8420",
    ]
    assert "imu/player in main" in run(hosts.hub, FUSIONNET, "doctor", "--seconds", 1).stdout
    kept = [path for path in (tmp_path / "fusionnet").rglob("*") if path.is_file()]
    assert [path.name for path in kept if device_password.encode() in path.read_bytes()] == ["logins.json"]
    assert {path.stat().st_mode & 0o077 for path in kept} == {0}


def test_the_broker_is_started_again_dies_with_the_daemon_and_keeps_its_logins(processes, hosts, tmp_path):
    first, *passwords = started(processes, hosts)
    assert "cannot listen on port 1883" in run(hosts.hub, FUSIONNET, "run", "--lan").stderr
    for turn in range(2):  # Mosquitto, and then the process that holds it
        (holder,) = psutil.Process(first.pid).children()
        [*holder.children(), holder][turn].kill()
        eventually(lambda turn=turn: first.output().count("is started again") > turn)
        login = [
            "-h",
            HUB,
            "-p",
            8883,
            "--cafile",
            tmp_path / "fusionnet/mosquitto/ca.pem",
            "-u",
            "artwork",
            "-P",
            passwords[1],
        ]
        eventually(
            lambda login=login: run(hosts.board, "mosquitto_sub", *login, "-t", "+/+/reading", "-C", 1).stdout
        )
    for one in [psutil.Process(first.pid), *psutil.Process(first.pid).children()]:
        one.kill()
    eventually(lambda: not run(hosts.hub, "ss", "-Hltn").stdout)
    second, *again = started(processes, hosts)
    second.terminate()
    assert (second.wait(10), again, run(hosts.hub, "ss", "-Hltn").stdout) == (0, passwords, "")
    service = processes.daemon(under=hosts.hub, FUSIONNET_BROKER__LAN="true")
    assert "Password" not in service.output()


def test_a_full_disk_keeps_no_installation_from_starting(processes, hosts):
    first, *passwords = started(processes, hosts)
    first.terminate()
    first.wait()
    # Its log goes through a pipe, since no file can grow.
    full = [*hosts.hub, "prlimit", "--fsize=0", FUSIONNET, "run", "--lan", "--no-scenes"]
    with subprocess.Popen(full, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as daemon:
        try:
            assert "the broker goes on with the passwords" in daemon.stderr.readline()
            login = ["-h", HUB, "-u", "artwork", "-P", passwords[1], "-t", "+/+/reading", "-C", 1]
            eventually(lambda: run(hosts.board, "mosquitto_sub", *login).stdout)
        finally:
            daemon.kill()


def test_the_embedded_broker_cannot_be_reached_from_the_network(processes, hosts):
    processes.daemon(under=hosts.hub)
    assert "Connection refused" in run(hosts.board, "mosquitto_sub", "-h", HUB, "-t", "#").stderr


def test_the_artworks_login_can_read_a_cue_that_was_added_live(processes, hosts, tmp_path):
    (config := tmp_path / "site.toml").write_text("")
    daemon, _, password = started(processes, hosts, "--config", config)
    config.write_text("[[cues.when]]\nenter = 'Active'\ntopic = 'lights/{space}'\nretain = true")
    eventually(lambda: "took up 1 cues" in daemon.output())
    processes.start("publish", "--script", "dance:60", "--only", "imu", under=hosts.hub)
    login = ["-h", HUB, "-u", "artwork", "-P", password]
    assert (
        run(hosts.board, "mosquitto_sub", *login, "-t", "lights/#", "-v", "-C", 1).stdout
        == "lights/main Active\n"
    )


def test_without_mosquitto_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(mosquitto_files, "find_program", lambda _: None)
    with pytest.raises(SetupError, match="apt install mosquitto"):
        asyncio.run(mosquitto.lan_broker(Config()).__aenter__())
