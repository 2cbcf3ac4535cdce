"""Each space's output topics and commands, on a connection of its own so that it can have its own will."""

import asyncio
import json
import logging
import secrets
import socket
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import aiomqtt

from daemon.config.outputs import OutputsConfig
from daemon.mqtt.link import Client, Link, until_lost
from daemon.outputs.home_assistant import announcements
from daemon.outputs.values import BareValues
from daemon.tasks import cancel, first_of
from fusionnet.inference.reading import Reading
from fusionnet.states import State
from sensors.topics import command_topic, matched, output_topic

log = logging.getLogger(__name__)

_RIVAL_S = 3  # of silence, after which another daemon has gone
_LABELS = ("scene", "scene-details", "place")
MAX_WAITING = 512  # about four seconds of readings and values; past that the oldest are dropped
_CUE_WAIT_S = 5  # for the broker; a later cue would be for a visitor who has gone
_GOODBYE_S = 3  # how long to wait for the broker to acknowledge it


@dataclass(frozen=True)
class _Cue:
    topic: str
    payload: str
    retain: bool
    until_s: float


class Outlet:
    def __init__(
        self, space: str, config: OutputsConfig, daemon_name: str, on_command: Callable[[str, bytes], None]
    ) -> None:
        self.connected = False
        self._started = False
        self._space, self._config, self._on_command = space, config, on_command
        # In the order of publishing: whoever trusts `status` must already have the `state` that goes with it.
        self._retained: dict[str, str | None] = {
            "state": State.Idle.name,
            "occupied": "false",
            **dict.fromkeys(_LABELS),
            "status": "no-input",
        }
        self._on_broker: dict[str, str | None] = {}
        self._waiting: deque[tuple[str, str]] = deque(maxlen=MAX_WAITING)
        self._cues: deque[_Cue] = deque(maxlen=MAX_WAITING)
        self._values = BareValues(config.values_per_s)
        self._dropped = 0
        self._name = daemon_name
        self._signature = f'"served_by": {json.dumps(daemon_name, ensure_ascii=False)}'.encode()
        self._rival: tuple[str, float] | None = None  # and when it was last heard
        self._news, self._closing, self._heard_offline = asyncio.Event(), asyncio.Event(), asyncio.Event()

    def reading(self, reading: Reading) -> None:
        self._retained.update(
            state=reading.state,
            occupied=json.dumps(reading.is_occupied),
            scene=reading.scene,
            place=reading.place,
            status=reading.status,
        )
        self._queue("reading", reading.to_json())
        for name, text in self._values.due(reading, time.monotonic()) if self.connected else ():
            self._queue(f"value/{name}", text)

    def health(self, health: dict[str, Any]) -> None:
        own = {"outputs_dropped": self._dropped, "served_by": self._name, "conflict": self.conflict}
        self._queue("health", json.dumps(health | own, ensure_ascii=False))

    @property
    def conflict(self) -> str | None:
        if not self._rival or time.monotonic() > self._rival[1] + _RIVAL_S:
            return None
        fix = "their states are mixed, so give each its own with --space or spaces.only"
        return f"the daemon {self._rival[0]} also serves the space {self._space}; {fix}"

    def cue(self, topic: str, payload: str, retain: bool) -> None:
        self._cues.append(_Cue(topic, payload, retain, time.monotonic() + _CUE_WAIT_S))
        self._news.set()

    def scene_details(self, text: str) -> None:
        self._retained["scene-details"] = text

    def reply(self, reply: str) -> None:
        self._queue("reply", reply)

    def close(self) -> None:
        """Publishes Idle, then `offline`, after which `run` returns."""
        self._closing.set()

    async def run(self, link: Link) -> None:
        will = aiomqtt.Will(output_topic(self._space, "status"), "offline", qos=1, retain=True)
        await link.keep(self._session, will, self._on_message)

    def _queue(self, name: str, payload: str) -> None:
        self._dropped += (self._started and not self.connected) or len(self._waiting) == MAX_WAITING
        if self.connected:  # nobody wants a backlog after an outage
            self._waiting.append((name, payload))
        self._news.set()

    def _on_message(self, message: aiomqtt.Message) -> None:
        topic = message.topic.value
        if topic == output_topic(self._space, "status") and message.payload == b"offline":
            self._heard_offline.set()
            if not message.retain:  # another daemon's goodbye has overwritten what this one says
                self._on_broker = {}
                self._news.set()
        elif topic == output_topic(self._space, "health"):
            if self._signature not in message.payload and not message.retain:
                self._note_rival(message.payload)
        elif (
            (own := matched(output_topic(self._space, "+"), topic))
            and own[0] in _LABELS
            and message.retain
            and message.payload
        ):
            self._on_broker.setdefault(own[0], "stale")  # an earlier run's label, to replace or clear
            self._news.set()
        elif (name := matched(command_topic(self._space, "+"), topic)) and not message.retain:
            self._on_command(name[0], message.payload)

    def _note_rival(self, health: bytes) -> None:
        with suppress(ValueError, LookupError, TypeError, RecursionError):  # it is no daemon's report
            before, self._rival = (
                self.conflict,
                (f"{json.loads(health)['served_by']!r:.80}", time.monotonic()),
            )
            if not before:
                log.warning("%s", self.conflict)

    async def _session(self, client: Client) -> None:
        self._on_broker, self.connected, self._started = {}, True, True
        try:
            await first_of(self._send(client), until_lost(client), self._closing.wait())
            self._heard_offline.clear()
            # All are written before any is awaited: a clean disconnect cancels the will, so a
            # stalled broker must find them ahead of it.
            await asyncio.gather(
                *(self._send_cue(client, cue) for cue in self._cues),
                self._retain(client, "state", State.Idle.name),
                self._retain(client, "occupied", "false"),
                self._retain(client, "status", "offline"),
            )
            # amqtt acknowledges before it delivers, and drops what is undelivered when we disconnect.
            await self._heard_offline.wait()
        finally:
            self.connected = False
            self._waiting.clear()

    async def _send(self, client: Client) -> None:
        await client.subscribe(
            [(output_topic(self._space, name), 0) for name in (*_LABELS, "status", "health", "cmd/+")]
        )
        for topic, text in announcements(self._space) if self._config.home_assistant else ():
            await client.publish(topic, text, retain=True)
        while not self._closing.is_set():
            self._news.clear()
            changed = [name for name, value in self._retained.items() if value != self._on_broker.get(name)]
            if changed:
                await self._retain(client, changed[0], self._retained[changed[0]])
            elif self._cues:
                await self._send_cue(client, self._cues.popleft())
            elif self._waiting:
                name, payload = self._waiting.popleft()
                await client.post(output_topic(self._space, name), payload)
            else:
                await self._news.wait()

    async def _send_cue(self, client: Client, cue: _Cue) -> None:
        if time.monotonic() < cue.until_s:
            await client.publish(cue.topic, cue.payload, qos=1, retain=cue.retain)
        else:
            self._dropped += 1

    async def _retain(self, client: Client, name: str, value: str | None) -> None:
        self._on_broker[name] = value
        await client.publish(output_topic(self._space, name), value, qos=1, retain=True)


class Outlets:
    """Opens each space's outlet when it is first wanted."""

    def __init__(
        self, link: Link, config: OutputsConfig, on_command: Callable[[str, str, bytes], None]
    ) -> None:
        self.ended = asyncio.Event()  # by a bug, unless they were closed
        self._link, self._config, self._on_command = link, config, on_command
        self._name = f"{socket.gethostname()}-{secrets.token_hex(3)}"
        self._open: dict[str, tuple[Outlet, asyncio.Task[None]]] = {}

    def __getitem__(self, space: str) -> Outlet:
        if space not in self._open:
            outlet = Outlet(space, self._config, self._name, partial(self._on_command, space))
            task = asyncio.create_task(outlet.run(self._link), name=f"outlet {space}")
            task.add_done_callback(lambda _: self.ended.set())
            self._open[space] = outlet, task
        return self._open[space][0]

    async def close(self) -> None:
        for outlet, _ in self._open.values():
            outlet.close()
        if speaking := [task for outlet, task in self._open.values() if outlet.connected]:
            await asyncio.wait(speaking, timeout=_GOODBYE_S)
        await cancel([task for _, task in self._open.values()])
