"""How many spaces this computer can keep fresh. It is handed measurements, a few times a second."""

from dataclasses import dataclass

LATE_S = 0.15  # which comes close to 5 readings a second
_LATE_REVIEWS = 3  # in a row; one hiccup can reach into two
_WORKING = 0.5  # of a core; with less, the delay is not of our making, as in a stall of the network
_ROOMY, _FULL = 0.6, 0.9  # of a thread's time
_CALM_REVIEWS = 8  # on time, before one more space is tried with little room
_CUT = 0.7


@dataclass(frozen=True)
class Strain:
    late_s: float  # how long input now waits, in the broker or for a thread
    cpu: float  # the whole daemon's, in cores
    busiest: float  # the share of its time that the busiest thread worked


class Capacity:
    """The limit falls while input is late, and rises while there is room. With room for all, it is None."""

    def __init__(self, least: int) -> None:
        self.limit: int | None = None
        self._least = self._fitted = self._served = least
        self._late = self._calm = 0

    def review(self, strain: Strain, spaces: int) -> bool:
        """Returns whether the limit fell."""
        before, served = self._served, min(self.limit or spaces, spaces)
        self._served = served
        self._late = self._late + 1 if strain.late_s > LATE_S and strain.cpu > _WORKING else 0
        self._calm = self._calm + 1 if strain.late_s <= LATE_S else 0
        if self._late >= _LATE_REVIEWS and served > self._least:
            self.limit = max(self._fitted if self._fitted < served else int(served * _CUT), self._least)
            self._fitted, self._late = self.limit, 0
            return True
        if self._calm > 1:
            self._fitted = min(before, served)  # the newest may have yet to show their cost
        if self.limit and self._calm:
            self._raise(self.limit, strain.busiest, spaces)
        return False

    def _raise(self, limit: int, busiest: float, spaces: int) -> None:
        if busiest < _ROOMY or (busiest < _FULL and self._calm % _CALM_REVIEWS == 0):
            raised = max(int(limit * _ROOMY / (busiest + 0.01)), limit + 1)
            self.limit = None if limit >= spaces else min(raised, 2 * limit, spaces)
