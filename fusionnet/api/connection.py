"""A connection to the broker that a thread keeps up."""

import socket
import ssl
import threading
from dataclasses import replace
from typing import Any, Self

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from sensors.address import DEFAULT_PORT, LOOPBACK, Address, client_id

LOCAL_BROKER = f"mqtt://{LOOPBACK}:{DEFAULT_PORT}"
_ANSWER_S, _KEEPALIVE_S = 5, 10


class Connection:
    """A broker that is away at the start raises ConnectionError. One that goes away later is waited for."""

    def __init__(self, broker: str, tls: ssl.SSLContext | None) -> None:
        self._address = replace(Address.parse(broker), trust=tls)
        if tls and not self._address.is_tls:
            raise ValueError("tls needs an address that starts with mqtts://")
        self._client = Client(CallbackAPIVersion.VERSION2, client_id())
        self._client.username_pw_set(self._address.username, self._address.password)
        self._client.reconnect_delay_set(1, 1)
        if context := self._address.tls:
            self._client.tls_set_context(context)

    def close(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self, *topics: str) -> None:
        answers: list[ReasonCode] = []
        answered = threading.Event()

        def on_connect(client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
            if not reason.is_failure and topics:
                client.subscribe([(topic, 0) for topic in topics])
            answers[:] = [reason]
            answered.set()

        def on_socket(_client: Client, _data: Any, opened: Any) -> None:
            opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

        self._client.on_connect, self._client.on_socket_open = on_connect, on_socket
        try:
            self._client.connect(self._address.host, self._address.port, _KEEPALIVE_S)
        except ssl.SSLError as error:
            fix = 'for a CA of your own, give tls=ssl.create_default_context(cafile="ca.pem")'
            raise ConnectionError(f"no TLS with {self._address} ({error}); {fix}") from error
        except OSError as error:
            raise ConnectionError(
                f"cannot reach {self._address} ({error}); `fusionnet run` starts a broker"
            ) from error
        self._client.loop_start()
        if not answered.wait(_ANSWER_S) or answers[0].is_failure:
            self.close()
            why = f"{answers[0]}; write its login as mqtt://USER:PASSWORD@HOST" if answers else "no answer"
            raise ConnectionError(f"the broker at {self._address} did not let us in: {why}")
