"""Where a recorder gets its events: from the daemon, or from a pipeline of its own if there is none."""

import asyncio
import secrets
import time
from collections import deque
from contextlib import AsyncExitStack, suppress
from typing import Protocol

import aiomqtt

from daemon.config.schema import Config
from daemon.errors import SetupError
from daemon.mqtt.link import Link, subscribe, until_lost
from daemon.mqtt.remote import reply_to
from daemon.record.tape import Tape
from daemon.record.wire import RENEW_S, Joiner, Request, tape_topic
from daemon.service.choices import Choices
from daemon.service.tuning import Tuning
from daemon.service.worker import Worker
from daemon.tasks import first_of
from daemon.udp import udp_input
from sensors.address import Address
from sensors.recordings.events import Event
from sensors.recordings.labels import LabelError, read_mark
from sensors.topics import command_topic, output_topic, without_covered

_MOST_PIECES = 1000


class Source(Protocol):
    async def run(self) -> None: ...

    def take(self) -> list[Event]: ...

    def ask_for_start(self) -> None: ...

    def end(self) -> None:
        """Asks for a last event that says so."""


class FromDaemon:
    def __init__(self, address: Address, space: str) -> None:
        self._link, self._space = Link(address), space
        self._request = Request(id=secrets.token_hex(8))
        self._pieces: deque[bytes] = deque(maxlen=_MOST_PIECES)
        self._joiner, self._changed, self._asked_s = Joiner(), asyncio.Event(), 0.0

    async def run(self) -> None:
        topic = tape_topic(self._space, self._request.id)

        def on_message(message: aiomqtt.Message) -> None:
            if message.topic.value == topic:
                self._pieces.append(message.payload)

        async def renew(client: aiomqtt.Client) -> None:
            await subscribe(client, [topic])
            while True:
                self._changed.clear()
                await client.publish(command_topic(self._space, "record"), self._request.model_dump_json())
                await first_of(self._changed.wait(), asyncio.sleep(RENEW_S))

        await self._link.keep(
            lambda client: first_of(renew(client), until_lost(client)), on_message=on_message
        )

    def take(self) -> list[Event]:
        events = []
        while self._pieces:
            events += self._joiner.events(self._pieces.popleft())
        if self._joiner.is_broken:
            self.ask_for_start()
        return events

    def ask_for_start(self) -> None:
        if time.monotonic() > self._asked_s + RENEW_S / 2:
            self._request.starts, self._asked_s = self._request.starts + 1, time.monotonic()
            self._changed.set()

    def end(self) -> None:
        self._request.stop = True
        self._changed.set()


class FromInputs:
    """It publishes no states."""

    def __init__(self, config: Config, address: Address, space: str) -> None:
        self._inputs, self._link, self._space, self._tape = config.inputs, Link(address), space, Tape()
        self._worker = Worker(
            config, Choices(config).bundle, Tuning(config).settings, lambda *_: None, lambda *_: None
        )
        self._router = config.router
        self.take = self._tape.take

    async def run(self) -> None:
        router, labels = self._router, command_topic(self._space, "label")
        marks: asyncio.Queue[bytes] = asyncio.Queue(100)

        def put(topic: str, payload: bytes) -> None:
            if (source := router.source(topic, payload)) and source.space == self._space:
                self._worker.put(topic, payload)

        def on_message(message: aiomqtt.Message) -> None:
            if message.retain:
                return
            put(message.topic.value, message.payload)
            if message.topic.value == labels:
                with suppress(asyncio.QueueFull):
                    marks.put_nowait(message.payload)

        async def obey(client: aiomqtt.Client) -> None:
            while True:
                payload = await marks.get()
                try:
                    reply = reply_to("label", payload, self._worker.label(self._space, read_mark(payload)))
                except LabelError as error:
                    reply = reply_to("label", payload, str(error), ok=False)
                await client.publish(output_topic(self._space, "reply"), reply)

        async def listen(client: aiomqtt.Client) -> None:
            await subscribe(client, without_covered([*router.subscriptions, labels]))
            self._worker.tape(self._space, self._tape, on=True)
            await first_of(obey(client), until_lost(client))

        async with AsyncExitStack() as stack:
            for one in self._inputs.udp:
                with suppress(SetupError):  # a daemon that serves other spaces has the port
                    await stack.enter_async_context(udp_input(one, put, self._worker.refuse))
            await first_of(self._link.keep(listen, on_message=on_message), self._worker.run())

    def ask_for_start(self) -> None:
        self._tape.wants_start = True

    def end(self) -> None:
        self._worker.tape(self._space, self._tape, on=False)
