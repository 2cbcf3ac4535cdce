"""The figures of the model card. Every real recording here is from a test set."""

import io
import os
import sys
import zipfile
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np

from fusionnet.evaluation.spans import accuracy, changes, script_spans
from fusionnet.model.bundle import DEFAULT, Bundle
from fusionnet.offline import classify
from fusionnet.states import State
from sensors.feed import imu_feed
from sensors.files.feed import read_files
from sensors.samples import KINDS
from sensors.simulator.installation import simulate
from sensors.simulator.script import VISIT
from tests.support.made import read_spans

HAPT_TEST_USERS = (2, 4, 9, 10, 12, 13, 18, 20, 24)
HAPT_GROUPS = {"walking, stairs included": (1, 2, 3), "sitting, standing, lying": (4, 5, 6)}
SETTLE_S = 2


def heard(bundle, messages):
    return [(reading.t, reading.state) for reading in classify(messages, bundle)]


def shares(states):
    counts = Counter(states)
    return ", ".join(f"{state.name} {counts[state] / counts.total():.1%}" for state in State)


def visitors(bundle, data):
    moments = heard(bundle, read_files(data / "visitors/one-by-one.mp4"))
    spans = read_spans(data / "visitors/one-by-one.labels.csv")
    score, strict = accuracy(moments, spans), accuracy(moments, spans, tolerance_s=0)
    print(f"real, one-by-one.mp4: {score:.1%}, and {strict:.1%} with no tolerance")
    print(f"real, one-by-one.mp4: {len(changes(moments)) - 1} changes of state against {len(spans) - 1}")


def sounds(bundle, data):
    for name in ("babble", "footsteps"):
        files = sorted((data / "sounds" / name).iterdir())
        moments = [
            moment for file in files for moment in heard(bundle, islice(read_files(audio=file), 50 * 60))
        ]
        print(f"real, {name}: {shares(state for t, state in moments if t > SETTLE_S)}")


def waist(bundle, data):
    found = {group: [] for group in HAPT_GROUPS}
    with zipfile.ZipFile(data / "uci-hapt.zip") as archive:

        def table(name):
            return np.loadtxt(
                io.BytesIO(archive.read(next(n for n in archive.namelist() if n.endswith(f"/{name}"))))
            )

        labels = table("labels.txt").astype(int)
        for run, user in sorted({(run, user) for run, user in labels[:, :2] if user in HAPT_TEST_USERS}):
            name = f"exp{run:02}_user{user:02}.txt"
            rows = np.hstack([table(f"acc_{name}") * 9.81, table(f"gyro_{name}")])
            moments = heard(bundle, imu_feed((index * 20_000_000, row) for index, row in enumerate(rows)))
            for group, activities in HAPT_GROUPS.items():
                for start, end in labels[(labels[:, 0] == run) & np.isin(labels[:, 2], activities), 3:] / 50:
                    found[group] += [state for t, state in moments if start + SETTLE_S <= t < end]
    for group, states in found.items():
        print(f"real, HAPT {group}: {shares(states)}")


def simulator(bundle, _):
    for kinds in (KINDS, *([kind] for kind in KINDS)):
        runs = [heard(bundle, simulate(VISIT, seed, kinds)) for seed in range(100, 120)]
        score = np.mean([accuracy(moments, script_spans(VISIT)) for moments in runs])
        reached = sum({state for _, state in moments} == set(State) for moments in runs)
        print(f"composed, {'+'.join(kinds)}: {score:.1%}; all four states in {reached} of {len(runs)} visits")


if __name__ == "__main__":
    model = Bundle(Path(sys.argv[1]) if sys.argv[1:] else DEFAULT)
    for measure in (visitors, sounds, waist, simulator):
        measure(model, Path(os.environ["FUSIONNET_DATA"]))
