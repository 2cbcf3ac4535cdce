import pytest

from daemon.service.capacity import Capacity, Strain


def limits(capacity, spaces, cost, reviews):
    """On two threads, where each of the spaces that is served takes `cost` of one."""
    found = []
    for _ in range(reviews):
        load = min(capacity.limit or spaces, spaces) * cost / 2
        capacity.review(Strain(0.5 if load > 1 else 0.02, min(2 * load, 2), min(load, 1)), spaces)
        found.append(capacity.limit)
    return found


def test_a_flood_goes_straight_back_to_what_fitted_and_ends_when_it_does():
    capacity = Capacity(2)
    assert set(limits(capacity, 6, 0.25, 10)) == {None}
    flooded = limits(capacity, 64, 0.25, 200)
    assert (flooded[:3], set(flooded[3:]) <= {6, 7, 8}) == ([None, None, 6], True)
    assert limits(capacity, 64, 0.001, 5)[-1] is None


@pytest.mark.parametrize("cost", [0.1, 0.18, 0.22])
def test_a_load_that_fitted_is_served_again_after_a_stall(cost):
    capacity = Capacity(2)
    limits(capacity, 8, cost, 5)
    assert limits(capacity, 8, 1, 3)[-1] == 5
    assert limits(capacity, 8, cost, 40)[-1] is None


def test_neither_a_hiccup_nor_a_stalled_network_refuses_a_space():
    capacity = Capacity(2)
    for strain in [Strain(0.4, 1, 0.5)] * 2 + [Strain(0.01, 1, 0.5)] + [Strain(5, 0.1, 0.1)] * 20:
        assert not capacity.review(strain, 8)
