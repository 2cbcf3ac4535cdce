"""The bounded hand-over of messages from the event loop to an inference thread."""

import threading
import time
from collections import deque
from dataclasses import replace
from operator import attrgetter

from fusionnet.inference.pacing import FIRST_TIMER_NS
from sensors.recordings.events import Input
from sensors.routes import Source
from sensors.samples import SECOND_NS

# Under overload, old frames go first: a lost frame costs nothing, but lost sound leaves a hole.
FRAME_WAIT_NS, OTHER_WAIT_NS = SECOND_NS // 2, 2 * SECOND_NS
MAX_FRAMES, MAX_OTHERS = 32, 2000
MAX_TOPIC_BYTES = 16_000_000
MAX_BYTES = 256_000_000
MAX_TOPICS = 4096
_WAKING = 50  # messages on one topic, past which they are not left to pile up


class Inbox:
    """Only a frame wakes the thread. Sound and motion keep their times, and wait for the next reading."""

    def __init__(self, most_bytes: int = MAX_BYTES) -> None:
        self._most_bytes = most_bytes
        self.overflow = 0  # messages turned away whole, past the limit on topics or bytes
        self.is_behind = False  # and so keeps only each camera's newest frame
        self._changed = threading.Condition(threading.Lock())
        self._queues: dict[str, deque[Input]] = {}
        self._bytes: dict[str, int] = {}
        self._total_bytes = 0
        self._woken = False
        self._until_ns = 0

    def put(self, topic: str, source: Source, payload: bytes) -> None:
        is_frame = source.kind == "camera"
        wait_ns, most = (FRAME_WAIT_NS, MAX_FRAMES) if is_frame else (OTHER_WAIT_NS, MAX_OTHERS)
        with self._changed:
            if self._total_bytes > self._most_bytes or (
                topic not in self._queues and len(self._queues) >= MAX_TOPICS
            ):
                self.overflow += 1
                return
            # Stamped under the lock, so that nothing can arrive before a time that `take` has returned.
            now_ns = time.monotonic_ns()
            queue = self._queues.setdefault(topic, deque())
            queue.append(Input(now_ns, topic, source, payload))
            self._count(topic, len(payload))
            while len(queue) > 1 and (
                len(queue) > most
                or (is_frame and self.is_behind)
                or self._bytes[topic] > MAX_TOPIC_BYTES
                or now_ns - queue[0].t_ns > wait_ns
            ):
                oldest = queue.popleft()
                queue[0] = replace(queue[0], lost=queue[0].lost + oldest.lost + 1)
                self._count(topic, -len(oldest.payload))
            # A device that has just come alive brings the next reading forward.
            if is_frame or len(queue) >= _WAKING or self._until_ns > now_ns + FIRST_TIMER_NS:
                self._wake()

    def take(self, until_ns: int) -> tuple[list[Input], int]:
        """Waits for a frame or a time. Returns all that are waiting, in order of arrival, and the time."""
        with self._changed:
            self._until_ns, wait_ns = until_ns, until_ns - time.monotonic_ns()
            if wait_ns > 0 and not self._woken and not (self._queues and wait_ns > FIRST_TIMER_NS):
                self._changed.wait(wait_ns / SECOND_NS)
            queues, now_ns = self._queues, time.monotonic_ns()
            self._queues, self._bytes, self._total_bytes, self._woken = {}, {}, 0, False
        return sorted((one for queue in queues.values() for one in queue), key=attrgetter("t_ns")), now_ns

    def wake(self) -> None:
        with self._changed:
            self._wake()

    def _wake(self) -> None:
        self._woken = True
        self._changed.notify()

    def _count(self, topic: str, size: int) -> None:
        self._bytes[topic] = self._bytes.get(topic, 0) + size
        self._total_bytes += size
