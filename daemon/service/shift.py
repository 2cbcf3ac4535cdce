"""One inference thread, and the spaces that it runs."""

import time
from collections import deque
from collections.abc import Callable, Sequence

from daemon.service.inbox import Inbox
from daemon.service.space import Space
from sensors.recordings.events import Input
from sensors.samples import MILLISECOND_NS, SECOND_NS

_REPORT_NS = SECOND_NS
_BEHIND_NS = 100 * MILLISECOND_NS  # after a longer pass, each camera has a second look waiting
_CLOCK_STEP_NS = 20 * MILLISECOND_NS


class Shift:
    """The callbacks are called on its thread. `open_space` takes a name, the time and the epoch."""

    def __init__(
        self,
        open_space: Callable[[str, int, int], Space],
        report: Callable[[str, Space, int], None],
        most_bytes: int,
    ) -> None:
        self.inbox = Inbox(most_bytes)
        self.busy_ns = 0
        self._began_ns: int | None = None  # of the pass that it is making
        self._took_ns = 0
        self._open_space, self._report = open_space, report
        self._spaces: dict[str, Space] = {}
        self._due_ns: dict[str, int] = {}  # of each space's next reading
        self._errands: deque[tuple[str, Callable[[Space], None]]] = deque()
        self._epoch_ns = time.time_ns() - time.monotonic_ns()
        self._stopping = False

    @property
    def late_ns(self) -> int:
        """How long what arrives now may wait."""
        began_ns = self._began_ns
        return 0 if began_ns is None else max(self._took_ns, time.monotonic_ns() - began_ns)

    def run(self, on_progress: Callable[[], None]) -> None:
        report_ns = time.monotonic_ns()
        while not self._stopping:
            inputs, now_ns = self.inbox.take(min([report_ns, *self._due_ns.values()]))
            self._began_ns = now_ns
            # Those whose reading is due go first, and the others' sound and motion are taken in after.
            heard: dict[str, list[Input]] = {name: [] for name, due in self._due_ns.items() if due <= now_ns}
            for one in inputs:
                heard.setdefault(one.source.space, []).append(one)
            for name, own in heard.items():
                self._advanced(name, now_ns, own)
            while self._errands:
                name, errand = self._errands.popleft()
                errand(self._advanced(name, now_ns))
            if now_ns >= report_ns:
                self._follow_wall_clock(now_ns)
                for name in self._spaces:
                    self._report(name, self._advanced(name, now_ns), now_ns)
                report_ns = now_ns + _REPORT_NS
                on_progress()
            for name in sorted(heard, key=self._due_ns.__getitem__):
                if time.monotonic_ns() < min(self._due_ns.values()):
                    self._spaces[name].pipeline.prepare()
            self._took_ns, self._began_ns = time.monotonic_ns() - now_ns, None
            self.busy_ns += self._took_ns
            self.inbox.is_behind = self._took_ns > _BEHIND_NS

    def stop(self) -> None:
        self._stopping = True
        self.inbox.wake()

    def ask(self, space: str, errand: Callable[[Space], None]) -> None:
        self._errands.append((space, errand))
        self.inbox.wake()

    def _advanced(self, name: str, now_ns: int, inputs: Sequence[Input] = ()) -> Space:
        if name not in self._spaces:
            self._spaces[name] = self._open_space(name, inputs[0].t_ns if inputs else now_ns, self._epoch_ns)
        space = self._spaces[name]
        for one in inputs:
            space.receive(one)
        space.advance(now_ns)
        self._due_ns[name] = space.pipeline.due_ns
        return space

    def _follow_wall_clock(self, now_ns: int) -> None:
        """Only a real step moves the epoch, or the noise of reading two clocks would get into every time."""
        before_ns, unix_ns, after_ns = time.monotonic_ns(), time.time_ns(), time.monotonic_ns()
        if not before_ns - _CLOCK_STEP_NS < unix_ns - self._epoch_ns < after_ns + _CLOCK_STEP_NS:
            self._epoch_ns = unix_ns - before_ns
            for name in self._spaces:
                self._advanced(name, now_ns).set_epoch(self._epoch_ns)
