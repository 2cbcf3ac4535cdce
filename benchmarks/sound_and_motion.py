"""Accuracy from a microphone or an IMU alone, on real recordings."""

from itertools import islice

import numpy as np

from benchmarks.report import has, shares
from benchmarks.teaching_sets import HAPT_TEST_USERS, hapt_runs, utd_motion
from sensors.feed import imu_feed
from sensors.files.feed import read_files
from tests.support.footage import between, heard
from tests.support.made import MS

HAPT_GROUPS = {"walking, stairs included": (1, 2, 3), "sitting, standing, lying": (4, 5, 6)}
UTD_GROUPS = {"boxing": (13,), "drawing": (8, 9, 10, 11)}
SETTLE_S = 2


def _at_50_hz(rows):
    return imu_feed((index * 20 * MS, row) for index, row in enumerate(rows))


def sounds(bundle, data):
    for name in ("babble", "footsteps"):
        files = sorted((data / "sounds" / name).iterdir())
        moments = [
            moment for file in files for moment in heard(bundle, islice(read_files(audio=file), 50 * 60))
        ]
        yield f"real, {name}: {shares(state for t, state in moments if t > SETTLE_S)}"


def waist(bundle, data, users=HAPT_TEST_USERS):
    found = {group: [] for group in HAPT_GROUPS}
    for _, user, rows, activities in hapt_runs(data):
        moments = heard(bundle, _at_50_hz(rows)) if user in users else []
        for group, numbers in HAPT_GROUPS.items():
            for start, end in (times for number, *times in activities if number in numbers):
                found[group] += [state for t, state in moments if start + 1 <= t < end]
    for group, states in found.items():
        yield f"real, HAPT {group}: {shares(states)}"


def wrist(bundle, data, subjects=(2, 4, 6, 8)):
    """A trial is one action of about 3 s with rest on both sides, so it is Active if any reading is.

    The odd subjects were looked at while the training movements were designed, so they are left out.
    """
    if not has(folder := data / "utd-mhad"):
        return
    for group, actions in UTD_GROUPS.items():
        paths = [
            path for a in actions for s in subjects for path in folder.glob(f"a{a}_s{s}_t*_inertial.mat")
        ]
        trials = list(map(utd_motion, paths))
        active = sum("Active" in between(heard(bundle, _at_50_hz(rows)), 0, np.inf) for rows in trials)
        yield f"real, UTD-MHAD {group}: Active in {active} of {len(trials)} trials"
