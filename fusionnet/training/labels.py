"""Labels for composed sequences. Each step's label is the set of states that would be right."""

import numpy as np

from fusionnet.states import State

ANY = np.ones(len(State), bool)
IDLE = np.arange(len(State)) == State.Idle


def only(states: np.ndarray) -> np.ndarray:
    """States (...) to sets (..., len(State)) of one state each."""
    return np.asarray(np.eye(len(State), dtype=bool)[states]).copy()


def livelier(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The states that the livelier of two could be in."""
    return np.asarray(
        (first & np.logical_or.accumulate(second, -1)) | (second & np.logical_or.accumulate(first, -1))
    )


def with_grace(allowed: np.ndarray, rise_steps: int, fall_steps: int) -> np.ndarray:
    """Lets each state stand for a while after it ends, since no evidence is instant.

    A calmer state may stand for `rise_steps`, and a livelier one for `fall_steps`.
    """
    result = allowed.copy()
    calmer = ~np.logical_or.accumulate(allowed, -1)
    for delay in range(1, max(rise_steps, fall_steps) + 1):
        lasts = np.where(calmer[delay:], delay <= rise_steps, delay <= fall_steps)
        result[delay:] |= allowed[:-delay] & lasts
    return result
