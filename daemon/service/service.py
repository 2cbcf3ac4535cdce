"""Joins the broker, the inference thread, the slow lanes, the outputs and the page."""

import asyncio
import gc
import logging
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from functools import partial
from itertools import filterfalse
from typing import Any

from daemon.config.schema import Config
from daemon.mqtt.link import Link
from daemon.mqtt.logins import broker_address
from daemon.mqtt.own_broker import OwnBroker
from daemon.page.page import Page
from daemon.page.parts import Parts
from daemon.record.expiring import keep_expiring
from daemon.record.sender import Sender
from daemon.service.choices import Choices
from daemon.service.commands import Commands
from daemon.service.intake import Intake
from daemon.service.outlet import Outlets
from daemon.service.outputs import Outputs
from daemon.service.roster import Roster
from daemon.service.surroundings import Surroundings
from daemon.service.tuning import Tuning
from daemon.service.worker import Report, Worker
from daemon.supervision.metrics import Vitals
from daemon.supervision.monitor import Monitor
from daemon.supervision.watchdog import Watchdog
from daemon.tasks import Crew, first_of
from daemon.udp import udp_input
from fusionnet.inference.reading import Reading
from sensors.topics import DEFAULT_SPACE

log = logging.getLogger(__name__)

_THREADS = 32  # a name server or a disk can hold one for long, and the usual pool has six on two cores


class Service:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._link = Link(broker_address(config, "daemon"))
        self._broker = None if config.broker.url else OwnBroker(config)
        self.watchdog, self._roster = Watchdog(), Roster(config)
        self._closing = False
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(_THREADS))

        def on_loop(*call: Any) -> None:
            if not self._closing:  # a thread may end its pass after the loop has closed
                loop.call_soon_threadsafe(*call)

        choices, self._tuning, self._crew = Choices(config), Tuning(config), Crew()
        self._outlets = Outlets(self._link, config.outputs, self._on_command)
        self.outputs = Outputs(config, self._outlets, self._tuning)
        self.worker = Worker(
            config,
            choices.bundle,
            self._tuning.settings,
            partial(on_loop, self._on_reading),
            partial(on_loop, self._on_report),
        )
        for space in self._roster.spaces:
            self.worker.announce(space)
        self._intake = Intake(config, self._link, self.worker)
        self.listening = self._intake.listening
        self._surroundings = Surroundings(
            config, self.worker, lambda space, text: self._outlets[space].scene_details(text)
        )
        self._commands = Commands(
            self.worker,
            choices,
            self._surroundings,
            Sender(self._link, self.worker, self._crew),
            self._roster,
            lambda space, reply: self._outlets[space].reply(reply),
        )
        self._monitor = Monitor(
            lambda: Vitals(self._intake.is_connected, self.worker.late_s), self.outputs.troubles
        )
        self.page = self._make_page() if config.page.enabled else None

    async def run(self, until: Callable[[], Coroutine[Any, Any, object]]) -> None:
        """Serves until `until` returns. A bug in any part ends the whole, loudly."""
        async with AsyncExitStack() as stack:
            config, worker = self._config, self.worker
            parts: list[Callable[[], Coroutine[Any, Any, None]]] = []
            for route in filterfalse(config.router.serves, config.inputs.routes):
                space = route.space or DEFAULT_SPACE
                log.warning("leaving the input %s to whichever daemon serves %s", route.topic, space)
            for one in (one for one in config.inputs.udp if config.router.serves(one.route)):
                await stack.enter_async_context(udp_input(one, worker.put, worker.refuse))
            if self._broker:
                parts.append((await stack.enter_async_context(self._broker)).run)
            if expiry := config.recordings.expiry:
                parts.append(partial(keep_expiring, config.installation.takes, expiry))
            if config.monitor.listen:
                await stack.enter_async_context(self._monitor.listening(config.monitor.listen))
            if self.page:
                stack.push_async_callback(self.page.listeners.close)
                await self.page.listeners.open()
            stack.push_async_callback(self._say_goodbye)
            gc.freeze()  # or each full collection would go through every library, and hold up a reading
            self.watchdog.notify("READY=1")  # even with the broker away, which is waited for
            await first_of(
                until(),
                self._intake.run(),
                worker.run(self.watchdog),
                self._roster.run(),
                self._surroundings.run(),
                self._commands.run(),
                self._crew.run(),
                self.outputs.datagrams.run(),
                self.outputs.visits.run(),
                self._outlets.ended.wait(),
                *(part() for part in parts),
            )

    async def take_cues(self, edited: Config) -> None:
        """Raises if they cannot be used, and then the former ones go on."""
        self.outputs.cues.take_up(edited.cues.when)
        if self._broker:
            await self._broker.take_cues(edited)

    def _make_page(self) -> Page:
        outputs = self.outputs
        return Page(
            Parts(
                self._config,
                self.worker,
                self._commands,
                self._tuning,
                self._roster,
                outputs.cues,
                outputs.visits,
                self._crew,
                outputs.troubles,
                lambda space: self._on_reading(space, outputs.sensed(space)),
            ),
            self._monitor.routes(),
        )

    def _on_command(self, space: str, name: str, payload: bytes) -> None:
        if not self._closing:
            self._commands.receive(space, name, payload)

    def _on_reading(self, space: str, reading: Reading) -> None:
        if not self._closing:
            sent = self.outputs.reading(space, reading)
            self._monitor.reading(space, sent)
            if self.page:
                self.page.reading(space, sent)

    def _on_report(self, space: str, report: Report) -> None:
        if not self._closing:
            roster, shown = self._roster, self.page.board.spaces.get(space) if self.page else None
            roster.review(space, report.devices, time.monotonic(), shown.excuses if shown else ())
            more = {"missing": roster.missing(space), **self._surroundings.health(space)}
            health = self.outputs.report(space, report, more, roster.overdue(space))
            self._monitor.report(space, health, roster.known(space))
            self._surroundings.offer(space, report.frames)
            if self.page:
                self.page.board.report(space, health, report.devices)

    async def _say_goodbye(self) -> None:
        self._closing = True
        self.watchdog.notify("STOPPING=1")
        await self.outputs.close()
        await self._roster.save()
