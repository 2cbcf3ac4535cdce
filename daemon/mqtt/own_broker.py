"""Keeps the daemon's own broker running."""

import asyncio
import getpass
import logging
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import Self

from daemon.child import Child, ChildEndedError, Revival
from daemon.config.schema import Config
from daemon.errors import SetupError
from daemon.mqtt.embedded import embedded_broker
from daemon.mqtt.logins import broker_folder, own_addresses
from daemon.mqtt.mosquitto import check_ports, lan_broker
from daemon.mqtt.mosquitto_files import is_written, write_files, write_rights
from daemon.tasks import first_of

log = logging.getLogger(__name__)

_ADDRESS_CHECK_S = 10


class OwnBroker:
    """One that does not start at first is an error. One that dies later is started again by `run`."""

    def __init__(self, config: Config) -> None:
        self._config, self._running = config, AsyncExitStack()
        self._process: Child | None = None
        self._listed: list[str] = []  # the addresses in its certificate

    async def __aenter__(self) -> Self:
        if self._config.broker.lan:
            await asyncio.to_thread(self._prepare)
        try:
            await self._start()
        except ChildEndedError as error:
            raise SetupError(f"the broker did not start ({error})") from error
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._running.aclose()

    async def run(self) -> None:
        await first_of(self._revive(), *([self._follow_addresses()] if self._config.broker.lan else []))

    async def take_cues(self, edited: Config) -> None:
        """The artwork's login may read their topics."""
        self._config = self._config.model_copy(update={"cues": edited.cues})
        if self._config.broker.lan:
            await self._renew()

    def _prepare(self) -> None:
        config, folder, addresses = self._config, broker_folder(self._config), own_addresses()
        account = getpass.getuser()  # as root it would otherwise become one that cannot read these files
        check_ports(config)  # or we might write over the files of a daemon that is running
        try:
            write_files(config, folder, account, addresses)
            self._listed = addresses
        except SetupError as error:
            if not is_written(config, folder, account):
                raise
            log.warning("%s; the broker goes on with the passwords and the certificate that it had", error)

    async def _start(self) -> None:
        config = self._config
        starting: AbstractAsyncContextManager[Child] = (
            lan_broker(config) if config.broker.lan else embedded_broker(config.broker.embedded_port)
        )
        self._process = await self._running.enter_async_context(starting)

    async def _revive(self) -> None:
        revival = Revival("broker")
        while True:
            try:
                if not self._process:
                    await self._start()
                assert self._process
                while True:
                    log.warning("Mosquitto: %s", (await self._process.receive())["error"])
            except (ChildEndedError, SetupError, OSError) as error:
                log.warning("the broker stopped (%s), and is started again", error)
            self._process = None
            await self._running.aclose()
            await revival.pause()

    async def _follow_addresses(self) -> None:
        """The certificate lists them, and after a power cut the router may be slower than this computer."""
        while True:
            await asyncio.sleep(_ADDRESS_CHECK_S)
            try:
                if own_addresses() != self._listed:
                    await self._renew()
            except SetupError as error:
                log.warning("the broker's certificate lacks this computer's new address: %s", error)

    async def _renew(self) -> None:
        addresses = own_addresses()
        await asyncio.to_thread(write_rights, self._config, broker_folder(self._config), addresses)
        self._listed = addresses
        if self._process:
            self._process.send()
