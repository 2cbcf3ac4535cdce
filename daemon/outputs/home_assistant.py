"""Tells Home Assistant of a space. It stores every change, so it gets only the slow topics."""

import json
import re
from collections.abc import Iterator

from sensors.topics import output_topic

DISCOVERY = "homeassistant"
_ENTITIES: dict[str, tuple[str, dict[str, str]]] = {
    "state": ("sensor", {"icon": "mdi:account-eye"}),
    "occupied": (
        "binary_sensor",
        {"device_class": "occupancy", "payload_on": "true", "payload_off": "false"},
    ),
    "scene": ("sensor", {"icon": "mdi:image"}),
    "place": ("sensor", {"icon": "mdi:map-marker"}),
    "status": ("sensor", {"entity_category": "diagnostic"}),
}


def announcements(space: str) -> Iterator[tuple[str, str]]:
    """Topics, and what to retain on them."""
    # An id takes only letters, digits, _ and -, and no two spaces may share one.
    node = "fusionnet_" + re.sub(r"[^a-zA-Z0-9-]", lambda found: f"_{ord(found[0]):x}_", space)
    availability = {
        "availability_topic": output_topic(space, "status"),
        "availability_template": "{{ 'online' if value == 'online' else 'offline' }}",
    }
    for name, (platform, own) in _ENTITIES.items():
        entity = {
            "name": name.title(),
            "unique_id": f"{node}_{name}",
            "state_topic": output_topic(space, name),
            "device": {"identifiers": [node], "name": f"DeepFusionNet {space}"},
            "origin": {"name": "DeepFusionNet"},
        }
        text = json.dumps(entity | own | ({} if name == "status" else availability), ensure_ascii=False)
        yield f"{DISCOVERY}/{platform}/{node}/{name}/config", text
