"""The page's two ports: plain on loopback, and with TLS and tokens for the network."""

import asyncio
import logging
import ssl
from collections.abc import Callable
from contextlib import suppress

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError

from daemon.config.schema import Config
from daemon.errors import SetupError
from daemon.mqtt.logins import own_addresses
from daemon.page.keys import Keys, Role
from sensors.address import EVERY_INTERFACE, LOOPBACK

log = logging.getLogger(__name__)

LOCAL_PORT, SHARED_PORT = 8420, 8443
_PORTS_TRIED = 20
_CLOSING_S = 0.5
_PATHS: dict[Role, str] = {"operator": "/", "sensor": "/sensor"}

# What a stranger sends to the port is no news; a bug in a handler is.
_server_log = logging.getLogger("daemon.page.server")
_server_log.addFilter(
    lambda record: (
        not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError | ConnectionError))
    )
)


async def new_runner(app: web.Application) -> web.AppRunner:
    runner = web.AppRunner(
        app, access_log=None, logger=_server_log, shutdown_timeout=_CLOSING_S, auto_decompress=False
    )
    await runner.setup()
    return runner


class Listeners:
    def __init__(self, config: Config, keys: Keys, make_app: Callable[[], web.Application]) -> None:
        self.port = 0
        self.fingerprint: str | None = None
        self._config, self._keys, self._make_app = config, keys, make_app
        self._local: web.AppRunner | None = None
        self._shared: web.AppRunner | None = None
        self._changing = asyncio.Lock()

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}"

    @property
    def is_shared(self) -> bool:
        return self._shared is not None

    async def open(self) -> None:
        self._local = await self._listen(LOOPBACK, self._config.page.port, LOCAL_PORT, None)
        self.port = self._local.addresses[0][1]
        log.info("the page is at %s", self.url)
        try:
            if self._config.page.share or self._keys.is_shared:
                await self._open_shared()
        except SetupError as error:
            if self._config.page.share:
                raise
            log.warning("the page is not shared: %s", error)

    async def close(self) -> None:
        await asyncio.gather(*(runner.cleanup() for runner in (self._local, self._shared) if runner))

    async def share(self, on: bool) -> None:
        async with self._changing:
            if not on and self._config.page.share:
                raise SetupError("sharing is set by --share or page.share; start the daemon without it")
            await self._keys.share(on)
            try:
                if on and not self._shared:
                    await self._open_shared()
            except SetupError:
                await self._keys.share(False)
                raise
            if not on and (shared := self._shared):
                self._shared = None
                await shared.cleanup()

    async def links(self, role: Role) -> list[str]:
        """One for each network that this computer is on."""
        if not self._shared:
            return []
        port, token = self._shared.addresses[0][1], await self._keys.token(role)
        return [f"https://{host}:{port}{_PATHS[role]}?token={token}" for host in own_addresses()]

    async def _open_shared(self) -> None:
        from daemon.page.certificate import tls_context

        await self._keys.token("operator")
        context, self.fingerprint = await asyncio.to_thread(
            tls_context, self._config.installation.folder, own_addresses()
        )
        # IPv4 alone, since a computer's IPv6 address can often be reached from the whole internet.
        self._shared = await self._listen(EVERY_INTERFACE, self._config.page.share_port, SHARED_PORT, context)
        log.info("the page is shared on port %d, for those who have its links", self._shared.addresses[0][1])

    async def _listen(
        self, host: str, chosen: int | None, usual: int, context: ssl.SSLContext | None
    ) -> web.AppRunner:
        """Unless a port was chosen, a second daemon on this computer takes the next that is free."""
        runner = await new_runner(self._make_app())
        for port in [chosen] if chosen else [*range(usual, usual + _PORTS_TRIED), 0]:
            with suppress(OSError):
                await web.TCPSite(runner, host, port, ssl_context=context).start()
                return runner
        await runner.cleanup()
        setting = "page.share_port" if context else "--page-port"
        raise SetupError(f"the page cannot listen on port {chosen or usual}; choose another with {setting}")
