"""Joins the page's parts into a web application."""

from pathlib import Path

from aiohttp import web

from daemon.page.board import Board
from daemon.page.connecting import Connecting
from daemon.page.controls import Controls
from daemon.page.feed import Feed
from daemon.page.guard import HEADERS, guard
from daemon.page.keys import Keys
from daemon.page.listeners import Listeners
from daemon.page.parts import Parts
from daemon.page.requests import explain
from daemon.page.views import Views
from fusionnet.inference.reading import Reading
from sensors.payloads.envelope import MAX_BYTES

_STATIC = Path(__file__).parent / "static"


class Page:
    """The page asks for everything, so one that is slow, hidden or closed is simply sent less."""

    def __init__(self, parts: Parts, more_routes: list[web.RouteDef]) -> None:
        self.board, self._feed = Board(), Feed()
        self._keys = Keys(parts.config.installation.folder)
        self.listeners = Listeners(parts.config, self._keys, self._app)
        self.connecting = Connecting(parts, self.board, self._keys, self.listeners)
        self._routes = [
            *Views(parts, self.board).routes(),
            *Controls(parts, self.board).routes(),
            *self.connecting.routes(),
            *more_routes,
            web.get("/feed", self._feed.serve),
            web.get("/", _document),
            web.get("/sensor", _document),
            web.static("/static", _STATIC),
        ]

    def reading(self, space: str, reading: Reading) -> None:
        self.board.reading(space, reading)
        self._feed.reading(space, reading)

    def _app(self) -> web.Application:
        app = web.Application(middlewares=[guard(self._keys), explain], client_max_size=MAX_BYTES)
        app.add_routes(self._routes)
        app.on_response_prepare.append(_add_headers)
        return app


async def _document(request: web.Request) -> web.FileResponse:
    return web.FileResponse(_STATIC / f"{request.path.strip('/') or 'index'}.html")


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
