from itertools import islice

import numpy as np
import pytest

from sensors.simulator.installation import simulate, simulate_forever
from sensors.simulator.script import parse_script

SHORT = [("walk", 1), ("dance", 1)]


def payloads(**options):
    return [(message.kind, message.payload()) for message in simulate(SHORT, **options)]


def test_a_seed_fixes_the_simulation_and_each_sensor_is_the_same_alone():
    assert payloads(seed=1) == payloads(seed=1) != payloads(seed=2)
    assert payloads(kinds=["imu"]) == [message for message in payloads() if message[0] == "imu"]


def test_a_script_is_read_from_text():
    assert parse_script("away:3, Walk:4.5") == [("away", 3), ("walk", 4.5)]


@pytest.mark.parametrize("text", ["", "fly:3", "walk", "walk:0", "walk:nan", "walk:-2", "stay:601"])
def test_a_bad_script_is_explained(text):
    with pytest.raises(ValueError, match=r"ACTIVITY:SECONDS|at most"):
        parse_script(text)


def test_the_imu_does_not_jump_from_one_visitor_to_the_next():
    messages = islice(simulate_forever([("away", 1), ("dance", 2), ("away", 1)], ["imu"]), 240)
    rows = np.concatenate([message.data for message in messages])
    assert np.abs(rows[390, :3] - rows[10, :3]).max() > 0.4
    assert [np.abs(rows[seam + 10] - rows[seam - 10]).max() < 0.3 for seam in (400, 800)] == [True, True]
