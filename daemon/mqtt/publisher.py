"""Plays messages onto a space's input topics, in real time."""

import asyncio
import time
from collections.abc import Iterator

import aiomqtt

from daemon.errors import SetupError
from daemon.mqtt.address import Address
from daemon.mqtt.link import client_id, connection, explain
from sensors.feed import Message
from sensors.samples import SECOND_NS
from sensors.topics import input_topic

_MOST_BEHIND_NS = SECOND_NS // 2  # past this, the timeline slips instead of racing to catch up


async def publish(address: Address, space: str, device: str, messages: Iterator[Message]) -> None:
    # Reading starts first, so that a bad file is reported even when the broker is away.
    message = await asyncio.to_thread(next, messages, None)
    try:
        async with connection(address, client_id()) as client:
            start_ns = time.monotonic_ns()
            epoch_ns = time.time_ns() - start_ns
            while message:
                early_ns = start_ns + message.sent_ns - time.monotonic_ns()
                if early_ns < -_MOST_BEHIND_NS:
                    start_ns -= early_ns
                await asyncio.sleep(early_ns / SECOND_NS)
                payload = message.payload(epoch_ns + start_ns)
                await client.publish(input_topic(space, message.kind, device), payload)
                message = await asyncio.to_thread(next, messages, None)
    except aiomqtt.MqttError as error:
        raise SetupError(explain(error, address)) from error
