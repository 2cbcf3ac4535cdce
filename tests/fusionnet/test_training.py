import subprocess
from functools import partial
from operator import methodcaller

import numpy as np
import pytest

from fusionnet.model.bundle import Bundle
from fusionnet.offline import classify
from fusionnet.states import State
from fusionnet.training import datasets
from fusionnet.training.camera.visits import behaviour
from fusionnet.training.gestures import vigour
from fusionnet.training.labels import livelier, only, with_grace
from fusionnet.training.recurrent import fused_odds
from fusionnet.training.sequences import SHARD, compose
from sensors.simulator.installation import simulate
from sensors.simulator.track import Route
from tests.support.live import FUSIONNET

IDLE, EXPLORATORY, ENGAGED, ACTIVE = State


def names(allowed):
    return {State(index) for index in np.flatnonzero(allowed)}


@pytest.mark.parametrize(
    ("camera", "mic", "imu", "sound_alone", "expected"),
    [
        (ENGAGED, IDLE, IDLE, False, ENGAGED),
        (EXPLORATORY, ACTIVE, IDLE, False, ACTIVE),
        (IDLE, ACTIVE, IDLE, False, IDLE),
        (IDLE, ACTIVE, IDLE, True, ACTIVE),
        (None, ACTIVE, None, False, ACTIVE),
        (IDLE, IDLE, EXPLORATORY, False, EXPLORATORY),
        (IDLE, ENGAGED, EXPLORATORY, False, ENGAGED),
    ],
)
def test_the_livelier_sensor_wins_but_sound_needs_a_visitor(camera, mic, imu, sound_alone, expected):
    states = [camera, mic, imu]
    allowed = only(np.array([[ACTIVE if state is None else state for state in states]]))
    present = np.array([[state is not None for state in states]])
    assert names(fused_odds(allowed, present, np.array([[sound_alone]]))[0]) == {expected}


def test_fusion_follows_a_lone_branch_and_an_idle_one_changes_nothing():
    odds = np.array([[[0.3, 0.1, 0.5, 0.1], [1, 0, 0, 0], [0, 0, 0, 1]]] * 2)
    present = np.array([[True, False, False], [True, True, False]])
    assert fused_odds(odds, present, np.zeros((2, 1), bool)) == pytest.approx(odds[:, 0])


def test_uncertain_labels_combine_and_linger():
    either = np.array([True, False, False, True])
    assert names(livelier(either, only(np.array(ENGAGED)))) == {ENGAGED, ACTIVE}
    graced = with_grace(only(np.array([IDLE] * 3 + [ACTIVE] * 3 + [IDLE] * 3)), rise_steps=1, fall_steps=2)
    assert graced.sum(1).tolist() == [1, 1, 1, 2, 1, 1, 2, 2, 1]


def test_a_visitor_is_engaged_after_two_seconds_in_one_spot():
    route = Route(np.zeros(2))
    route.go(np.array([4.0, 0]), 4)
    route.stay(4)
    route.stay(2, vigour=1)
    route.go(np.array([10.0, 0]), 2)
    found = [names(behaviour(route.track(), t_s, t_s)) for t_s in (3, 5, 6.2, 9, 11)]
    assert found == [{EXPLORATORY}, {EXPLORATORY}, {ENGAGED}, {ACTIVE}, {ACTIVE}]


def test_composing_on_every_core_goes_on_where_it_stopped_with_the_same_sequences(tmp_path):
    job = partial(methodcaller, "random", (2, 3)), SHARD + 5, 0, tmp_path
    whole = compose(*job)
    (tmp_path / "0001.npz").unlink()
    assert np.array_equal(compose(*job).steps, whole.steps)
    assert len(np.unique(whole.steps, axis=0)) == SHARD + 5


def test_retraining_makes_a_bundle_that_serves_from_the_train_sets_alone(data, tmp_path):
    few = tmp_path / "data"
    whole = [data / name for name in datasets.NEEDED if not name.startswith("people-clips")]
    for path in {*whole, *datasets.clips(data, False)[::4], *datasets.clips(data, True)[::3]}:
        (link := few / path.relative_to(data)).parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(path)
    (few / "coco-people/images.csv").unlink()
    rows = (data / "coco-people/images.csv").read_text().splitlines()
    (few / "coco-people/images.csv").write_text("\n".join(rows[:150]))
    command = [
        FUSIONNET,
        "retrain",
        "--data",
        few,
        "--work",
        tmp_path,
        "--out",
        tmp_path / "out",
        "--effort",
        "0.001",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    reading = list(classify(simulate([("walk", 2)]), Bundle(tmp_path / "out")))[-1]
    assert None not in reading.seen.values()
    assert sum(reading.probabilities.values()) == pytest.approx(1, abs=1e-3)


def test_a_punch_is_vigorous_and_a_sweep_as_strong_is_not_until_it_goes_on():
    t_s = np.arange(600) / 100

    def measured(rate_hz, turn_rad_per_s):
        wave = np.sin(2 * np.pi * rate_hz * t_s)[:, None]
        return vigour(wave * (18, 0, 0, 0, 0, turn_rad_per_s))[[120, 400]] > 1

    assert measured(4, 3).tolist() == [True, True]
    assert measured(1.3, 7).tolist() == [False, True]
