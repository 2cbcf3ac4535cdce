"""Keeps this computer's cameras and microphones read, each on a thread."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Sequence

from daemon.supervision.watchdog import Watchdog
from daemon.tasks import first_of
from sensors.capture import Capture, CaptureError
from sensors.samples import Kind
from sensors.topics import input_topic

log = logging.getLogger(__name__)

_RETRY_S = (1, 8)  # the first and the longest; cameras lock out a client that knocks too often


async def capture_all(
    captures: Sequence[Capture],
    frames_per_s: int,
    space: str,
    device: str,
    on_payload: Callable[[Kind, bytes], None],
    watchdog: Watchdog,
) -> None:
    """Never gives up on a source, which may start later than this computer. Calls back on its threads."""
    stop = threading.Event()

    def read(capture: Capture, on_progress: Callable[[], None]) -> None:
        trouble: str | None = ""
        wait_s = _RETRY_S[0]
        while not stop.is_set():
            try:
                for message in capture.messages(frames_per_s):
                    if stop.is_set():
                        return
                    if trouble is not None:
                        log.info("reading %s for %s", capture, input_topic(space, capture.kind, device))
                    trouble, wait_s = None, _RETRY_S[0]
                    on_payload(capture.kind, message.payload(epoch_ns()))
                    on_progress()
            except CaptureError as error:
                on_progress()  # a restart would not bring the source back
                if str(error) != trouble:
                    log.warning("%s; trying again until it answers", trouble := str(error))
                stop.wait(wait_s)
                wait_s = min(2 * wait_s, _RETRY_S[1])

    try:
        await first_of(*(asyncio.to_thread(read, capture, watchdog.part()) for capture in captures))
    finally:
        stop.set()


def epoch_ns() -> int:
    """Asked each time, since a computer with no battery clock gets its date some time after it boots."""
    return time.time_ns() - time.monotonic_ns()
