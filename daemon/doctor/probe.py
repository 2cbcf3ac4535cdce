"""Times small messages through the broker and back."""

import asyncio
import secrets
import time
from dataclasses import dataclass
from statistics import median

import aiomqtt

from daemon.mqtt.link import connection
from sensors.address import Address, client_id
from sensors.topics import DEFAULT_SPACE, output_topic

_ROUNDS = 15


@dataclass(frozen=True)
class RoundTrip:
    alone_ms: float
    following_ms: float  # of a message just behind another, which Nagle's algorithm holds back


async def round_trip(address: Address) -> RoundTrip | None:
    """None if the messages do not come back, as with a login that may not use the topic."""
    topic = output_topic(DEFAULT_SPACE, f"doctor/{secrets.token_hex(4)}")
    echoes_s: asyncio.Queue[float] = asyncio.Queue()

    def on_message(message: aiomqtt.Message) -> None:
        if message.topic.value == topic:
            echoes_s.put_nowait(time.monotonic())

    alone_s, following_s = [], []
    # The delay shows on a connection that has just sent something, and so is slow to acknowledge.
    async with (
        connection(address, client_id(), on_message=on_message) as listener,
        connection(address, client_id()) as other,
    ):
        await listener.subscribe(topic)
        for _ in range(_ROUNDS):
            sent_s = []
            for sender in (listener, other, other):
                sent_s.append(time.monotonic())
                await sender.publish(topic, b"?")
            try:
                async with asyncio.timeout(2):
                    trips_s = [await echoes_s.get() - at_s for at_s in sent_s]
            except TimeoutError:
                return None
            alone_s.append(trips_s[0])
            following_s.append(trips_s[-1])
            await asyncio.sleep(0.02)
    return RoundTrip(1000 * median(alone_s), 1000 * median(following_s))
