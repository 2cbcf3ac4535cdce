"""Sends messages to a space's input topics: played in real time, or as they are captured."""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence

import aiomqtt

from daemon.errors import SetupError
from daemon.mqtt.address import Address
from daemon.mqtt.link import RETRY_S, Link, client_id, connection, explain, until_lost
from daemon.tasks import first_of
from sensors.capture import Capture, CaptureError
from sensors.feed import Message
from sensors.samples import SECOND_NS
from sensors.topics import input_topic

log = logging.getLogger(__name__)

_MOST_BEHIND_NS = SECOND_NS // 2  # past this, the timeline slips instead of racing to catch up
_LONGEST_RETRY_S = 8  # cameras lock out a client that knocks too often
_STALE_NS, _MOST_WAITING = SECOND_NS, 200  # of captured messages, which nobody wants after an outage


async def publish(address: Address, space: str, device: str, messages: Iterator[Message]) -> None:
    """A broker that is away at the start is an error. One that goes away later is waited for."""
    # Reading starts first, so that a bad file is reported even when the broker is away.
    message = await asyncio.to_thread(next, messages, None)

    async def play(client: aiomqtt.Client) -> None:
        nonlocal message
        start_ns = time.monotonic_ns() - (message.sent_ns if message else 0)
        while message:
            early_ns = start_ns + message.sent_ns - time.monotonic_ns()
            if early_ns < -_MOST_BEHIND_NS:
                start_ns -= early_ns
            await asyncio.sleep(early_ns / SECOND_NS)
            await client.publish(
                input_topic(space, message.kind, message.device or device),
                message.payload(_epoch_ns() + start_ns),
            )
            message = await asyncio.to_thread(next, messages, None)

    try:
        async with connection(address, client_id()):
            pass
    except aiomqtt.MqttError as error:
        raise SetupError(explain(error, address)) from error
    await Link(address).keep(play)


async def publish_live(
    address: Address, space: str, device: str, captures: Sequence[Capture], frames_per_s: int
) -> None:
    """Never gives up on the broker or on a source, since either may start later than this computer."""
    waiting: deque[tuple[int, Message]] = deque(maxlen=_MOST_WAITING)
    news, stop, loop = asyncio.Event(), threading.Event(), asyncio.get_running_loop()

    def read(capture: Capture) -> None:
        trouble: str | None = ""
        wait_s = RETRY_S
        while not stop.is_set():
            try:
                for message in capture.messages(frames_per_s):
                    if stop.is_set():
                        return
                    if trouble is not None:
                        log.info("reading %s for %s", capture, input_topic(space, capture.kind, device))
                    trouble, wait_s = None, RETRY_S
                    waiting.append((time.monotonic_ns(), message))
                    loop.call_soon_threadsafe(news.set)
            except CaptureError as error:
                if str(error) != trouble:
                    log.warning("%s; trying again until it answers", trouble := str(error))
                stop.wait(wait_s)
                wait_s = min(2 * wait_s, _LONGEST_RETRY_S)

    async def send(client: aiomqtt.Client) -> None:
        while await news.wait():
            news.clear()
            while waiting:
                queued_ns, message = waiting.popleft()
                if time.monotonic_ns() - queued_ns < _STALE_NS:
                    await client.publish(
                        input_topic(space, message.kind, device), message.payload(_epoch_ns())
                    )

    async def stay_connected() -> None:
        try:
            await Link(address).keep(lambda client: first_of(send(client), until_lost(client)))
        finally:
            stop.set()

    await first_of(stay_connected(), *(asyncio.to_thread(read, capture) for capture in captures))


def _epoch_ns() -> int:
    """Asked each time, since a computer with no battery clock gets its date some time after it boots."""
    return time.time_ns() - time.monotonic_ns()
