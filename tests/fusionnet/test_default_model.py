"""What the shipped weights do, through the whole pipeline."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from fusionnet.evaluation.spans import accuracy, changes, script_spans
from sensors.feed import Message, mic_feed
from sensors.samples import KINDS, Sound
from sensors.simulator.installation import simulate
from sensors.simulator.script import VISIT
from sensors.simulator.sounds import room_tone, voice
from tests.support.endurance import disagreement
from tests.support.footage import between, heard
from tests.support.made import MS
from tests.support.needs import known_failure

UNSTEADY = {
    ("imu", 2): "this visitor's handling and swinging are partly taken for walking",
}


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("kinds", [KINDS, ["camera"], ["mic"], ["imu"]], ids="+".join)
def test_the_simulator_reaches_all_four_states(bundle, kinds, seed, request):
    moments = heard(bundle, simulate(VISIT, seed, kinds))
    for span in script_spans(VISIT):
        assert span.label in between(moments, span.start_s, span.end_s), span
    if reason := UNSTEADY.get((*kinds, seed)):
        request.applymarker(known_failure(reason))
    for span in script_spans(VISIT):
        assert between(moments, span.start_s + 3, span.end_s - 0.5) == {span.label}, span
    assert len(changes(moments)) <= 7


@pytest.mark.parametrize("frames_per_s", [5, 30])
def test_the_frame_rate_makes_little_difference(bundle, frames_per_s):
    moments = heard(bundle, simulate(kinds=["camera"], frames_per_s=frames_per_s))
    assert accuracy(moments, script_spans(VISIT)) > 0.9


@pytest.mark.parametrize("seed", [0, 1])
def test_someone_who_keeps_walking_stays_exploratory(bundle, seed):
    moments = heard(bundle, simulate([("away", 2), ("walk", 25)], seed, ["camera"]))
    assert between(moments, 4, 26) == {"Exploratory"}


def test_a_visitor_who_freezes_for_minutes_stays_engaged(bundle):
    arrival = list(simulate([("away", 2), ("walk", 4), ("stay", 4)], kinds=["camera"]))
    frozen = [Message("camera", ms * MS, [ms * MS], arrival[-1].data) for ms in range(10_000, 300_000, 1000)]
    assert between(heard(bundle, arrival + frozen), 9.5, 300) == {"Engaged"}


@pytest.mark.parametrize(("from_s", "gain"), [(0, 0), (3, 0), (3, 0.02)])
def test_a_dropout_in_the_sound_of_an_empty_room_wakes_nothing(bundle, from_s, gain):
    tone = 0.01 * room_tone(np.random.default_rng(0), 30 * 44_100, 44_100)
    tone[from_s * 44_100 :][:22_050] *= gain
    moments = heard(bundle, mic_feed(Sound(chunk, 44_100) for chunk in np.split(tone, 300)))
    assert between(moments, 0, 30) == {"Idle"}


@pytest.mark.parametrize("kind", ["mic", "imu"])
@pytest.mark.parametrize(("activity", "state"), [("away", "Idle"), ("stay", "Engaged")])
def test_minutes_of_one_thing_do_not_make_a_branch_drift(bundle, kind, activity, state):
    moments = heard(bundle, simulate([("away", 2), (activity, 150)], kinds=[kind]))
    assert between(moments, 5, 150) == {state}


@pytest.mark.parametrize("kind", KINDS)
def test_a_branch_that_has_run_for_an_hour_answers_as_a_new_one(bundle, kind):
    assert disagreement(bundle, kind, 3600) < 0.05


def test_how_an_imu_is_mounted_makes_no_difference(bundle):
    messages = list(simulate(kinds=["imu"]))
    for turn in Rotation.random(3, random_state=0):
        turned = [
            replace(m, data=[turn.apply(row.reshape(2, 3)).ravel() for row in m.data]) for m in messages
        ]
        same = [a == b for a, b in zip(heard(bundle, messages), heard(bundle, turned), strict=True)]
        assert np.mean(same) > 0.99


def test_the_noise_floor_follows_a_machine_that_starts(bundle):
    rng = np.random.default_rng(0)
    tone = 0.001 * room_tone(rng, 60 * 44_100, 44_100)
    tone[5 * 44_100 :] += 0.01 * room_tone(rng, 55 * 44_100, 44_100)
    tone[50 * 44_100 :] += 0.05 * voice(rng, 10 * 44_100, 44_100)
    moments = heard(bundle, mic_feed(Sound(chunk, 44_100) for chunk in np.split(tone, 600)))
    assert (between(moments, 8, 50), between(moments, 53, 60)) == ({"Idle"}, {"Engaged"})
