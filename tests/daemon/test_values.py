import json
import re

from daemon.outputs.home_assistant import announcements
from daemon.outputs.values import BareValues
from tests.support.made import reading


def test_values_go_out_on_change_at_a_limited_rate_and_are_repeated():
    values = BareValues(5)
    first = dict(values.due(reading("Engaged", 3.7), 0))
    assert (first["presence"], first["dwell"], first["index"], "x" in first) == ("1.00", "3", "2", False)
    assert values.due(reading("Engaged", 3.7, motion=0.5), 0.1) == []
    assert values.due(reading("Engaged", 3.9, motion=0.5), 0.2) == [("motion", "0.50")]
    assert ("index", "3") in values.due(reading("Active"), 0.21)
    assert len(values.due(reading("Active"), 2)) == len(first)
    assert BareValues(0).due(reading(), 0) == []


def test_a_label_is_one_level_of_a_topic():
    own = reading("a/b #1+\uffff", probabilities={"a/b #1+\uffff": 1.0, "50% é": 0.0})
    assert [name for name, _ in BareValues(5).due(own, 0) if "/" in name] == [
        "probability/a%2Fb %231%2B%EF%BF%BF",
        "probability/50%25 é",
    ]


def test_home_assistant_gets_ids_that_it_accepts_and_no_fast_topic():
    found = {
        t: json.loads(text) for space in ("a b", "a_b", "a_20_b", "{{é}}") for t, text in announcements(space)
    }
    assert len({entity["unique_id"] for entity in found.values()}) == len(found) == 20
    assert all(re.fullmatch(r"homeassistant/\w+/[\w-]+/\w+/config", topic, re.ASCII) for topic in found)
    assert {entity["state_topic"].split("/", 2)[2] for entity in found.values()} == {
        *("state", "status", "occupied", "scene", "place")
    }
