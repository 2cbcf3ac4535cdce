import json
import re
import socket
import subprocess

import numpy as np
import pytest

from fusionnet.evaluation.spans import changes
from fusionnet.states import STATES
from sensors.address import LOOPBACK, free_port
from sensors.payloads.jpeg import decode_frame, read_frame
from sensors.payloads.sound import PcmFormat, read_sound
from sensors.simulator.installation import simulate
from tests.support.live import FUSIONNET, Client, eventually
from tests.support.made import moments, write_video, write_wav


def fusionnet(*arguments):
    return subprocess.run([FUSIONNET, *map(str, arguments)], capture_output=True, text=True, timeout=120)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    messages = list(simulate([("away", 2), ("walk", 4), ("stay", 4), ("dance", 3)], frames_per_s=10))
    camera, mic, imu = ([m for m in messages if m.kind == kind] for kind in ("camera", "mic", "imu"))
    write_video(folder / "v.mp4", [decode_frame(read_frame(m.data), 999) for m in camera])
    write_wav(
        folder / "a.wav", np.concatenate([read_sound(m.data, PcmFormat()).samples for m in mic]), 44_100
    )
    (folder / "i.jsonl").write_bytes(b"\n".join(m.payload() for m in imu))
    return ["--video", folder / "v.mp4", "--audio", folder / "a.wav", "--imu", folder / "i.jsonl"]


def test_classify_prints_readings_with_a_scene(files, scene_weights):
    done = fusionnet("classify", *files)
    assert (done.returncode, re.sub(r"classifying: \d+ s of 13 s\n", "", done.stderr)) == (0, "")
    readings = [json.loads(line) for line in done.stdout.splitlines()]
    assert [state for _, state in changes(moments(readings))] == STATES
    assert (readings[0]["t"], readings[-1]["scene"]) == (0, "art gallery")
    assert None not in readings[-1]["seen"].values()


def test_publish_plays_files_to_a_daemon(files, mosquitto, processes):
    processes.daemon("--broker", mosquitto.url)
    with Client(mosquitto.port) as client:
        assert fusionnet("publish", *files, "--broker", mosquitto.url, "--space", "salle à 2").returncode == 0
        assert client.texts("salle à 2/state")[:4] == STATES


def test_publish_simulates_a_script_on_the_embedded_broker(processes):
    processes.daemon("--port", port := free_port())
    with Client(port) as client:
        script = ["--script", "away:1,dance:3", "--only", "imu", "--once"]
        assert fusionnet("publish", *script, "--broker", f"{LOOPBACK}:{port}").returncode == 0
        assert client.last("main/state") == "Active"
        assert list(client.health()["devices"]) == ["imu/player"]


def test_the_demo_shows_all_four_states_even_when_its_usual_port_is_taken(processes):
    with socket.create_server((LOOPBACK, 0)) as taken:
        demo = processes.start(
            "demo", "--no-scenes", FUSIONNET_BROKER__EMBEDDED_PORT=str(taken.getsockname()[1])
        )
        eventually(lambda: "Active" in demo.output(), 60)
    demo.terminate()
    assert demo.wait(10) == 0
    assert [line.split()[-1] for line in demo.output().splitlines()[2:6]] == STATES


def test_mistakes_give_one_line_and_no_traceback(tmp_path):
    (tmp_path / "bad.toml").write_text("[mic]\nrate = 8000")
    with socket.create_server((LOOPBACK, 0)) as taken:
        port = taken.getsockname()[1]
        mistakes = {
            f"port {port} is taken": ["run", "--port", port],
            "did you mean mic.rate_hz": ["run", "--config", tmp_path / "bad.toml"],
            "No such file": ["run", "--config", tmp_path / "absent.toml"],
            "write mqtt://HOST": ["run", "--broker", "mqtt://:x"],
            "not a model bundle": ["run", "--model", tmp_path],
            "cannot reach the broker": [
                "publish",
                "--simulate",
                "--broker",
                f"mqtt://{LOOPBACK}:{free_port()}",
            ],
            f"page cannot listen on port {port}": ["run", "--port", free_port(), "--page-port", port],
            "write HOST:PORT": ["run", "--osc", "localhost"],
            "bad.toml": ["demo", "--video", tmp_path / "bad.toml"],
            "header lacks": ["classify", "--imu", tmp_path / "bad.toml"],
            "lacks coco-people": ["retrain", "--data", tmp_path, "--out", tmp_path],
        }
        for cause, arguments in mistakes.items():
            done = fusionnet(*arguments)
            assert done.returncode == 1
            assert [cause in line for line in done.stderr.splitlines()] == [True], done.stderr
