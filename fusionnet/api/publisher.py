"""Sends a program's samples to a running daemon."""

import ssl
import time
from collections import deque

from paho.mqtt.client import MQTTMessageInfo

from fusionnet.api.connection import LOCAL_BROKER, Connection
from fusionnet.api.samples import Sensors
from sensors.feed import Message
from sensors.payloads.envelope import MAX_BYTES
from sensors.topics import DEFAULT_SPACE, checked_name, input_topic

_MOST_UNSENT = 100  # paho would otherwise queue without limit for a broker that has stalled


class Publisher(Connection, Sensors[bool]):
    """No call waits for the network. Each returns False if its sample was dropped, as in an outage."""

    def __init__(
        self, broker: str = LOCAL_BROKER, space: str = DEFAULT_SPACE, tls: ssl.SSLContext | None = None
    ) -> None:
        super().__init__(broker, tls)
        self._space = checked_name(space)
        self._unsent: deque[MQTTMessageInfo] = deque()
        self._connect()

    def _now_ns(self) -> int:
        return time.time_ns()

    def _take(self, message: Message) -> bool:
        if len(payload := message.payload()) > MAX_BYTES:
            raise ValueError(f"that is {len(payload)} bytes, over the limit of {MAX_BYTES}")
        while self._unsent and (self._unsent[0].rc or self._unsent[0].is_published()):
            self._unsent.popleft()
        if len(self._unsent) >= _MOST_UNSENT or not self._client.is_connected():
            return False
        sent = self._client.publish(input_topic(self._space, message.kind, message.device or ""), payload)
        self._unsent.append(sent)
        return not sent.rc
