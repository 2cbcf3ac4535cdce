"""Connections to one broker, kept up for as long as they are wanted."""

import asyncio
import contextlib
import logging
import socket
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Self

import aiomqtt
from aiomqtt.exceptions import MqttConnectError

from daemon.errors import SetupError
from sensors.address import Address, client_id

log = logging.getLogger(__name__)

RETRY_S = 0.5
_QUIET_S = 60  # between two reports of a lost connection
_KEEPALIVE_S = 10  # a broker sends the will after one and a half of these
_REFUSED_LOGIN = (4, 5, 134, 135)  # as MQTT 3.1.1 and 5 number them

OnMessage = Callable[[aiomqtt.Message], None]


def explain(error: aiomqtt.MqttError, address: Address) -> str:
    if isinstance(error, MqttConnectError) and error.rc in _REFUSED_LOGIN:
        return f"the broker at {address} refused the login; check broker.username and broker.password"
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        why = str(error).partition("failed: ")[2].partition(" (_ssl")[0].rstrip(".")
        fix = "name its CA as broker.ca_file, use a host name that it lists, and check this computer's date"
        return f"the certificate of {address} is not trusted ({why}); {fix}"
    if address.is_tls and not isinstance(error.__context__, ConnectionRefusedError | socket.gaierror):
        fix = "check that it is a port for TLS, and whether it wants a broker.cert_file that it knows"
        return f"cannot reach the broker at {address} ({error}); {fix}"
    return f"cannot reach the broker at {address} ({error}); check that it is running there"


class Client(aiomqtt.Client):
    """aiomqtt's client, made safe to cancel at any moment, and with a cheaper way to send."""

    _is_posting = False

    async def post(self, topic: str, payload: str) -> None:
        """At QoS 0. It writes at once if it can, where `publish` takes four turns of the event loop."""
        paho = self._client
        if paho.want_write() or not paho.is_connected():
            return await self.publish(topic, payload)
        on_publish, paho.on_publish, self._is_posting = paho.on_publish, None, True
        try:
            paho.publish(topic, payload)
            paho.loop_write()
        finally:
            paho.on_publish, self._is_posting = on_publish, False
        if paho.want_write() and (socket := paho.socket()):
            self._on_socket_register_write(paho, None, socket)
        return None

    def _on_socket_register_write(self, *arguments: Any) -> None:
        if not self._is_posting:
            super()._on_socket_register_write(*arguments)

    async def __aenter__(self) -> Self:
        # Nobody may be waiting when the connection drops, and asyncio prints an error that nobody read.
        self._disconnected.add_done_callback(lambda lost: lost.cancelled() or lost.exception())
        # A handshake that is cancelled leaves its socket open, so it is finished and then undone.
        handshake = asyncio.create_task(super().__aenter__())
        try:
            return await asyncio.shield(handshake)
        except asyncio.CancelledError:
            with contextlib.suppress(aiomqtt.MqttError):
                await handshake
                await self.__aexit__(None, None, None)
            raise

    def _on_disconnect(self, *arguments: Any, **named: Any) -> None:
        if not self._connected.cancelled():  # by a second cancellation, while a stalled broker said nothing
            super()._on_disconnect(*arguments, **named)


def connection(
    address: Address, identifier: str, will: aiomqtt.Will | None = None, on_message: OnMessage | None = None
) -> Client:
    """Messages go straight to `on_message`. aiomqtt's own queue either has no bound or drops the newest."""

    class Direct(asyncio.Queue[aiomqtt.Message]):
        def put_nowait(self, item: aiomqtt.Message) -> None:
            if on_message:
                on_message(item)

    quiet = logging.getLogger("daemon.mqtt.client")
    quiet.setLevel(logging.CRITICAL)  # every failure is also raised, and is explained once
    return Client(
        address.host,
        address.port,
        username=address.username,
        password=address.password,
        tls_context=address.tls,
        identifier=identifier,
        will=will,
        keepalive=_KEEPALIVE_S,
        queue_type=Direct,
        logger=quiet,
        socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
    )


async def subscribe(client: aiomqtt.Client, topics: Sequence[str]) -> None:
    granted = await client.subscribe([(topic, 0) for topic in topics])  # a quality of service, or an error
    if refused := [topic for topic, answer in zip(topics, granted, strict=True) if answer != 0]:
        raise SetupError(f"the broker does not let this login subscribe to {refused[0]}; check its ACL")


async def until_lost(client: aiomqtt.Client) -> None:
    """Raises MqttError when the connection ends."""
    await anext(client.messages)


class Link:
    """An outage is logged once, however many connections and attempts it touches."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self._trouble: str | None = None
        self._quiet_until_s = 0.0

    async def keep(
        self,
        session: Callable[[Client], Awaitable[None]],
        will: aiomqtt.Will | None = None,
        on_message: OnMessage | None = None,
    ) -> None:
        """Runs `session` on a new connection each time that one is lost, until it returns."""
        # One id for all attempts: the broker then ends the old connection, will and all, before the new.
        identifier = client_id()
        while True:
            connected = False
            try:
                async with connection(self.address, identifier, will, on_message) as client:
                    connected = True
                    if self._trouble:
                        log.info("connected to the broker at %s", self.address)
                    self._trouble = None
                    return await session(client)
            except aiomqtt.MqttError as error:
                if connected and time.monotonic() >= self._quiet_until_s:
                    log.warning(
                        "lost the connection to the broker at %s; its own log may say why", self.address
                    )
                    self._quiet_until_s = time.monotonic() + _QUIET_S
                if not connected and (trouble := explain(error, self.address)) != self._trouble:
                    log.warning("%s; trying again until it answers", trouble)
                    self._trouble = trouble
            await asyncio.sleep(RETRY_S)
