import numpy as np
import pytest

from fusionnet.inference.room import CHANGED_DISTANCE, EmptyRoom, Glimpse

SPOT = np.s_[8:20, 12:16]
TEXTURE = np.random.default_rng(0).normal(0, 0.1, (112, 112)).astype(np.float32)


def glimpse(person=None, sway=0.0):
    """An empty room, or one with something in it that seems this much like a person."""
    people, look = np.zeros((28, 28), np.float32), np.zeros((2, 28, 28), np.float32)
    look[0] = 1
    if person is not None:
        people[SPOT], look[0][SPOT], look[1][SPOT] = person, 0, 1
    texture = TEXTURE.copy()
    texture[32:80, 48:64] *= 1 + sway
    return Glimpse(people, look, texture)


@pytest.mark.parametrize(
    ("person", "sway", "novel_for_s", "gone_by_s"),
    [(0.02, 0, 4, 30), (0.2, 0, 10, 90), (0.95, 0, 840, 1000), (0.95, 0.9, 3 * 3600, None)],
    ids=["a box", "a chair with a coat", "a mannequin", "an attendant"],
)
def test_how_long_the_room_takes_to_absorb(person, sway, novel_for_s, gone_by_s):
    room, poses = EmptyRoom(glimpse()), [glimpse(person, sway), glimpse(person, -sway)]
    novelty = [room.see(poses[n % 2], 2)[0][0][SPOT].mean() for n in range((gone_by_s or novel_for_s) // 2)]
    assert novelty[novel_for_s // 2 - 1] > 0.25
    assert gone_by_s is None or novelty[-1] < 0.05


def test_what_a_visitor_from_the_first_picture_uncovers_is_learned_at_once():
    room, uncovered = EmptyRoom(glimpse(0.95)), glimpse()
    uncovered.person[17:19, 13:15] = 0.7  # a table's foot that looks like feet
    assert [room.see(uncovered, 0.1)[0][0].max() for _ in range(10)][-1] < CHANGED_DISTANCE / 2
