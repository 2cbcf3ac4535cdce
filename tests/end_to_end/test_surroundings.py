import json
import time

from sensors.simulator.installation import simulate
from tests.support.live import Client, eventually
from tests.support.recorded import cli

TOPICS = ("scene", "scene-details", "place", "reading", "health", "reply")
GALLERY = next(simulate(kinds=["camera"])).data


def showing(client, jpeg, topic, wanted):
    """Sends the picture until the topic says so."""

    def is_said():
        client.publish("main/in/camera/a", jpeg)
        time.sleep(0.1)
        return client.last(f"main/{topic}") == wanted

    eventually(is_said, 90)


def test_the_scene_and_the_place_are_published_in_words_that_can_change_live(
    mosquitto, processes, data, scene_weights, tmp_path
):
    day, night = (data / f"gardens-point/{walk}/Image060.jpg" for walk in ("day_right", "night_right"))
    cli("places", "enroll", day, day.with_stem("Image140"), "--map", tmp_path / "map")
    (config := tmp_path / "site.toml").write_text(f'broker.url = "{mosquitto.url}"\nplaces.map = "map"')
    daemon = processes.daemon("--config", config, scenes=True)
    with Client(mosquitto.port, TOPICS) as client:
        showing(client, GALLERY, "scene", "art gallery")
        showing(client, GALLERY, "place", "unknown")
        details, health = json.loads(client.last("main/scene-details")), client.health()
        assert (details["setting"], len(details["top"]), health["scenes"], health["places"]) == (
            "indoor",
            5,
            "ready",
            "ready",
        )
        for payload in ("[1]", "unsure", '["room with paintings", "walkway at night"]'):
            client.publish("main/cmd/scenes", payload)
        showing(client, GALLERY, "scene", "room with paintings")
        assert [reply["ok"] for reply in client.json("main/reply")] == [False, False, True]
        showing(client, night.read_bytes(), "scene", "walkway at night")
        showing(client, night.read_bytes(), "place", "Image060")
        eventually(lambda: client.json("main/reading")[-1]["place"] == "Image060")
        daemon.kill()
        processes.daemon("--broker", mosquitto.url, scenes=True)
        showing(client, GALLERY, "scene", "room with paintings")
        assert client.last("main/place") == ""  # with no map now, the old one is cleared


def test_a_missing_map_stops_the_daemon_at_once(tmp_path):
    (tmp_path / "site.toml").write_text('places.map = "nowhere"')
    cli("run", "--config", tmp_path / "site.toml", fails="has no map.json")
