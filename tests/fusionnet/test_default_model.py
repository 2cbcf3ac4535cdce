"""What the shipped weights do, through the whole pipeline."""

import numpy as np
import pytest

from fusionnet.evaluation.spans import accuracy, changes, script_spans
from fusionnet.offline import classify
from fusionnet.states import State
from sensors.feed import Message, mic_feed
from sensors.samples import KINDS, Sound
from sensors.simulator.installation import simulate
from sensors.simulator.script import VISIT
from sensors.simulator.sounds import room_tone
from tests.support.made import MS


def heard(bundle, messages):
    return [(reading.t, reading.state) for reading in classify(messages, bundle)]


def between(moments, start_s, end_s):
    return {state for t, state in moments if start_s <= t < end_s}


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("kinds", [KINDS, ["camera"], ["mic"], ["imu"]], ids="+".join)
def test_the_simulator_reaches_all_four_states(bundle, kinds, seed):
    moments = heard(bundle, simulate(VISIT, seed, kinds))
    for span in script_spans(VISIT):
        assert between(moments, span.start_s + 3, span.end_s - 0.5) == {span.state}, span
    assert len(changes(moments)) <= 7


@pytest.mark.parametrize("frames_per_s", [5, 30])
def test_the_frame_rate_makes_little_difference(bundle, frames_per_s):
    moments = heard(bundle, simulate(kinds=["camera"], frames_per_s=frames_per_s))
    assert accuracy(moments, script_spans(VISIT)) > 0.9


@pytest.mark.parametrize("seed", [0, 1])
def test_someone_who_keeps_walking_stays_exploratory(bundle, seed):
    moments = heard(bundle, simulate([("away", 2), ("walk", 25)], seed, ["camera"]))
    assert between(moments, 4, 26) == {State.Exploratory}


def test_a_visitor_who_freezes_for_minutes_stays_engaged(bundle):
    arrival = list(simulate([("away", 2), ("walk", 4), ("stay", 4)], kinds=["camera"]))
    frozen = [Message("camera", ms * MS, [ms * MS], arrival[-1].data) for ms in range(10_000, 300_000, 1000)]
    assert between(heard(bundle, arrival + frozen), 9.5, 300) == {State.Engaged}


@pytest.mark.parametrize(("from_s", "gain"), [(0, 0), (3, 0), (3, 0.02)])
def test_a_dropout_in_the_sound_of_an_empty_room_wakes_nothing(bundle, from_s, gain):
    tone = 0.01 * room_tone(np.random.default_rng(0), 30 * 44_100, 44_100)
    tone[from_s * 44_100 :][:22_050] *= gain
    moments = heard(bundle, mic_feed(Sound(chunk, 44_100) for chunk in np.split(tone, 300)))
    assert between(moments, 0, 30) == {State.Idle}


@pytest.mark.parametrize("kind", ["mic", "imu"])
@pytest.mark.parametrize(("activity", "state"), [("away", State.Idle), ("stay", State.Engaged)])
def test_minutes_of_one_thing_do_not_make_a_branch_drift(bundle, kind, activity, state):
    moments = heard(bundle, simulate([("away", 2), (activity, 150)], kinds=[kind]))
    assert between(moments, 5, 150) == {state}
