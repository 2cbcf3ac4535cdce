import signal

import psutil
import pytest

from fusionnet.evaluation.spans import changes
from fusionnet.offline import classify
from fusionnet.states import STATES
from sensors.address import LOOPBACK, free_port
from sensors.simulator.installation import simulate
from tests.support.live import Client, Mosquitto, eventually, is_listening
from tests.support.made import imu, jpeg, moments

SHAKE = list(simulate([("dance", 2)], kinds=["imu"]))


@pytest.fixture(params=["mosquitto", "embedded"])
def connected(request, processes):
    """A daemon, and a client of its broker."""
    if request.param == "embedded":
        daemon = processes.daemon("--port", port := free_port())
    else:
        broker = request.getfixturevalue("mosquitto")
        daemon, port = processes.daemon("--broker", broker.url), broker.port
    with Client(port) as client:
        eventually(lambda: client.last("main/status") == "no-input")
        yield daemon, client


def test_live_states_equal_offline_ones(connected, bundle):
    _, client = connected
    messages = list(simulate([("away", 2), ("walk", 4), ("stay", 5), ("dance", 3)]))
    start_s = client.play(messages)
    eventually(lambda: client.last("main/status") == "no-input")
    live = changes(moment for moment in moments(client.json("main/reading"), start_s) if moment[0] < 14)
    offline = changes((reading.t, reading.state) for reading in classify(messages, bundle))
    assert [state for _, state in live] == [state for _, state in offline] == STATES
    assert [t for t, _ in live[1:]] == pytest.approx([t for t, _ in offline[1:]], abs=0.15)
    assert client.texts("main/state")[-5:] == ["Idle", "Exploratory", "Engaged", "Active", "Idle"]
    for device in client.health()["devices"].values():
        assert device["dropped"]["malformed"] == 0
        assert sum(device["dropped"].values()) < device["messages"] / 20  # a busy computer makes a few late


def test_sigterm_publishes_idle_then_offline_for_every_space(connected):
    daemon, client = connected
    client.play(SHAKE, spaces=("main", "annex"))
    assert (client.last("main/state"), client.last("annex/state")) == ("Active", "Active")
    children = psutil.Process(daemon.pid).children()
    daemon.terminate()
    assert daemon.wait(10) == 0
    for space in ("main", "annex"):
        eventually(lambda space=space: client.last(f"{space}/status") == "offline")
        said = [text for topic, text in client.log if topic in (f"{space}/state", f"{space}/status")]
        assert said[-2:] == ["Idle", "offline"]
    assert not any(child.is_running() for child in children)
    assert len(daemon.output().splitlines()) == 2
    assert client.texts("annex/scene") == []
    assert client.json("main/health")[-1]["outputs_dropped"] == 0


def test_malformed_payloads_are_counted_explained_and_skipped(connected):
    daemon, client = connected
    bad = {"camera/c": jpeg()[:-10], "mic/m": b"RIFF\0", "imu/i": b'{"ax": 1}', "video/v": jpeg()}
    for topic, payload in bad.items():
        client.publish(f"main/in/{topic}", payload)
    health = client.health()
    assert [device["dropped"]["malformed"] for device in health["devices"].values()] == [1, 1, 1]
    assert "cut short" in health["devices"]["camera/c"]["last_error"]
    assert "'video' is no kind of sensor" in health["refused"]["last_error"]
    assert client.last("main/status") == "no-input"
    client.play(SHAKE)
    assert client.last("main/state") == "Active"
    assert "Traceback" not in daemon.output()


def test_a_killed_daemon_leaves_each_spaces_will_and_a_new_one_starts_clean(mosquitto, processes):
    spaces = ["main", *"abcde"]
    daemon = processes.daemon("--broker", mosquitto.url)
    with Client(mosquitto.port) as client:

        def said(name):
            return {client.last(f"{space}/{name}") for space in spaces}

        client.play(simulate([("stay", 3)], kinds=["imu"]), spaces)
        daemon.kill()
        eventually(lambda: said("status") == {"offline"})
        assert said("state") == {"Engaged"}
        client.publish("main/in/camera/old", jpeg(), retain=True)
        client.publish("main/scene", "beach", retain=True)
        processes.daemon("--broker", mosquitto.url)
        assert client.health()["devices"] == {}
        assert [client.last(f"main/{name}") for name in ("status", "scene")] == ["no-input", ""]
        client.play(simulate([("away", 1)], kinds=["camera"], frames_per_s=5), spaces)
        eventually(lambda: (said("status"), said("state")) == ({"online"}, {"Idle"}))


def test_the_daemon_waits_for_its_broker_and_outlives_it(mosquitto, processes):
    mosquitto.stop()
    daemon = processes.start("run", "--broker", mosquitto.url)
    for outage in (1, 2):
        eventually(lambda outage=outage: daemon.output().count("cannot reach") == outage)
        mosquitto.start()
        with Client(mosquitto.port) as client:
            client.health()
            client.play(SHAKE)
            assert (client.last("main/state"), client.last("main/status")) == ("Active", "online")
        mosquitto.stop()
    eventually(lambda: daemon.output().count("cannot reach") == 3)
    daemon.terminate()
    assert daemon.wait(10) == 0
    assert daemon.output().count("lost the connection") == 1
    assert "Traceback" not in daemon.output()


@pytest.mark.usefixtures("mosquitto")
def test_a_refused_login_is_named(tmp_path, processes):
    with Mosquitto(tmp_path, "allow_anonymous false") as broker:
        daemon = processes.start("run", "--broker", broker.url)
        eventually(lambda: "refused the login" in daemon.output())


def test_spaces_past_the_limit_are_refused_by_name(mosquitto, processes):
    processes.daemon("--broker", mosquitto.url, FUSIONNET_SPACES__MAX_SPACES="2")
    with Client(mosquitto.port) as client:
        for space in ("a", "b"):
            client.publish(f"{space}/in/imu/i", imu())
        assert "'b' is one more than the limit of 2" in client.health("a")["daemon"]["last_error"]


def test_the_embedded_broker_is_on_loopback_only_and_dies_with_the_daemon(processes):
    daemon = processes.daemon("--port", port := free_port())
    (broker,) = psutil.Process(daemon.pid).children()
    assert [tuple(one.laddr) for one in broker.net_connections() if one.status == "LISTEN"] == [
        (LOOPBACK, port)
    ]
    daemon.kill()
    assert eventually(lambda: not is_listening(port))


def test_without_the_scene_model_states_flow_and_health_says_what_to_run(mosquitto, processes, tmp_path):
    processes.daemon("--broker", mosquitto.url, scenes=True, HF_HUB_CACHE=str(tmp_path), HF_HUB_OFFLINE="1")
    with Client(mosquitto.port) as client:
        client.play(simulate([("dance", 3)]))
        assert client.last("main/state") == "Active"
        eventually(lambda: "fusionnet models fetch" in client.health()["scenes"])
        assert client.last("main/scene") is None


def test_stopping_while_the_broker_is_stalled_still_leaves_offline(mosquitto, processes):
    daemon = processes.daemon("--broker", mosquitto.url)
    with Client(mosquitto.port) as client:
        client.play(SHAKE)
        mosquitto.process.send_signal(signal.SIGSTOP)
        daemon.terminate()
        assert daemon.wait(20) == 0
        mosquitto.process.send_signal(signal.SIGCONT)
        eventually(lambda: client.last("main/status") == "offline")


def test_the_embedded_broker_hands_a_subscriber_only_what_it_asked_for(processes):
    processes.daemon("--port", port := free_port())
    with Client(port) as everything:
        eventually(lambda: everything.last("main/status"))
        with Client(port, ("state",)) as artwork:
            everything.health()
            assert artwork.log == [("main/state", "Idle")]


def test_the_embedded_broker_drops_a_subscriber_that_stops_reading(processes):
    daemon = processes.daemon("--port", port := free_port())
    (broker,) = psutil.Process(daemon.pid).children()
    with Client(port) as client, Client(port, topics=["in/#"]) as frozen:
        frozen_port = frozen.freeze()

        def is_dropped():
            client.publish("main/in/camera/big", jpeg() + bytes(100_000))
            return frozen_port not in [one.raddr.port for one in broker.net_connections() if one.raddr]

        assert not is_dropped()
        eventually(is_dropped)
        assert client.health()["devices"]["camera/big"]["messages"] > 10


def test_three_daemons_divide_the_spaces_and_a_fourth_that_claims_one_is_reported(mosquitto, processes):
    shares = [["a", "b"], ["c"], ["main"]]
    daemons = [
        processes.daemon("--broker", mosquitto.url, *(f"--space={one}" for one in own)) for own in shares
    ]
    with Client(mosquitto.port) as client:
        client.play(SHAKE, ["a", "b", "c", "main", "unclaimed"])
        client.health()
        by = {
            space: {one["served_by"] for one in client.json(f"{space}/health")}
            for space in ("a", "b", "c", "main")
        }
        assert (by["a"] == by["b"], len(set.union(*by.values())), set(map(len, by.values()))) == (
            True,
            3,
            {1},
        )
        assert all("Active" in client.texts(f"{space}/state") for space in by)
        assert client.texts("unclaimed/status") == []
        assert not any("also serves" in daemon.output() for daemon in daemons)

        rival = processes.daemon("--broker", mosquitto.url, "--space", "c")
        eventually(lambda: all("also serves the space c" in one.output() for one in (daemons[1], rival)))
        assert "also serves" in client.health("c")["conflict"]
        rival.terminate()
        eventually(lambda: client.texts("c/status")[-2:] == ["offline", "no-input"])
        eventually(lambda: client.health("c")["conflict"] is None)


def test_a_daemon_that_captures_nothing_spends_no_memory_on_pyav(served):
    mapped = [part.path for part in psutil.Process(served().process.pid).memory_maps()]
    assert any("/onnxruntime/" in path for path in mapped)
    assert not any("/av/" in path for path in mapped)
