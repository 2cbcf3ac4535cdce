"""Accuracy from a microphone or an IMU alone, on real recordings."""

import io
import zipfile
from itertools import islice

import numpy as np
from scipy.io import loadmat

from benchmarks.report import has, shares
from sensors.feed import imu_feed
from sensors.files.feed import read_files
from sensors.units import GRAVITY_MPS2
from tests.support.footage import between, heard
from tests.support.made import MS

HAPT_TEST_USERS = (2, 4, 9, 10, 12, 13, 18, 20, 24)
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
    with zipfile.ZipFile(data / "uci-hapt.zip") as archive:

        def table(name):
            return np.loadtxt(
                io.BytesIO(archive.read(next(n for n in archive.namelist() if n.endswith(f"/{name}"))))
            )

        labels = table("labels.txt").astype(int)
        for run, user in sorted({(run, user) for run, user in labels[:, :2] if user in users}):
            name = f"exp{run:02}_user{user:02}.txt"
            moments = heard(
                bundle, _at_50_hz(np.hstack([table(f"acc_{name}") * GRAVITY_MPS2, table(f"gyro_{name}")]))
            )
            for group, activities in HAPT_GROUPS.items():
                for start, end in labels[(labels[:, 0] == run) & np.isin(labels[:, 2], activities), 3:] / 50:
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
        trials = [loadmat(path)["d_iner"] * np.repeat([GRAVITY_MPS2, np.pi / 180], 3) for path in paths]
        active = sum("Active" in between(heard(bundle, _at_50_hz(rows)), 0, np.inf) for rows in trials)
        yield f"real, UTD-MHAD {group}: Active in {active} of {len(trials)} trials"
