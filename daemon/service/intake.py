"""The connection that carries the inputs. Under overload, it asks only for the spaces that can be served."""

import asyncio
import logging
import time

import aiomqtt

from daemon.config.schema import Config
from daemon.mqtt.link import Client, Link, subscribe, until_lost
from daemon.service.capacity import LATE_S, Capacity, Strain
from daemon.service.worker import Worker
from daemon.tasks import first_of
from sensors.routes import Router
from sensors.topics import ROOT

log = logging.getLogger(__name__)

_REVIEW_S = 0.25
_QUIET_S = 600  # between two warnings


class Intake:
    def __init__(self, config: Config, link: Link, worker: Worker) -> None:
        self.listening, self._changed = asyncio.Event(), asyncio.Event()
        self.is_connected = False
        self._config, self._link, self._worker = config, link, worker
        self._capacity = Capacity(worker.threads)
        self._asked_s: float | None = None  # of a question that the broker has yet to answer
        self._waited_s = self._quiet_until_s = 0.0

    async def run(self) -> None:
        while True:  # a new connection leaves the broker's backlog behind
            await self._link.keep(self._session, on_message=self._on_message)

    def _on_message(self, message: aiomqtt.Message) -> None:
        if not message.retain:  # a retained frame may be days old
            self._worker.put(message.topic.value, message.payload)

    def _topics(self) -> list[str]:
        worker, limit = self._worker, self._capacity.limit
        # Once every place is taken, listening for new names could only bring the flood back.
        is_full = self._quiet_until_s and len(worker.spaces) >= self._config.spaces.max_spaces
        spaces = worker.spaces[:limit] if limit or is_full else self._config.spaces.only
        return Router(self._config.inputs.routes, spaces).subscriptions

    async def _session(self, client: Client) -> None:
        await subscribe(client, topics := self._topics())
        if not self.listening.is_set():
            log.info("listening for %s on %s", ", ".join(topics), self._link.address)
        self.listening.set()
        self._asked_s, self._waited_s = None, 0.0
        self.is_connected = True
        try:
            await first_of(
                until_lost(client), self._sound(client), self._review(), self._follow(client, topics)
            )
        finally:
            self.is_connected = False

    async def _sound(self, client: Client) -> None:
        """The broker's answer queues behind the inputs, so it takes as long as they wait there."""
        while True:
            await asyncio.sleep(_REVIEW_S)
            if len(self._worker.spaces) > self._worker.threads:
                asked_s = self._asked_s = time.monotonic()
                await client.unsubscribe(f"{ROOT}/nothing")
                self._asked_s, self._waited_s = None, time.monotonic() - asked_s

    async def _review(self) -> None:
        """Returns when there is a backlog to leave behind."""
        worker, capacity = self._worker, self._capacity
        while True:
            before = self._clocks_s()
            await asyncio.sleep(_REVIEW_S)
            span_s, cpu_s, *busy_s = (now - then for now, then in zip(self._clocks_s(), before, strict=True))
            queued_s = max(self._waited_s, time.monotonic() - self._asked_s if self._asked_s else 0.0)
            self._waited_s = 0.0
            strain = Strain(max(queued_s, worker.late_s), cpu_s / span_s, max(busy_s) / span_s)
            has_fallen, was = capacity.review(strain, len(worker.spaces)), worker.limit
            worker.limit = capacity.limit
            if has_fallen:
                worker.put_silent_last()
                self._warn()
                if queued_s > LATE_S:
                    return
            if was != worker.limit:
                self._changed.set()

    async def _follow(self, client: Client, topics: list[str]) -> None:
        while await self._changed.wait():
            self._changed.clear()
            wanted = self._topics()
            gone, new = sorted({*topics} - {*wanted}), sorted({*wanted} - {*topics})
            # Both are written before either is answered, so that next to nothing is missed or comes twice.
            leaving = [client.unsubscribe(gone)] if gone else []
            await asyncio.gather(*leaving, *([subscribe(client, new)] if new else []))
            topics = wanted

    def _clocks_s(self) -> list[float]:
        return [time.monotonic(), time.process_time(), time.thread_time(), *self._worker.busy_s]

    def _warn(self) -> None:
        if time.monotonic() >= self._quiet_until_s:
            log.warning(
                "this computer cannot keep up with %d spaces, so the newest are refused until there is room; "
                "send fewer or smaller pictures, or give some spaces to another daemon",
                len(self._worker.spaces),
            )
            self._quiet_until_s = time.monotonic() + _QUIET_S
