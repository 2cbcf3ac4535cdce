"""Turns the network's probabilities into a state that does not flicker."""

import math

import numpy as np

from fusionnet.states import STAY_S, State
from sensors.samples import SECOND_NS

_MARGIN = 0.2  # by which another state must lead, so that a near tie changes nothing
_LAPSE_NS = SECOND_NS  # a shorter doubt does not start a stay again


class Steady:
    """Half of `steady_s` goes on smoothing, and half on waiting for a new leader to last.

    All is measured in time and not in readings, so the frame rate makes no difference.
    """

    DERIVED: tuple[str, ...] = ("_half_ns",)

    def __init__(self, steady_s: float) -> None:
        self._half_ns = steady_s * SECOND_NS / 2
        self.reset()

    def reset(self) -> None:
        self.state = 0
        self.probabilities = np.empty(0)  # none, so the first are taken as they are
        self._updated_ns: int | None = None
        self._led_until_ns: int | None = None

    @property
    def has_begun(self) -> bool:
        return self._updated_ns is not None

    def update(self, probabilities: np.ndarray, t_ns: int) -> None:
        if not len(self.probabilities):
            self.probabilities, self.state = probabilities, int(probabilities.argmax())
        elapsed_ns = 0 if self._updated_ns is None else t_ns - self._updated_ns
        kept = math.exp(-elapsed_ns / self._half_ns) if self._half_ns else 0.0
        self.probabilities = kept * self.probabilities + (1 - kept) * probabilities
        self._updated_ns = t_ns
        leader, lead, wait_ns = self._challenge()
        if self._led_until_ns is None or lead < _MARGIN:
            self._led_until_ns = t_ns
        elif t_ns - self._led_until_ns >= wait_ns:
            self.state, self._led_until_ns = leader, t_ns

    def _challenge(self) -> tuple[int, float, float]:
        """The leading state, its lead over the present one, and how long that must last."""
        leader = int(self.probabilities.argmax())
        return leader, self.probabilities[leader] - self.probabilities[self.state], self._half_ns


class SteadyState(Steady):
    """For the four states. An arrival waits half as long, since an artwork should greet at once."""

    DERIVED = ("_longer_ns",)

    def __init__(self, steady_s: float, engaged_after_s: float = STAY_S) -> None:
        self._longer_ns = (engaged_after_s - STAY_S) * SECOND_NS
        super().__init__(steady_s)

    def reset(self) -> None:
        super().reset()
        self.probabilities = np.eye(len(State))[State.Idle]
        self._arrived_ns = 0
        self._stay_ns: tuple[int, int] | None = None  # the first and last time of the present stay

    def update(self, probabilities: np.ndarray, t_ns: int) -> None:
        if self.state == State.Idle:
            self._arrived_ns = t_ns
        super().update(self._lengthened(probabilities, t_ns), t_ns)

    def _challenge(self) -> tuple[int, float, float]:
        if self.state != State.Idle:
            return super()._challenge()
        # Someone is there, even if what they are doing is unclear.
        return 1 + int(self.probabilities[1:].argmax()), 1 - 2 * self.probabilities[0], self._half_ns / 2

    def _lengthened(self, probabilities: np.ndarray, t_ns: int) -> np.ndarray:
        """Counts a stay as Exploratory until it has lasted `engaged_after_s`."""
        if self._stay_ns and t_ns - self._stay_ns[1] > _LAPSE_NS:
            self._stay_ns = None
        if probabilities[State.Engaged] + probabilities[State.Active] > 0.5:
            self._stay_ns = (self._stay_ns[0] if self._stay_ns else t_ns, t_ns)
        if (t_ns - self._stay_ns[0] if self._stay_ns else 0) >= self._longer_ns:
            return probabilities
        idle, exploratory, engaged, active = probabilities
        return np.array([idle, exploratory + engaged, 0, active])

    def dwell_s(self, t_ns: int) -> float:
        """How long it is since the space was last Idle."""
        return 0.0 if self.state == State.Idle else (t_ns - self._arrived_ns) / SECOND_NS
