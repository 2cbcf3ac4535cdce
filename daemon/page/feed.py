"""Readings over WebSocket, for sketches. Whatever a sketch sends is ignored."""

import asyncio
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import web

from daemon.tasks import first_of
from fusionnet.inference.reading import Reading
from sensors.topics import DEFAULT_SPACE, NAME_RULE, is_name

MAX_SKETCHES = 100
_MOST_WAITING = 30  # for one that reads slowly; past that its oldest are dropped
_HEARTBEAT_S = 30  # the browser itself answers, even for a hidden tab


@dataclass(eq=False)
class _Sketch:
    space: str
    waiting: deque[str] = field(default_factory=lambda: deque(maxlen=_MOST_WAITING))
    news: asyncio.Event = field(default_factory=asyncio.Event)


class Feed:
    def __init__(self) -> None:
        self._sketches: set[_Sketch] = set()

    def reading(self, space: str, reading: Reading) -> None:
        if sketches := [sketch for sketch in self._sketches if sketch.space == space]:
            text = reading.to_json()
            for sketch in sketches:
                sketch.waiting.append(text)
                sketch.news.set()

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        if not is_name((sketch := _Sketch(request.query.get("space", DEFAULT_SPACE))).space):
            raise web.HTTPBadRequest(text=f"A space's name is {NAME_RULE}.")
        if len(self._sketches) >= MAX_SKETCHES:
            raise web.HTTPServiceUnavailable(
                text=f"The feed already has its limit of {MAX_SKETCHES} sketches."
            )
        socket = web.WebSocketResponse(heartbeat=_HEARTBEAT_S, compress=False, max_msg_size=4096, timeout=1)

        async def send() -> None:
            while await sketch.news.wait():
                sketch.news.clear()
                while sketch.waiting:
                    await socket.send_str(sketch.waiting.popleft())

        async def until_closed() -> None:
            async for _ in socket:
                pass

        self._sketches.add(sketch)
        try:
            await socket.prepare(request)
            with suppress(ConnectionError):
                await first_of(send(), until_closed())
        finally:
            self._sketches.remove(sketch)
        return socket
