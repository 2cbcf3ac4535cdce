import asyncio
from dataclasses import replace

import pytest

from benchmarks.soak.week import week
from daemon.config.schema import Config
from daemon.errors import SetupError
from daemon.service.roster import Roster
from sensors.alignment.stream import Stream, StreamSettings

WORKING = replace(Stream("imu", StreamSettings()).health(0), live=True, messages=100)


def restarted(roster, config):
    asyncio.run(roster.save())
    return Roster(config)


def test_only_settled_devices_are_remembered_and_a_slow_board_gets_time_to_start():
    roster = Roster(config := Config())
    devices = {"imu/board": WORKING, "imu/once": replace(WORKING, messages=1), "imu/phone": WORKING}
    roster.review("hall", devices, 0, guests=["phone"])
    roster, overdue = restarted(roster, config), []
    for now_s in (0, 29, 31):
        roster.review("hall", {}, now_s)
        overdue.append(roster.overdue("hall"))
    assert (roster.spaces, roster.missing("hall"), overdue) == (
        ["hall"],
        ["imu/board"],
        [set(), set(), {"imu/board"}],
    )
    with pytest.raises(SetupError, match="imu/board can be forgotten"):
        roster.forget("hall", "bored")
    roster.forget("hall", "")
    assert restarted(roster, config).spaces == []


def test_passing_phones_and_spaces_crowd_out_nothing():
    roster = Roster(config := Config(spaces={"max_devices": 3, "max_spaces": 4}))
    for number, name in enumerate(["dead", *range(50)]):
        roster.review("main", {f"imu/{name}": WORKING}, number)
    for space in "abc":
        roster.review(space, {"imu/a": WORKING}, 0)
    roster = restarted(roster, config)
    assert (roster.missing("main"), roster.spaces) == (["imu/dead", "imu/0", "imu/49"], ["main", "a"])
    assert Roster(Config(spaces={"only": ["b"]})).spaces == ["b"]


def test_hours_of_bad_traffic_leave_no_state_stuck():
    rounds = list(week(hours=3))
    assert [({*one.ends}, "Active" in one.states) for one in rounds] == [({"Idle"}, True)] * 3
