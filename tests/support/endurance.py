"""Runs a branch for hours of its own time, by replaying steps that were worked out once."""

import copy
from itertools import cycle, islice

import numpy as np

from fusionnet.model.graph import softmax
from fusionnet.offline import classify
from sensors.simulator.installation import simulate
from sensors.simulator.script import VISIT


class _Recorder:
    def __init__(self, graph):
        self.graph, self.input_shapes, self.steps = graph, graph.input_shapes, []

    def __call__(self, step, memory):
        self.steps.append(step)
        return self.graph(step, memory)


def _steps(bundle, kind, script, seed):
    recorder, recording = _Recorder(bundle.branches[kind]), copy.copy(bundle)
    recording.branches = bundle.branches | {kind: recorder}
    list(classify(simulate(script, seed, [kind]), recording))
    return recorder.steps


def disagreement(bundle, kind, seconds):
    """The largest gap in probability over a visit, between a branch that has run this long and a new one.

    The time is spent on long stretches of one state and on whole visits, and ends in an empty room.
    The first 10 s are left out, since until then the old branch rightly remembers that room.
    """
    branch, visit = bundle.branches[kind], _steps(bundle, kind, VISIT, 1)
    count = seconds * bundle.settings.steps_per_s // 5
    stretches = [visit, visit[160:190], visit[220:260], visit[60:100], visit[10:35]]
    fresh = aged = np.zeros(branch.input_shapes[1], np.float32)
    for stretch in stretches:
        for step in islice(cycle(stretch), count):
            aged = branch(step, aged)[2]
    gaps = []
    for step in _steps(bundle, kind, VISIT, 2):
        (_, old, aged), (_, new, fresh) = branch(step, aged), branch(step, fresh)
        gaps.append(np.abs(softmax(old[0, 0, 0]) - softmax(new[0, 0, 0])).max())
    return max(gaps[10 * bundle.settings.steps_per_s :])
