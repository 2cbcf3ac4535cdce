import numpy as np
import pytest

from fusionnet.evaluation.spans import changes
from fusionnet.inference.steady import SteadyState
from fusionnet.states import State
from tests.support.made import S


def follow(probabilities_at, seconds, rate_hz=30):
    steady, moments = SteadyState(0.4), []
    for n in range(seconds * rate_hz):
        steady.update(np.array(probabilities_at(n / rate_hz)), n * S // rate_hz)
        moments.append((n / rate_hz, steady.state))
    return changes(moments)


def test_a_near_tie_changes_the_state_at_most_once():
    assert len(follow(lambda t: [0, 0.49, 0.51, 0] if int(t) % 2 else [0, 0.51, 0.49, 0], 60)) == 2


def test_a_blip_changes_nothing():
    assert follow(lambda t: [0, 0, 0, 1] if 1 <= t < 1.2 else [1, 0, 0, 0], 3) == [(0, State.Idle)]


@pytest.mark.parametrize("rate_hz", [10, 30, 100])
def test_a_real_change_takes_the_steady_time_at_any_rate(rate_hz):
    _, (t, state) = follow(lambda t: [0, 0, 1, 0] if t >= 1 else [1, 0, 0, 0], 3, rate_hz)
    assert (t, state) == (pytest.approx(1.35, abs=0.16), State.Engaged)
