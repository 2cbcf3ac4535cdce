"""OSC, cues, bare values and the Python API, from a running daemon."""

import json
import time
from itertools import groupby

import pytest

import fusionnet
from sensors.simulator.installation import simulate
from tests.support.live import Client, Mosquitto, eventually
from tests.support.made import imu

ODD = "a *[b]? é"
CUES = """
[[cues.when]]
enter = "Active"
cooldown_s = 600
topic = "lights/{space}"
payload = { on = true }
osc = "/go/{space}"
args = [1, 0.5, "warm"]

[[cues.when]]
leave = "Active"
topic = "lights/off"

[[cues.when]]
missing = "any"
topic = "alarm"
"""


def runs(values):
    return [value for value, _ in groupby(values)]


def test_osc_has_an_address_for_each_value_and_repeats_state_and_status(served, oscdump):
    daemon = served("--osc", oscdump.target, "--wekinator", oscdump.target.replace("127.0.0.1", "localhost"))
    root = "/fusionnet/a%20%2A%5Bb%5D%3F%20%C3%A9"
    with Client(daemon.port) as client:
        client.play(simulate([("away", 1), ("dance", 3)], kinds=["imu"]), [ODD])
        eventually(
            lambda: min(len(oscdump.at(f"/fusionnet/main/{name}")) for name in ("state", "status")) > 3
        )
    daemon.stop()
    eventually(lambda: oscdump.at(f"{root}/status")[-1] == 's "offline"')
    states = runs(oscdump.at(f"{root}/state"))
    assert (states[0], states[-2:]) == ('s "Idle"', ['s "Active"', 's "Idle"'])
    assert runs(oscdump.at(f"{root}/index"))[-2:] == ["i 3", "i 0"]
    assert oscdump.at(f"{root}/change") == ["i 1", "i 0"] * (len(states) - 1)
    assert max(float(text[2:]) for text in oscdump.at(f"{root}/probability/Active")) > 0.9
    assert {
        address.removeprefix(f"{root}/")
        for address, rest in oscdump.lines()
        if root in address and rest[0] == "f"
    } == {
        *("confidence", "presence", "motion", "loudness", "dwell"),
        *(f"probability/{name}" for name in ("Idle", "Exploratory", "Engaged", "Active")),
    }
    assert {rest.split()[0] for rest in oscdump.at("/wek/inputs")} == {"f" * 9}


def test_one_command_goes_from_a_camera_and_a_microphone_to_a_patch(served, oscdump):
    sources = ["--camera", "lavfi:testsrc=rate=15", "--mic", "lavfi:anoisesrc=a=0.5"]
    daemon = served(*sources, "--osc", oscdump.target)
    eventually(lambda: any(float(text[2:]) > 0.5 for text in oscdump.at("/fusionnet/main/loudness")))
    eventually(lambda: [one["verdict"] for one in daemon.get("details")["devices"]] == ["Working"] * 2)
    daemon.stop()


def test_cues_fire_reload_and_outlast_a_broken_edit(served, oscdump, tmp_path):
    (config := tmp_path / "site.toml").write_text(CUES + "[outputs]\nhome_assistant = true")
    daemon = served("--config", config, "--osc", oscdump.target)
    with Client(
        daemon.port, ["health", "occupied", "value/#"], ["lights/#", "alarm", "homeassistant/#"]
    ) as client:

        def visit():
            before = len(client.texts("lights/off"))
            daemon.force("Active")
            daemon.force(None)
            eventually(lambda: len(client.texts("lights/off")) > before)

        client.publish("main/in/imu/wand", imu())
        visit()
        config.write_text(CUES + "[[cues.when]]\nenter = ")
        assert "Invalid value" in eventually(lambda: client.health()["cues"]["error"])
        visit()
        config.write_text(CUES + "[[cues.when]]\nenter = 'Active'\ntopic = 'lights/new'")
        eventually(lambda: "took up 4 cues" in daemon.process.output())
        daemon.force("Active")
        eventually(lambda: client.last("main/value/probability/Active") == "1.00" and client.texts("alarm"))
        assert client.last("main/occupied") == "true"
        daemon.stop()
        eventually(lambda: client.texts("lights/off") == ["Active"] * 3)
    assert (client.json("lights/main"), client.texts("lights/new")) == ([{"on": True}], ["Active"])
    assert client.texts("alarm") == ["imu/wand"]
    assert oscdump.at("/go/main") == ['ifs 1 0.500000 "warm"']
    entity = json.loads(client.last("homeassistant/sensor/fusionnet_main/state/config"))
    assert entity["state_topic"] == "fusionnet/main/state"


def test_a_forced_state_ends_by_itself_and_is_no_visit(served):
    daemon = served()
    with fusionnet.subscribe(daemon.broker) as audience:
        changes = audience.changes(timeout_s=20)
        next(changes)
        daemon.force("Engaged", seconds=1)
        assert [(one.state, one.forced) for one in (next(changes), next(changes))] == [
            ("Engaged", True),
            ("Idle", False),
        ]
        assert daemon.get("visits")["days"] == []
        daemon.force("Active")
        assert next(changes).state == "Active"
        daemon.stop()
        assert next(changes).state == "Idle"


def test_the_python_api_outlasts_its_broker_and_names_a_refused_login(mosquitto, processes, tmp_path):
    processes.daemon("--broker", mosquitto.url)
    with (
        fusionnet.subscribe(mosquitto.url, ODD) as audience,
        fusionnet.Publisher(mosquitto.url, ODD) as sensors,
    ):

        def is_heard():
            sensors.imu([0, 0, 9.8, 0, 0, 0])
            return audience.latest and audience.latest.seen["imu"] == pytest.approx(time.time(), abs=1)

        eventually(is_heard)
        mosquitto.stop()
        eventually(lambda: audience.latest is None and not sensors.imu([0, 0, 9.8, 0, 0, 0]))
        with pytest.raises(TimeoutError):
            list(audience.readings(timeout_s=0.1))
        mosquitto.start()
        eventually(is_heard)
    with Mosquitto(tmp_path, "allow_anonymous false") as closed, pytest.raises(ConnectionError, match="USER"):
        fusionnet.subscribe(closed.url)
