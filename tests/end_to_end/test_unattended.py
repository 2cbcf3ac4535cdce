"""What a service manager, a monitoring system and a power cut do with the daemon."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from daemon.supervision.metrics import FAMILIES
from sensors.address import LOOPBACK, free_port
from tests.support.live import MEDDLED, Client, eventually, is_listening
from tests.support.made import imu
from tests.support.needs import need
from tests.support.recorded import cli

ROOT = Path(__file__).parents[2]


@pytest.fixture
def manager():
    """A real notify socket, and all that is said on it."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind("")
        said = []

        def listen():
            while data := listener.recv(1000):
                said.append(data.decode())

        threading.Thread(target=listen, daemon=True).start()
        yield "@" + listener.getsockname()[1:].decode(), said
        listener.shutdown(socket.SHUT_RD)


def metrics(daemon):
    families = text_string_to_metric_families(daemon.ask("GET", "/metrics")[1].decode())
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def send(client, *devices, space="main"):
    for _ in range(15):
        for device in devices:
            client.publish(f"{space}/in/imu/{device}", imu())
        time.sleep(0.01)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_one_hung_inference_stops_the_pings_though_all_else_goes_on(served, manager):
    name, said = manager
    daemon = served(under=MEDDLED, NOTIFY_SOCKET=name)
    eventually(lambda: said.count("WATCHDOG=1") > 2)
    assert (said[0], json.loads(daemon.ask("GET", "/health")[1])["status"]) == ("READY=1", "ok")
    daemon.process.send_signal(signal.SIGUSR1)
    with Client(daemon.port) as client:
        eventually(lambda: send(client, "a") or metrics(daemon)["fusionnet_pipeline_late_seconds",] > 2)
    before = len(said)
    eventually(lambda: daemon.ask("GET", "/health")[0] == 503)
    assert (len(said), b"inference has been stuck" in daemon.ask("GET", "/health")[1]) == (before, True)
    daemon.process.send_signal(signal.SIGABRT)
    assert (daemon.process.wait(10), "senses.py" in daemon.process.output()) == (-signal.SIGABRT, True)


def test_a_missing_broker_or_camera_is_no_hang(processes, manager):
    (name, said), away = manager, ("--broker", f"mqtt://{LOOPBACK}:{free_port()}")
    daemon = processes.start(
        "run", *away, NOTIFY_SOCKET=name, FUSIONNET_MONITOR__LISTEN=str(port := free_port())
    )
    eventually(lambda: said.count("WATCHDOG=1") > 1)
    with pytest.raises(OSError, match="503"):
        urlopen(f"http://{LOOPBACK}:{port}/health")
    daemon.terminate()
    assert (daemon.wait(10), eventually(lambda: "STOPPING=1" in said)) == (0, True)
    said.clear()
    processes.start("publish", *away, NOTIFY_SOCKET=name, FUSIONNET_CAMERA="/dev/null")
    eventually(lambda: said[:3] == ["READY=1", "WATCHDOG=1", "WATCHDOG=1"])


def test_children_are_started_again_and_die_with_the_daemon(served, processes, scene_weights):
    daemon = served(scenes=True)
    processes.start("publish", "--only", "camera", "--broker", daemon.broker)
    family = psutil.Process(daemon.process.pid)
    eventually(lambda: len(family.children()) == 2)
    for child in (first := family.children()):
        child.kill()
    eventually(lambda: all(map(is_gone, first)) and is_listening(daemon.port))
    with Client(daemon.port) as client:
        eventually(lambda: client.last("main/scene") and client.last("main/status") == "online", 120)
    assert [metrics(daemon)["fusionnet_child_restarts_total", job] for job in ("broker", "scene")] == [1, 1]
    second = family.children()
    daemon.process.kill()
    assert (len(second), eventually(lambda: all(map(is_gone, second)))) == (2, True)


def test_after_a_power_cut_a_dead_board_is_missed_and_a_wrong_date_harms_nothing(served, tmp_path):
    (config := tmp_path / "site.toml").write_text("[recordings]\nexpire_days = 0.001\nexpire_labelled = true")
    daemon = served("--config", config, under=MEDDLED)
    with Client(daemon.port) as client:
        send(client, "alone", space="annex")
        eventually(lambda: send(client, "good", "dead") or len(daemon.get("details")["devices"]) == 2)
        daemon.post("steadiness", steady_s=1.5)
        eventually(
            lambda: (
                (path := tmp_path / "fusionnet/devices.json").exists() and path.read_text().count("imu/") == 3
            )
        )
    (take := tmp_path / "fusionnet/takes/main-000001-20270101T000000Z.mcap").write_bytes(b"a take")
    daemon.process.kill()
    eventually(lambda: not is_listening(daemon.port))
    daemon.start()
    with Client(daemon.port) as client:
        for _ in range(2):  # an hour back, and then over a year on
            daemon.process.send_signal(signal.SIGUSR2)
            client.health()
        eventually(lambda: send(client, "good") or client.json("main/health")[-1]["missing"] == ["imu/dead"])
        assert client.json("main/reading")[-1]["t"] > time.time() + 365 * 86_400
        assert client.json("annex/health")[-1]["missing"] == ["imu/alone"]
        found, health, details = (
            metrics(daemon),
            json.loads(daemon.ask("GET", "/health")[1]),
            daemon.get("details"),
        )
        assert [found["fusionnet_device_up", "imu/" + name, "main"] for name in ("good", "dead")] == [1, 0]
        assert (health["status"], "imu/dead in main is missing" in health["problems"]) == ("degraded", True)
        assert (details["devices"][0]["verdict"], details["steady_s"]) == ("Missing", 1.5)
        ages = take.with_name(".ages.json")
        eventually(lambda: json.loads(ages.read_text())["at"]["unix_s"] > time.time() + 86_400)
        assert take.exists()

        assert cli("forget", "dead", "--port", daemon.port) == "forgot imu/dead in main\n"
        daemon.post("forget", "annex", name="imu/alone")
    daemon.stop()
    assert json.loads((tmp_path / "fusionnet/devices.json").read_text())["spaces"] == {"main": ["imu/good"]}


def test_a_flood_of_bad_messages_and_names_swells_neither_the_journal_nor_the_metrics(served, tmp_path):
    (log := tmp_path / "process-0.log").touch()
    daemon = served(JOURNAL_STREAM=f"{log.stat().st_dev}:{log.stat().st_ino}")
    with Client(daemon.port) as client:
        eventually(
            lambda: send(client, "good") or ("fusionnet_device_up", "imu/good", "main") in metrics(daemon)
        )
        before = metrics(daemon)
        for number in range(1500):
            client.publish(f"main/in/imu/{number if number % 2 else 'bad'}", b'{"\n<0>%d' % number)
        client.health()
    lines = daemon.process.output().splitlines()
    assert (len(lines) < 50, {line[:3] for line in lines}) == (True, {"<6>", "<4>"})
    assert sum("imu/bad in main has sent" in line for line in lines) == 1
    assert metrics(daemon).keys() <= before.keys()
    documented = (ROOT / "docs/monitoring.md").read_text()
    assert [name for name in FAMILIES if f"`{name}`" not in documented] == []


@pytest.mark.parametrize("unit", ["fusionnet.service", "fusionnet-publish@door.service"])
def test_the_units_are_valid_and_hardened(unit, tmp_path):
    need(shutil.which("systemd-analyze"), "systemd is not installed")
    path = shutil.copy(ROOT / "systemd" / unit.replace("door", ""), tmp_path / unit)

    def analyse(*arguments):
        own = os.environ | {"SYSTEMD_UNIT_PATH": f"{tmp_path}:"}
        return subprocess.run(["systemd-analyze", *arguments, path], capture_output=True, text=True, env=own)

    verified, scored = analyse("verify"), analyse("security", "--offline=true")
    assert (verified.returncode, verified.stderr) == (0, "")
    assert float(re.search(r"Overall exposure level .*: ([\d.]+)", scored.stdout)[1]) <= 2.5
