"""`/health` and `/metrics`: on the page's ports, and on one of their own if the config names it."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from ipaddress import ip_address
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client.exposition import choose_encoder

from daemon.errors import SetupError
from daemon.page.guard import is_loopback_host
from daemon.page.listeners import new_runner
from daemon.supervision.metrics import Metrics, Seen, Vitals
from fusionnet.inference.reading import Reading

_HUNG_S = 5


class Monitor:
    def __init__(self, vitals: Callable[[], Vitals], troubles: Callable[[str], list[str]]) -> None:
        self._spaces: dict[str, Seen] = {}
        self._vitals, self._troubles, self._metrics = vitals, troubles, Metrics(self._spaces, vitals)

    def reading(self, space: str, reading: Reading) -> None:
        (self._spaces.get(space) or self._spaces.setdefault(space, Seen(reading))).reading = reading
        self._metrics.reading(space, reading)

    def report(self, space: str, health: dict[str, Any], known: list[str]) -> None:
        if own := self._spaces.get(space):
            own.health, own.known = health, known

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/health", self._health), web.get("/metrics", self._scrape)]

    @asynccontextmanager
    async def listening(self, target: str) -> AsyncIterator[None]:
        host, port = target.split(":")
        app = web.Application(middlewares=[_guard])
        app.add_routes(self.routes())
        runner = await new_runner(app)
        try:
            try:
                await web.TCPSite(runner, host, int(port)).start()
            except OSError as error:
                raise SetupError(f"monitor.listen: cannot listen on {target} ({error.strerror})") from error
            yield
        finally:
            await runner.cleanup()

    async def _health(self, _: web.Request) -> web.Response:
        """Only what stops every state is a failure. A dead board needs a person, and not a restart."""
        vitals, spaces = self._vitals(), self._spaces
        failures = ["the broker cannot be reached"] * (not vitals.is_connected)
        failures += [f"inference has been stuck for {vitals.late_s:.0f} s"] * (vitals.late_s > _HUNG_S)
        missing = {name: own.health.get("missing", []) for name, own in spaces.items()}
        lesser = [f"{device} in {name} is missing" for name in spaces for device in missing[name]]
        lesser += dict.fromkeys(text for name in spaces for text in self._troubles(name))
        lesser += ["some spaces are refused under overload"] * any(
            own.health and own.health["daemon"]["space_limit"] for own in spaces.values()
        )
        answer = {
            "status": "failing" if failures else "degraded" if lesser else "ok",
            "problems": failures + lesser,
            "spaces": {
                name: {"status": own.reading.status, "missing": missing[name]} for name, own in spaces.items()
            },
        }
        return web.json_response(answer, status=503 if failures else 200)

    async def _scrape(self, request: web.Request) -> web.Response:
        encode, form = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(body=encode(self._metrics.registry), headers={"Content-Type": form})


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    """A website can point a name of its own at loopback."""
    if ip_address(request.get_extra_info("sockname", ["127.0.0.1"])[0]).is_loopback and not is_loopback_host(
        request
    ):
        raise web.HTTPForbidden(text="Ask for this at 127.0.0.1.")
    return await handler(request)
