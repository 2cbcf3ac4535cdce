"""Turns the network's probabilities into a state that does not flicker."""

import math

import numpy as np

from fusionnet.states import State
from sensors.samples import SECOND_NS

_MARGIN = 0.2  # by which another state must lead, so that a near tie changes nothing


class SteadyState:
    """Half of `steady_s` goes on smoothing, and half on waiting for a new leader to last.

    Both are measured in time and not in readings, so the frame rate makes no difference.
    """

    def __init__(self, steady_s: float) -> None:
        self._half_ns = steady_s * SECOND_NS / 2
        self.reset()

    def reset(self) -> None:
        self.state = State.Idle
        self.probabilities = np.eye(len(State))[State.Idle]
        self._updated_ns: int | None = None
        self._led_until_ns: int | None = None
        self._arrived_ns = 0

    def update(self, probabilities: np.ndarray, t_ns: int) -> None:
        elapsed_ns = 0 if self._updated_ns is None else t_ns - self._updated_ns
        kept = math.exp(-elapsed_ns / self._half_ns) if self._half_ns else 0.0
        self.probabilities = kept * self.probabilities + (1 - kept) * probabilities
        self._updated_ns = t_ns
        leader = State(int(self.probabilities.argmax()))
        if (
            self._led_until_ns is None
            or self.probabilities[leader] - self.probabilities[self.state] < _MARGIN
        ):
            self._led_until_ns = t_ns
        elif t_ns - self._led_until_ns >= self._half_ns:
            if self.state == State.Idle:
                self._arrived_ns = t_ns
            self.state, self._led_until_ns = leader, t_ns

    def dwell_s(self, t_ns: int) -> float:
        """How long it is since the space was last Idle."""
        return 0.0 if self.state == State.Idle else (t_ns - self._arrived_ns) / SECOND_NS
