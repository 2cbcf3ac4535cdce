"""Decides which moments get a reading."""

from sensors.samples import MILLISECOND_NS, SECOND_NS

_FRAME_GAP_NS = SECOND_NS // 30
_TIMER_NS = 100 * MILLISECOND_NS
FIRST_TIMER_NS = 160 * MILLISECOND_NS  # long enough for a 10 fps camera to be somewhat late
_NO_INPUT_NS = SECOND_NS


class Pacing:
    """Frames drive readings, up to 30 a second, and a timer fills in. Their times never go back."""

    DERIVED = ("_buffer_ns",)

    def __init__(self, start_ns: int, buffer_ns: int) -> None:
        self.timer_ns = start_ns + FIRST_TIMER_NS
        self._buffer_ns = buffer_ns
        self._lag_ns = buffer_ns
        self._read_ns: int | None = None
        self._earliest_frame_ns: int | None = None

    def heard(self, now_ns: int) -> None:
        self.timer_ns = min(self.timer_ns, now_ns + FIRST_TIMER_NS)

    def takes_frame(self, captured_ns: int, now_ns: int) -> bool:
        self._lag_ns = now_ns - captured_ns
        if self._read_ns is not None and captured_ns <= self._read_ns:
            return False
        if self._earliest_frame_ns is not None and captured_ns < self._earliest_frame_ns:
            return False
        # Time that earlier frames left unused is kept, up to two frames' worth, to allow for jitter.
        floor_ns = captured_ns - 2 * _FRAME_GAP_NS
        self._earliest_frame_ns = max(self._earliest_frame_ns or floor_ns, floor_ns) + _FRAME_GAP_NS
        self._read_ns, self.timer_ns = captured_ns, now_ns + FIRST_TIMER_NS
        return True

    def timer_moment_ns(self, camera_live: bool, any_live: bool) -> int:
        """The time for the reading that the timer now owes."""
        # While a camera is late, readings fall back to its pace, or its frames could never drive them.
        t_ns = self.timer_ns - (self._lag_ns if camera_live else self._buffer_ns)
        self._read_ns = t_ns if self._read_ns is None else max(t_ns, self._read_ns + _TIMER_NS // 4)
        self.timer_ns += _TIMER_NS if any_live else _NO_INPUT_NS
        return self._read_ns
