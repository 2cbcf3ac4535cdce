"""Joins the broker, the inference thread, the slow lane and each space's outlet."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

import aiomqtt

from daemon.config.schema import Config
from daemon.mqtt.embedded import embedded_broker, next_word
from daemon.mqtt.link import Link, subscribe, until_lost
from daemon.mqtt.logins import broker_address
from daemon.mqtt.mosquitto import lan_broker
from daemon.record.sender import Sender
from daemon.service.choices import Choices
from daemon.service.commands import Commands
from daemon.service.outlet import Outlet
from daemon.service.surroundings import Surroundings
from daemon.service.worker import Report, Worker
from daemon.tasks import Crew, cancel, first_of
from daemon.udp import udp_input
from fusionnet.inference.reading import Reading

log = logging.getLogger(__name__)

_GOODBYE_S = 3  # how long to wait for the broker to acknowledge it


class Service:
    def __init__(self, config: Config) -> None:
        self.listening = asyncio.Event()
        self._config = config
        self._link = Link(broker_address(config))
        self._outlets: dict[str, tuple[Outlet, asyncio.Task[None]]] = {}
        self._outlet_ended = asyncio.Event()
        self._closing = False
        on_loop = asyncio.get_running_loop().call_soon_threadsafe
        self._worker = Worker(
            config,
            (choices := Choices(config)).bundle,
            lambda space, reading: on_loop(self._on_reading, space, reading),
            lambda space, report: on_loop(self._on_report, space, report),
        )
        self._crew = Crew()
        self._surroundings = Surroundings(
            config, self._worker, lambda space, text: self._outlet(space).scene_details(text)
        )
        self._commands = Commands(
            self._worker,
            choices,
            self._surroundings,
            Sender(self._link, self._worker, self._crew),
            lambda space, reply: self._outlet(space).reply(reply),
        )

    async def run(self, until: Callable[[], Coroutine[Any, Any, object]]) -> None:
        """Serves until `until` returns. A bug in any part ends the whole, loudly."""
        async with AsyncExitStack() as stack:
            config, worker, parts = self._config, self._worker, []
            for one in config.inputs.udp:
                await stack.enter_async_context(udp_input(one, worker.inbox.put, worker.refuse))
            if not config.broker.url:
                own = (
                    lan_broker(config) if config.broker.lan else embedded_broker(config.broker.embedded_port)
                )
                parts.append(next_word(await stack.enter_async_context(own)))
            stack.push_async_callback(self._say_goodbye)
            stack.callback(self._worker.stop)
            await first_of(
                until(),
                self._link.keep(self._listen, on_message=self._on_message),
                asyncio.to_thread(self._worker.run),
                self._surroundings.run(),
                self._commands.run(),
                self._crew.run(),
                self._outlet_ended.wait(),
                *parts,
            )

    async def _listen(self, client: aiomqtt.Client) -> None:
        await subscribe(client, topics := self._config.inputs.router.subscriptions)
        if not self.listening.is_set():
            log.info("listening for %s on %s", ", ".join(topics), self._link.address)
        self.listening.set()
        await until_lost(client)

    def _on_message(self, message: aiomqtt.Message) -> None:
        if not message.retain:  # a retained frame may be days old
            self._worker.inbox.put(message.topic.value, message.payload)

    def _on_command(self, space: str, name: str, payload: bytes) -> None:
        if not self._closing:
            self._commands.receive(space, name, payload)

    def _on_reading(self, space: str, reading: Reading) -> None:
        if not self._closing:
            self._outlet(space).reading(reading)

    def _on_report(self, space: str, report: Report) -> None:
        if not self._closing:
            self._outlet(space).health(report.health | self._surroundings.health(space))
            self._surroundings.offer(space, report.frames)

    def _outlet(self, space: str) -> Outlet:
        if space not in self._outlets:
            outlet = Outlet(space, partial(self._on_command, space))
            task = asyncio.create_task(outlet.run(self._link), name=f"outlet {space}")
            task.add_done_callback(lambda _: self._outlet_ended.set())
            self._outlets[space] = outlet, task
        return self._outlets[space][0]

    async def _say_goodbye(self) -> None:
        self._closing = True
        for outlet, _ in self._outlets.values():
            outlet.close()
        if speaking := [task for outlet, task in self._outlets.values() if outlet.connected]:
            await asyncio.wait(speaking, timeout=_GOODBYE_S)
        await cancel([task for _, task in self._outlets.values()])
