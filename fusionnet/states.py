"""The four things that an audience can be doing."""

from enum import IntEnum

STAY_S = 2.0  # how long in one spot makes a visitor Engaged, as the network is taught it


class State(IntEnum):
    """Ordered by liveliness, which is also the order of the network's outputs."""

    Idle = 0
    Exploratory = 1
    Engaged = 2
    Active = 3


STATES = [state.name for state in State]
