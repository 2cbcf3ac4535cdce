import numpy as np
import pytest

from fusionnet.evaluation.spans import Tally, accuracy, calibration_error, script_spans
from fusionnet.evaluation.tracks import Sighting, track_spans
from sensors.recordings.labels import Span

SPANS = script_spans([("away", 5), ("stay", 5)])


@pytest.mark.parametrize(
    ("t", "state", "right"),
    [
        (3.9, "Engaged", 0),
        (4.1, "Engaged", 1),
        (5.9, "Idle", 1),
        (6.1, "Idle", 0),
        (5, "Active", 0),
    ],
)
def test_within_a_second_of_a_boundary_either_neighbour_counts(t, state, right):
    assert accuracy([(t, state), (99, "Idle")], SPANS) == right


def test_recall_and_presence_count_each_state_by_itself():
    spans = [Span(0, 10, "Idle"), Span(10, 20, "Engaged")]
    tally = Tally.of([(2, "Idle"), (5, "Active"), (9.5, "Engaged"), (15, "Exploratory")], spans)
    assert (tally.recall("Idle"), tally.recall("Engaged"), tally.presence) == (2 / 3, 0, 0.75)


def test_calibration_error_is_the_gap_between_confidence_and_being_right():
    assert calibration_error(
        [0.75] * 4 + [0.95] * 4, [True, True, True, False] + [False] * 4
    ) == pytest.approx(0.475)


def test_tracks_tell_a_stay_from_a_walk_through_misses_and_mistakes():
    def boxes(t):
        x = 60 * min(t, 3)
        person = [[x, 0, x + 30 + 40 * (5.5 < t < 6.5), 100]] if 1 <= t <= 7 and not 4 < t < 4.5 else []
        return np.reshape(person + [[500, 0, 530, 100]] * (t == 8), (-1, 4))

    spans = track_spans([Sighting(n / 5, boxes(n / 5)) for n in range(50)])
    assert [span.label for span in spans] == ["Idle", "Exploratory", "Engaged", "Idle"]
    assert [span.start_s for span in spans] == pytest.approx([0, 1, 4.6, 7.2], abs=0.21)
