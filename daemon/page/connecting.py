"""How things join: a browser's own sensors, phones by QR code, and the artwork."""

import math
import time
from urllib.parse import quote

from aiohttp import web

from daemon.errors import SetupError
from daemon.outputs.osc import osc_root
from daemon.page.board import Board
from daemon.page.guard import is_shared, token_of
from daemon.page.keys import Keys
from daemon.page.listeners import Listeners
from daemon.page.parts import Parts
from daemon.page.requests import FeedToken, Sample, Sharing, body, query
from sensors.routes import Source
from sensors.topics import DEFAULT_SPACE


class Connecting:
    def __init__(self, parts: Parts, board: Board, keys: Keys, listeners: Listeners) -> None:
        self.sensed_s = -math.inf  # when a browser last sent the default space a sample
        self._parts, self._board, self._keys, self._listeners = parts, board, keys, listeners

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/api/sense", self._sense),
            web.get("/api/connections", self._connections),
            web.post("/api/share", self._share),
            web.post("/api/feed-token", self._feed_token),
        ]

    async def _sense(self, request: web.Request) -> web.Response:
        """By plain requests, since Safari has refused WebSockets to a certificate that its user accepted."""
        sample = query(request, Sample)
        is_guest = is_shared(request) and not self._keys.allows(token_of(request), "operator")
        if is_guest and sample.space != DEFAULT_SPACE and sample.space not in self._board.spaces:
            raise SetupError("this link can only send to a space that exists")
        self._parts.worker.put_own(Source(sample.space, sample.kind, sample.device), await request.read())
        if own := self._board.spaces.get(sample.space):
            own.excuse(sample.device, "It was switched off, or its page is closed or out of reach.")
        if sample.space == DEFAULT_SPACE:
            self.sensed_s = time.monotonic()
        return web.Response(status=204)

    async def _connections(self, request: web.Request) -> web.Response:
        import segno

        config, listeners, space = (
            self._parts.config,
            self._listeners,
            request.query.get("space", DEFAULT_SPACE),
        )
        suffixes = {"sensor": f"&space={quote(space, safe='')}" * (space != DEFAULT_SPACE), "operator": ""}
        links = {
            role: [link + suffixes[role] for link in await listeners.links(role)]
            for role in ("sensor", "operator")
        }
        return web.json_response(
            {
                "broker": str(config.broker.address),
                "osc": config.outputs.osc,
                "osc_root": osc_root(space),
                "shared": listeners.is_shared,
                "can_stop": not (is_shared(request) or config.page.share),
                "fingerprint": listeners.fingerprint,
                "links": {
                    role: [{"url": url, "qr": segno.make_qr(url).png_data_uri(scale=5)} for url in urls]
                    for role, urls in links.items()
                },
            }
        )

    async def _share(self, request: web.Request) -> web.Response:
        if is_shared(request):
            raise SetupError("sharing is changed on the daemon's own computer")
        await self._listeners.share((await body(request, Sharing)).on)
        return web.json_response({})

    async def _feed_token(self, request: web.Request) -> web.Response:
        if (await body(request, FeedToken)).renew:
            await self._keys.forget("feed")
        return web.json_response({"token": await self._keys.token("feed")})
