import pytest

from fusionnet.evaluation.spans import accuracy, script_spans
from fusionnet.states import State

SPANS = script_spans([("away", 5), ("stay", 5)])


@pytest.mark.parametrize(
    ("t", "state", "right"),
    [
        (3.9, State.Engaged, 0),
        (4.1, State.Engaged, 1),
        (5.9, State.Idle, 1),
        (6.1, State.Idle, 0),
        (5, State.Active, 0),
    ],
)
def test_within_a_second_of_a_boundary_either_neighbour_counts(t, state, right):
    assert accuracy([(t, state), (99, State.Idle)], SPANS) == right
