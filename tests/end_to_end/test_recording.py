import json
import shutil
import signal
import time

import numpy as np
import safetensors.numpy

from fusionnet.model.bundle import Bundle, write_manifest
from sensors.address import free_port
from sensors.recordings.events import Input, Note
from sensors.recordings.recording import Recording, open_recordings
from sensors.simulator.installation import simulate
from tests.support.live import Client, eventually
from tests.support.made import imu
from tests.support.recorded import cli

TOPICS = ("state", "status", "reading", "health", "reply")


def recorder(processes, *arguments):
    process = processes.start("record", *arguments)
    eventually(lambda: "recording main to" in process.output() or process.poll() is not None)
    assert process.poll() is None, process.output()
    return process


def recorded_readings(recordings):
    return [
        e.text for one in recordings for e in one.events() if isinstance(e, Note) and e.subject == "reading"
    ]


def test_files_begun_mid_run_reproduce_what_the_artwork_was_told_through_a_change_of_model(
    mosquitto, processes, taught, tmp_path
):
    broker, shelf = ("--broker", mosquitto.url), tmp_path / "shelf"
    processes.daemon(*broker)
    with Client(mosquitto.port, TOPICS) as client:
        processes.start("publish", "--script", "away:1,walk:3,stay:90", *broker)
        eventually(lambda: client.last("main/state") == "Engaged")
        process = recorder(processes, "--out", shelf, "--rotate-seconds", 2, *broker)
        assert cli("label", "live", *broker, input="bowing\n").splitlines() == [
            "labelling as bowing",
            "not labelling",
        ]
        assert "main now uses model: dancing, empty" in cli("models", "use", taught / "model", *broker)
        eventually(lambda: client.last("main/state") == "pondering")
        cli("models", "back", *broker)
        eventually(lambda: client.last("main/state") == "Engaged" and len(list(shelf.iterdir())) > 2)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 0
        published = client.texts("main/reading")
    recordings = open_recordings([shelf])
    recorded = recorded_readings(recordings)
    assert (
        cli("replay", shelf).splitlines()
        == recorded
        == published[published.index(recorded[0]) :][: len(recorded)]
    )
    assert {json.loads(text)["state"] for text in recorded} >= {"Engaged", "pondering"}
    assert min(json.loads(text)["confidence"] for text in recorded) > 0
    assert {span.label for one in recordings for span in one.survey.spans} == {"bowing"}
    cli("trim", recordings[0].path, "--start", 0.77, "--end", 1.5, "--out", tmp_path / "part.mcap")
    assert "readings are the same" in cli("replay", tmp_path / "part.mcap", "--check")


def test_a_killed_recorder_loses_under_a_second_and_the_states_go_on(processes, tmp_path):
    processes.daemon("--port", port := free_port())
    process = recorder(processes, "--out", out := tmp_path / "a.mcap", "--port", port, "--label", "waving")
    with Client(port) as client:
        for _ in range(150):
            client.publish("main/in/imu/a", imu(killed_s := time.time()))
            time.sleep(0.02)
        process.kill()
        process.wait()
        assert client.health()["devices"]["imu/a"]["messages"] == 150
    kept = [
        json.loads(event.payload)[0]["t"] for event in Recording(out).events() if isinstance(event, Input)
    ]
    assert (killed_s - kept[-1] < 1, Recording(out).is_labelled) == (True, True)
    assert "readings are the same" in cli("replay", out, "--check")


def test_a_recording_outlasts_its_daemon_and_its_broker(mosquitto, processes, tmp_path):
    broker, out = ("--broker", mosquitto.url), tmp_path / "a.mcap"
    daemon = processes.daemon(*broker)
    processes.start("publish", "--only", "imu", *broker)
    process = recorder(processes, "--out", out, *broker)

    def takes_with_input():
        return sum(take.end_s - take.start_s > 1 for take in Recording(out).survey.takes)

    eventually(lambda: takes_with_input() == 1)
    daemon.kill()
    mosquitto.stop()
    mosquitto.start()
    processes.daemon(*broker)
    eventually(lambda: takes_with_input() == 2)
    process.terminate()
    assert (process.wait(20), "readings are the same" in cli("replay", out, "--check")) == (0, True)


def test_with_no_daemon_a_mapped_topic_is_recorded_and_then_replayed_into_its_own_space(
    mosquitto, processes, tmp_path
):
    (config := tmp_path / "site.toml").write_text(
        f'broker.url = "{mosquitto.url}"\n[[inputs.mqtt]]\ntopic = "wand"\npreset = "json"'
    )
    process = recorder(processes, "--out", out := tmp_path / "a.mcap", "--config", config)
    with Client(mosquitto.port, ("#",)) as client:
        client.publish("main/cmd/label", "shaken")
        start_s = time.monotonic()
        for one in simulate([("dance", 3)], kinds=["imu"]):
            time.sleep(max(start_s + one.sent_ns / 1e9 - time.monotonic(), 0))
            client.publish("wand", one.payload(), root="")
        process.terminate()
        assert (process.wait(20), [topic for topic, _ in client.log]) == (0, ["main/cmd/label", "main/reply"])
        assert json.loads(cli("replay", out).splitlines()[-1])["state"] == "Active"  # with no config
        assert [span.label for span in Recording(out).survey.spans] == ["shaken"]
        processes.daemon("--config", config)
        processes.start("replay", out, "--loop", "--config", config)
        eventually(
            lambda: (
                client.last("replay/state") == "Active" and len(client.payloads("replay/in/imu/wand")) > 70
            )
        )
        assert client.health("replay")["devices"]["imu/wand"]["clock"] == "trusted"
        assert (client.texts("main/state"), client.texts("main/status")) == (["Idle"], ["no-input"])


def test_a_broken_model_is_refused_and_a_good_one_outlasts_a_restart(mosquitto, processes, taught, tmp_path):
    broker, broken = ("--broker", mosquitto.url), shutil.copytree(taught / "model", tmp_path / "broken")
    arrays = safetensors.numpy.load_file(broken / "lesson.safetensors")
    safetensors.numpy.save_file(
        arrays | {"imu.bias": arrays["imu.bias"] * np.nan}, broken / "lesson.safetensors"
    )
    write_manifest(Bundle(taught / "model").manifest, broken)
    with Client(mosquitto.port, TOPICS) as client:
        client.publish("main/cmd/model", "default", retain=True)
        daemon = processes.daemon(*broker)
        cli("models", "back", *broker, fails="has no earlier one")
        cli("models", "use", taught / "model", *broker)
        cli("models", "use", broken, *broker, fails="loads but does not work")
        for payload in (taught / "model", "../models/model"):
            client.publish("main/cmd/model", str(payload))
        client.publish("main/cmd/label", b"\xff")
        eventually(lambda: len(client.texts("main/reply")) == 6)
        assert [reply["ok"] for reply in client.json("main/reply")] == [
            False,
            True,
            False,
            False,
            False,
            False,
        ]
        daemon.kill()
        processes.daemon(*broker)
        assert client.health()["model"]["name"] == "model"
        assert "main now uses default" in cli("models", "back", *broker)


def test_a_private_recorder_puts_nothing_plain_on_the_disk_and_old_files_expire(served, processes, tmp_path):
    public, shelf = cli("keygen", "--out", key := tmp_path / "key.txt").strip(), tmp_path / "shelf"
    (config := tmp_path / "site.toml").write_text(f"[recordings]\nencrypt_to = '{public}'\nanonymise = true")
    daemon = served("--config", config)
    processes.start("publish", "--simulate", "--broker", daemon.broker)
    eventually(lambda: len(daemon.get("details")["devices"]) == 3)
    assert daemon.ask("POST", "/api/take?space=main", '{"step": "begin", "label": "a"}')[0] == 409
    options = ["--rotate-seconds", 1, "--expire-days", 4 / 86_400, "--config", config, "--port", daemon.port]
    process = recorder(processes, "--out", shelf, *options)
    eventually(lambda: "expired in" in process.output())
    process.kill()
    process.wait()
    assert not any(b"\xff\xd8\xff\xe0\0\x10JFIF" in path.read_bytes() for path in shelf.iterdir())
    cli(
        "decrypt",
        max(shelf.glob("*.age"), key=lambda path: path.stat().st_size),
        "--key",
        key,
        "--out",
        out := tmp_path / "a.mcap",
    )
    assert (list(shelf.glob("main-000001-*")), Recording(out).first.snapshot) == ([], b"")
    assert Recording(out).survey.kinds == ("camera", "mic", "imu")
    cli("replay", out, "--check", fails="is anonymised")
    assert all(json.loads(cli("replay", out).splitlines()[-1])["seen"].values())
