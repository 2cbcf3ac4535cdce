"""Cuts a stream that arrives in chunks of any size into the network's steps."""

import numpy as np

from sensors.samples import SECOND_NS


class Blocks:
    """Gathers rows into blocks of equal length."""

    def __init__(self, rows: int, columns: int) -> None:
        self._rows = rows
        self._pending = np.empty((0, columns), np.float32)

    @property
    def lacking(self) -> int:
        """How many more rows would finish a block."""
        return self._rows - len(self._pending)

    def push(self, rows: np.ndarray) -> tuple[np.ndarray, range]:
        """The finished blocks (blocks, rows, columns), and the index in `rows` at which each ends."""
        ends = range(self._rows - len(self._pending) - 1, len(rows), self._rows)
        joined = np.concatenate([self._pending, rows])
        whole = len(ends) * self._rows
        self._pending = joined[whole:]
        return joined[:whole].reshape(len(ends), self._rows, joined.shape[1]), ends


class Metronome:
    """Turns frames at any rate into steps at one rate, so that seconds mean the same to the network."""

    _MOST_STEPS = 30  # what a frame after a long gap may stand for

    def __init__(self, steps_per_s: int) -> None:
        self._step_ns = SECOND_NS // steps_per_s
        self._due_ns: int | None = None

    def is_due(self, captured_ns: int) -> bool:
        return self._due_ns is None or captured_ns >= self._due_ns

    def steps(self, captured_ns: int) -> int:
        """How many steps this frame stands for: 0 if it comes too soon after the last."""
        if self._due_ns is None:
            # A little under half a step early, which is as far as can be from both jitter and rounding.
            self._due_ns = captured_ns - self._step_ns * 9 // 20
        steps = max((captured_ns - self._due_ns) // self._step_ns + 1, 0)
        self._due_ns += steps * self._step_ns
        return min(steps, self._MOST_STEPS)
