"""The bounded hand-over of messages from the event loop to the inference thread."""

import threading
import time
from collections import deque
from dataclasses import replace
from operator import attrgetter

from sensors.recordings.events import Input
from sensors.routes import Router, Source
from sensors.samples import SECOND_NS
from sensors.topics import input_topic

# Under overload, old frames go first: a lost frame costs nothing, but lost sound leaves a hole.
FRAME_WAIT_NS, OTHER_WAIT_NS = SECOND_NS // 2, 2 * SECOND_NS
MAX_FRAMES, MAX_OTHERS = 32, 2000
MAX_TOPIC_BYTES = 16_000_000
MAX_BYTES = 256_000_000
MAX_TOPICS = 4096


class Inbox:
    def __init__(self, router: Router) -> None:
        self._router = router
        self.overflow = 0  # messages turned away whole, past MAX_TOPICS or MAX_BYTES
        self._changed = threading.Condition()
        self._queues: dict[str, deque[Input]] = {}
        self._bytes: dict[str, int] = {}
        self._total_bytes = 0
        self._woken = False

    def put(self, topic: str, payload: bytes) -> None:
        if source := self._router.source(topic, payload):
            self._add(topic, source, payload)

    def put_own(self, source: Source, payload: bytes) -> None:
        """From a sensor that the daemon reads itself, in a format that no mapping may alter."""
        self._add(input_topic(source.space, source.kind, source.device), source, payload)

    def _add(self, topic: str, source: Source, payload: bytes) -> None:
        wait_ns, most = (
            (FRAME_WAIT_NS, MAX_FRAMES) if source.kind == "camera" else (OTHER_WAIT_NS, MAX_OTHERS)
        )
        with self._changed:
            if self._total_bytes > MAX_BYTES or (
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
                len(queue) > most or self._bytes[topic] > MAX_TOPIC_BYTES or now_ns - queue[0].t_ns > wait_ns
            ):
                oldest = queue.popleft()
                queue[0] = replace(queue[0], lost=queue[0].lost + oldest.lost + 1)
                self._count(topic, -len(oldest.payload))
            self._changed.notify()

    def take(self, until_ns: int) -> tuple[list[Input], int]:
        """Waits for a message or a time. Returns all that are waiting, in order of arrival, and the time."""
        with self._changed:
            if not self._queues and not self._woken:
                self._changed.wait((until_ns - time.monotonic_ns()) / SECOND_NS)
            queues, now_ns = self._queues, time.monotonic_ns()
            self._queues, self._bytes, self._total_bytes, self._woken = {}, {}, 0, False
        return sorted((one for queue in queues.values() for one in queue), key=attrgetter("t_ns")), now_ns

    def wake(self) -> None:
        with self._changed:
            self._woken = True
            self._changed.notify()

    def _count(self, topic: str, size: int) -> None:
        self._bytes[topic] = self._bytes.get(topic, 0) + size
        self._total_bytes += size
