"""Sends messages to a space's input topics: played in real time, or as they are captured."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence

import aiomqtt

from daemon.capturing import capture_all, epoch_ns
from daemon.errors import SetupError
from daemon.mqtt.link import Link, connection, explain, until_lost
from daemon.supervision.watchdog import Watchdog
from daemon.tasks import first_of
from sensors.address import Address, client_id
from sensors.capture import Capture
from sensors.feed import Message
from sensors.samples import SECOND_NS, Kind
from sensors.topics import input_topic

_MOST_BEHIND_NS = SECOND_NS // 2  # past this, the timeline slips instead of racing to catch up
_STALE_NS, _MOST_WAITING = SECOND_NS, 200  # of captured messages, which nobody wants after an outage


async def publish(
    address: Address,
    space: str,
    device: str,
    messages: Iterator[Message],
    on_sent: Callable[[], None] = lambda: None,
) -> None:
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
                message.payload(epoch_ns() + start_ns),
            )
            on_sent()
            message = await asyncio.to_thread(next, messages, None)

    try:
        async with connection(address, client_id()):
            pass
    except aiomqtt.MqttError as error:
        raise SetupError(explain(error, address)) from error
    await Link(address).keep(play)


async def publish_live(
    address: Address,
    space: str,
    device: str,
    captures: Sequence[Capture],
    frames_per_s: int,
    watchdog: Watchdog,
) -> None:
    """Never gives up on the broker, which may start later than this computer."""
    waiting: deque[tuple[int, Kind, bytes]] = deque(maxlen=_MOST_WAITING)
    news, loop = asyncio.Event(), asyncio.get_running_loop()

    def take(kind: Kind, payload: bytes) -> None:
        waiting.append((time.monotonic_ns(), kind, payload))
        loop.call_soon_threadsafe(news.set)

    async def send(client: aiomqtt.Client) -> None:
        while await news.wait():
            news.clear()
            while waiting:
                queued_ns, kind, payload = waiting.popleft()
                if time.monotonic_ns() - queued_ns < _STALE_NS:
                    await client.publish(input_topic(space, kind, device), payload)

    await first_of(
        Link(address).keep(lambda client: first_of(send(client), until_lost(client))),
        capture_all(captures, frames_per_s, space, device, take, watchdog),
    )
