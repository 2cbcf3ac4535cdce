"""A running daemon's readings."""

import ssl
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from paho.mqtt.client import MQTTMessage

from fusionnet.api.connection import LOCAL_BROKER, Connection
from fusionnet.inference.reading import Reading
from fusionnet.states import State
from sensors.topics import DEFAULT_SPACE, checked_name, output_topic

_MOST_WAITING = 30  # a second of them; a slower loop loses the oldest, and so never falls behind
_MOST_CHANGES = 100


class Subscription(Connection):
    """Iterate over it for every reading, or look at `latest` from a loop of your own."""

    def __init__(self, broker: str, space: str, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(broker, tls)
        self.latest: Reading | None = None  # None until the first, and while the daemon or the broker is away
        self._status = output_topic(checked_name(space), "status")
        self._readings: deque[Reading] = deque(maxlen=_MOST_WAITING)
        self._changes: deque[Reading] = deque(maxlen=_MOST_CHANGES)
        self._state: str | None = None
        self._news, self._is_closed = threading.Condition(), False
        self._client.on_message, self._client.on_disconnect = self._on_message, self._on_lost
        self._connect(output_topic(space, "reading"), self._status)

    def __iter__(self) -> Iterator[Reading]:
        return self._each(self._readings, None)

    def readings(self, timeout_s: float | None = None) -> Iterator[Reading]:
        """Until it is closed. Raises TimeoutError if none comes for `timeout_s`."""
        return self._each(self._readings, timeout_s)

    def changes(self, timeout_s: float | None = None) -> Iterator[Reading]:
        """The first reading, and each whose state differs from the one before."""
        return self._each(self._changes, timeout_s)

    def close(self) -> None:
        super().close()
        with self._news:
            self._is_closed = True
            self._news.notify_all()

    def _each(self, waiting: deque[Reading], timeout_s: float | None) -> Iterator[Reading]:
        while True:
            with self._news:
                if not self._news.wait_for(lambda: waiting or self._is_closed, timeout_s):
                    raise TimeoutError(f"nothing came for {timeout_s} s")
                if self._is_closed:
                    return
                reading = waiting.popleft()
            yield reading

    def _on_message(self, _client: Any, _data: Any, message: MQTTMessage) -> None:
        if message.topic != self._status:
            with suppress(ValueError, TypeError):  # something else on the broker wrote it
                self._keep(Reading.from_json(message.payload))
        elif message.payload == b"offline":
            if self.latest:  # as the daemon's `state` topic does
                self._keep(self.latest.held_in(State.Idle.name, 0))
            self._on_lost()

    def _on_lost(self, *_: Any) -> None:
        self.latest = None

    def _keep(self, reading: Reading) -> None:
        with self._news:
            self._readings.append(reading)
            if reading.state != self._state:
                self._changes.append(reading)
            self.latest, self._state = reading, reading.state
            self._news.notify_all()


def subscribe(
    broker: str = LOCAL_BROKER, space: str = DEFAULT_SPACE, tls: ssl.SSLContext | None = None
) -> Subscription:
    """`broker` is mqtt://HOST:PORT or mqtts://, with USER:PASSWORD@ before the host if it has logins."""
    return Subscription(broker, space, tls)
