"""The page's server, without a browser."""

import json
import socket
from contextlib import closing

import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from sensors.address import LOOPBACK
from sensors.simulator.installation import simulate
from tests.support.live import Client, eventually
from tests.support.made import jpeg

PICTURE, FORCE = "/api/picture?space=main&device=camera/test", "/api/force?space=main"
STRANGERS = [
    {"Origin": "https://example.org"},
    {"Origin": "null"},
    {"Origin": "http://127.0.0.1:1"},
    {"Sec_Fetch_Site": "cross-site"},
    {"Sec_Fetch_Site": "same-site"},
    {"Host": "rebound.example.org"},
    {"Host": "localhost.example.org", "Origin": "http://localhost.example.org"},
    {"X_Forwarded_For": "198.51.100.9"},
]


def test_another_origin_or_a_forged_host_sees_and_changes_nothing(served):
    daemon = served()
    listening = psutil.Process(daemon.process.pid).net_connections()
    assert [one.laddr.ip for one in listening if one.status == "LISTEN"] == [LOOPBACK]
    with Client(daemon.port) as client:
        frame = jpeg()
        eventually(
            lambda: client.publish("main/in/camera/test", frame) or daemon.ask("GET", PICTURE)[1] == frame
        )
    asked = [("GET", PICTURE), ("POST", FORCE, '{"state": "Active"}'), ("POST", "/api/share", "{}")]
    assert {daemon.ask(*one, **who)[0] for who in STRANGERS for one in asked} == {401, 403}
    assert daemon.get("details")["forced"] is None
    assert daemon.ask("GET", "/", Sec_Fetch_Site="cross-site")[0] == 200
    assert daemon.ask("GET", "/static/../keys.py")[0] in (403, 404)

    feed, token = f"ws://{LOOPBACK}:{daemon.page_port}/feed?", daemon.post("feed-token")["token"]
    for origin, query in (
        (None, ""),
        ("http://localhost:5500", ""),
        ("https://example.org", f"token={token}"),
    ):
        with connect(feed + query, origin=origin, proxy=None) as sketch:
            sketch.send('{"state": "Active"}')
            assert json.loads(sketch.recv(20))["state"] == "Idle"
    for origin in ("https://example.org", "null", "http://localhost.example.org"):
        with pytest.raises(InvalidStatus, match="401"):
            connect(feed + "token=%C3%A9", origin=origin, proxy=None)
    assert daemon.ask("GET", f"{PICTURE}&token={token}", X_Forwarded_For="198.51.100.9")[0] == 401
    assert daemon.post("feed-token", renew=True)["token"] != token
    with pytest.raises(InvalidStatus, match="401"):
        connect(f"{feed}token={token}", origin="null", proxy=None)

    mistakes = {
        (FORCE, '{"state": "Bored"}'): "states are Idle",
        (FORCE, '{"state": "Idle", "seconds": 1e9}'): "3600",
        (FORCE, "[" * 5000): "JSON",
        (FORCE, " " * 40_000): "size",
        ("/api/force?space=none", "{}"): "no sensor",
        ("/api/steadiness?space=main", '{"steady_s": NaN}'): "finite",
        ("/api/regions?space=main", '{"ignore": [{"box": [0, 0, 1, 1]}], "watch": []}'): "leave nothing",
        ("/api/model?space=main", '{"name": "../x"}'): "no model named",
        ("/api/take?space=main", '{"step": "begin", "label": "\\u0000"}'): "printable",
        ("/api/train?space=main", "{}"): "two states",
        ("/api/sense?space=a/b&kind=imu&device=d", "{}"): "a name is",
    }
    for (path, body), cause in mistakes.items():
        status, text, _ = daemon.ask("POST", path, body)
        assert (status // 100, cause in text.decode()) == (4, True), text
    with closing(socket.create_connection((LOOPBACK, daemon.page_port))) as confused:
        confused.sendall(b"\x16\x03\x01 not HTTP\r\n\r\n")
        confused.recv(100)
    daemon.stop()


def test_previews_run_only_while_asked_for_and_stalled_readers_cost_no_reading(served):
    daemon = served()

    def is_previewing():
        return daemon.get("spaces")["spaces"][0]["previews"]

    messages = list(simulate([("walk", 3)], frames_per_s=10))
    with Client(daemon.port) as client, socket.socket() as page, socket.socket() as sketch:
        client.play(messages[:40])
        assert (is_previewing(), daemon.get("live", seen=0)["previews"], is_previewing()) == (False, {}, True)
        upgrade = "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
        upgrade += f"Sec-WebSocket-Key: {'A' * 22}==\r\n"
        asked = {
            page: f"GET {PICTURE} HTTP/1.1\r\nHost: localhost\r\n\r\n" * 30,
            sketch: f"GET /feed HTTP/1.1\r\nHost: localhost\r\n{upgrade}\r\n",
        }
        client.play(messages[:40])
        for reader, text in asked.items():
            reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
            reader.connect((LOOPBACK, daemon.page_port))
            reader.sendall(text.encode())
        start_s = client.play(messages)
        wanted = {round(one.sent_ns / 1e8) for one in messages if one.kind == "camera"}
        eventually(
            lambda: wanted <= {round(10 * (one["t"] - start_s)) for one in client.json("main/reading")}
        )
        eventually(lambda: not is_previewing())
        daemon.stop()


def test_two_daemons_each_get_a_page_and_a_read_only_folder_stops_nothing(mosquitto, processes, tmp_path):
    (tmp_path / "fusionnet").touch()
    daemons = [processes.daemon("--broker", mosquitto.url) for _ in range(2)]
    assert len({daemon.output().splitlines()[0] for daemon in daemons}) == 2
    with Client(mosquitto.port) as client:
        client.play(simulate([("dance", 2)], kinds=["imu"]))
    for daemon in daemons:
        daemon.terminate()
        assert (daemon.wait(15), "visit log" in daemon.output()) == (0, True)
