"""Devices that are not ours, and what goes wrong with them, through real brokers."""

import base64
import re
import shlex
import socket
import subprocess
import time
from itertools import islice
from pathlib import Path

import psutil
import pytest

from sensors.address import LOOPBACK, free_port
from sensors.payloads.envelope import stamped
from sensors.simulator.installation import simulate
from tests.support import devices
from tests.support.live import FUSIONNET, Client, Mosquitto, eventually
from tests.support.made import imu, jpeg, pcm, wav, write_wav

DANCE = devices.motion([("dance", 2.5)])
ROOM = next(simulate([("away", 1)], kinds=["camera"])).data


def send(messages, to):
    start_s = time.monotonic()
    for t_s, topic, payload in messages:
        time.sleep(max(start_s + t_s - time.monotonic(), 0))
        to(topic, payload)


def config(tmp_path, text):
    (tmp_path / "site.toml").write_text(text)
    return "--config", tmp_path / "site.toml"


def test_mapped_topics_work_once_each_even_when_retained_and_overlapping(processes, mosquitto, tmp_path):
    mapped = config(
        tmp_path,
        """inputs.mqtt = [{preset = "esphome", space = "hall"}, {preset = "hermes", space = "hall"},
                          {preset = "jpeg", topic = "fusionnet/+/in/camera/+"}]""",
    )
    for port, broker in (
        (mosquitto.port, ["--broker", mosquitto.url]),
        (own := free_port(), ["--port", own]),
    ):
        daemon = processes.daemon(*broker, *mapped)
        with Client(port) as client:
            client.publish("main/in/camera/a", jpeg(), retain=True)
            client.publish("hermes/audioServer/door/audioFrame", wav(1, 1, 16_000, 16, bytes(512)), root="")
            send(islice(devices.esphome(DANCE), 7 * 200), lambda *message: client.publish(*message, root=""))
            assert client.last("hall/state") == "Active"
            assert list(client.health("hall")["devices"]) == ["mic/door", "imu/wand-mpu6050"]
            assert [one["messages"] for one in client.health()["devices"].values()] == [1]
        daemon.kill()


def test_udp_is_heard_only_from_the_senders_named(processes, mosquitto, tmp_path):
    phone_port, mic_port = free_port(), free_port()
    blocks = f"""inputs.udp = [{{preset = "osc", port = {phone_port}, senders = ["127.0.0.2"]}},
        {{preset = "pcm", port = {mic_port}, senders = ["127.0.0.2"], rate_hz = 16000, bits = 16}}]"""
    daemon = processes.daemon("--broker", mosquitto.url, *config(tmp_path, blocks))
    bound = {tuple(one.laddr) for one in psutil.Process(daemon.pid).net_connections("udp")}
    assert bound == {(LOOPBACK, phone_port), (LOOPBACK, mic_port)}
    with Client(mosquitto.port) as client:
        for sender, state in (("127.0.0.3", "Idle"), ("127.0.0.2", "Active")):
            with socket.socket(type=socket.SOCK_DGRAM) as udp:
                udp.bind((sender, 0))
                udp.sendto(pcm([0.1, 0.2]), (LOOPBACK, mic_port))
                send(
                    devices.zig_sim(DANCE), lambda _, data, udp=udp: udp.sendto(data, (LOOPBACK, phone_port))
                )
            assert client.last("main/state") == state
        health = client.health()
    assert {name: one["format"] for name, one in health["devices"].items()} == {
        "mic/127.0.0.2": "Bare PCM at 16000 Hz",
        "imu/127.0.0.2": "OSC",
    }
    assert "127.0.0.3 sends to UDP port" in health["daemon"]["last_error"]


def test_a_flood_of_frames_and_of_names_leaves_memory_flat_and_other_devices_working(processes, mosquitto):
    daemon = processes.daemon("--broker", mosquitto.url)
    process, sizes = psutil.Process(daemon.pid), []
    assert process.net_connections("udp") == []
    with Client(mosquitto.port) as client:

        def flood(topic, payload):
            client.publish(topic, payload, root="")
            client.publish(f"main/in/imu/{time.time_ns()}", imu())
            for _ in range(6):
                client.publish("main/in/camera/wild", ROOM)

        for rows in (DANCE.repeat(2, 0), DANCE, DANCE):
            send(devices.native(rows), flood)
            sizes.append(process.memory_info().rss)
        last, health = client.json("main/reading")[-1], client.json("main/health")[-1]
        assert (last["state"], last["t"]) == ("Active", pytest.approx(time.time(), abs=2))
    assert sizes[-1] - sizes[0] < 30e6
    assert (len(health["devices"]), health["devices"]["camera/wild"]["dropped"]["overload"] > 0) == (16, True)
    assert not any(health["devices"]["imu/a"]["dropped"].values())


def test_two_daemons_and_a_player_share_a_broker(processes, mosquitto):
    daemons = [processes.daemon("--broker", mosquitto.url) for _ in range(2)]
    with Client(mosquitto.port) as client:
        processes.start("publish", "--script", "dance:60", "--only", "imu", "--broker", mosquitto.url)
        eventually(lambda: client.texts("main/state").count("Active") == 2)
        assert "offline" not in client.texts("main/status")
    assert [daemon.output().count("broker") for daemon in daemons] == [0, 0]


def test_the_references_commands_work_as_shown(processes, mosquitto, tmp_path):
    (tmp_path / "frame.jpg").write_bytes(ROOM)
    write_wav(tmp_path / "chunk.wav", [0.1, 0.2], 16_000)
    page = (Path(__file__).parents[2] / "docs/topics.md").read_text()
    processes.daemon("--broker", mosquitto.url)
    said = [
        subprocess.check_output(
            [*shlex.split(line), "-p", str(mosquitto.port)], cwd=tmp_path, text=True, timeout=20
        )
        for line in re.findall(r"^mosquitto_[ps]ub .*", page, re.MULTILINE)
    ]
    assert said == ["", "", "", "Idle\n"]
    with Client(mosquitto.port) as client:
        found = {name: one["last_error"] for name, one in client.health()["devices"].items()}
    assert found == {"camera/door": None, "mic/stage": None, "imu/wand": None}


def doctor(url):
    return subprocess.run(
        [FUSIONNET, "doctor", "--broker", url, "--seconds", "1"], capture_output=True, text=True
    )


def test_the_doctor_says_what_each_device_sends_and_what_to_change(processes, mosquitto, tmp_path):
    misspelt = config(tmp_path, "regions.ignore = [{box = [0, 0, 0.5, 0.5], camera = 'dor'}]")
    with Client(mosquitto.port) as client:
        listening, n = processes.start("doctor", "--broker", mosquitto.url, "--seconds", 5, *misspelt), 0
        start_s = time.time()
        while listening.poll() is None:
            time.sleep(max((now_s := start_s + (n := n + 1) / 10) - time.time(), 0))
            client.publish("main/in/camera/door", stamped(ROOM + b"%d" % n, round((now_s - 0.4) * 1e9)))
            client.publish("main/in/camera/cut", ROOM[:-9])
            client.publish("main/in/mic/m", bytes(3200))
            client.publish("main/in/imu/fast", imu(*(now_s + 90 - k / 100 for k in range(10))))
            client.publish("main/in/imu/board", imu(n / 10))
            client.publish("esp32/cam", base64.b64encode(ROOM), root="")
            client.publish("wand/sensor/mpu_accel_x/state", "0.12", root="")
            client.publish("kitchen/light", "on", root="")
    said = dict(part.split("\n", 1) for part in listening.output().split("\n\n")[1:])
    expected = {
        f"Broker {mosquitto.url}": r"comes back in .* ms.\n  No daemon is reporting.$",
        "camera/door in main": r"JPEG of \d+×\d+, (9|10)\b.* frames.*arrive 4\d\d ms late.*is behind",
        "camera/cut in main": "None of its .* cut short",
        "mic/m in main": "Bare PCM at 44100 Hz.*digital silence.*rate_hz = 16000",
        "imu/fast in main": "clock is 90.0 s ahead.*NTP",
        "imu/board in main": "counts from its own start",
        "Region [0.0, 0.0, 0.5, 0.5]": "applies to no camera",
        "esp32/cam": 'topic = "esp32/cam"\n    preset = "jpeg"',
        "wand/sensor/mpu_accel_x/state": r'topic = "wand/sensor/\+/state"\n    preset = "esphome"',
    }
    assert (listening.returncode, said.keys()) == (1, expected.keys())
    assert {name: text for name, text in said.items() if not re.search(expected[name], text, re.DOTALL)} == {}


def test_the_doctor_names_a_broker_that_is_away_refuses_or_delays(mosquitto, tmp_path):
    assert "cannot reach the broker" in doctor(f"mqtt://{LOOPBACK}:{free_port()}").stderr
    with Mosquitto(tmp_path, "allow_anonymous false") as broker:
        assert "refused the login" in doctor(broker.url).stderr
    with Mosquitto(tmp_path, "allow_anonymous true") as broker:
        assert "set_tcp_nodelay true" in (said := doctor(broker.url).stdout)
    assert "None sent anything" in said
