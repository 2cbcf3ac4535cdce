"""Figures that need all three sensors at once, which only composed data has."""

from itertools import combinations

import numpy as np

from fusionnet.evaluation.spans import accuracy, script_spans
from sensors.samples import KINDS
from sensors.simulator.installation import simulate
from sensors.simulator.script import VISIT
from tests.support.endurance import disagreement
from tests.support.footage import heard

SUBSETS = [kinds for count in (1, 2, 3) for kinds in combinations(KINDS, count)]


def subsets(bundle, _):
    scores = {kinds: [] for kinds in SUBSETS}
    for seed in range(100, 110):
        messages = list(simulate(VISIT, seed))
        for kinds, found in scores.items():
            found.append(
                accuracy(heard(bundle, (m for m in messages if m.kind in kinds)), script_spans(VISIT))
            )
    means = {kinds: np.mean(found) for kinds, found in scores.items()}
    yield from (f"composed, {'+'.join(kinds)}: {mean:.1%}" for kinds, mean in means.items())
    loss = max(means[few] - means[more] for few in means for more in means if set(few) < set(more))
    yield f"composed, the most that adding sensors costs: {100 * loss:.1f} points"


def day(bundle, _):
    for kind in KINDS:
        gap = disagreement(bundle, kind, 24 * 3600)
        yield f"composed, {kind} after 24 hours: probabilities within {gap:.4f} of a fresh start's"
