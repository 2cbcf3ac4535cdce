import numpy as np
import pytest

from fusionnet.evaluation.spans import changes
from fusionnet.inference.steady import SteadyState
from fusionnet.states import State
from tests.support.made import S


def follow(probabilities_at, seconds, rate_hz=30, **settings):
    steady, moments = SteadyState(0.4, **settings), []
    for n in range(seconds * rate_hz):
        steady.update(np.array(probabilities_at(n / rate_hz)), n * S // rate_hz)
        moments.append((n / rate_hz, steady.state))
    return changes(moments)


def test_a_near_tie_changes_the_state_at_most_once():
    assert len(follow(lambda t: [0, 0.49, 0.51, 0] if int(t) % 2 else [0, 0.51, 0.49, 0], 60)) == 2


def test_a_blip_changes_nothing():
    assert follow(lambda t: [0, 0, 0, 1] if 1 <= t < 1.15 else [1, 0, 0, 0], 3) == [(0, State.Idle)]
    assert len(follow(lambda t: [0, 0, 0, 1] if 1 <= t < 1.2 else [0, 1, 0, 0], 3)) == 2


@pytest.mark.parametrize("rate_hz", [10, 30, 100])
def test_a_real_change_takes_the_steady_time_at_any_rate(rate_hz):
    *_, (t, state) = follow(lambda t: [0, 0, 1, 0] if t >= 1 else [0, 1, 0, 0], 3, rate_hz)
    assert (t, state) == (pytest.approx(1.35, abs=0.16), State.Engaged)


def test_a_longer_stay_survives_a_moments_doubt_but_not_a_walk():
    def stays(t):
        return [0, 1, 0, 0] if t < 1 or 2 < t < 2.5 or 8 < t < 10 else [0, 0, 1, 0]

    found = follow(stays, 15, engaged_after_s=5)
    assert [t for t, state in found if state == State.Engaged] == pytest.approx([4.4, 13.4], abs=0.1)


def test_a_visitor_whose_state_is_unclear_still_ends_idle():
    assert [state for _, state in follow(lambda t: [0.25, 0.38, 0.37, 0], 3)] == [
        State.Idle,
        State.Exploratory,
    ]
