"""Tells systemd that the process is ready, and that its work goes on. Without systemd it does nothing."""

import asyncio
import faulthandler
import os
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress

_PING_S = 0.2  # the least between two


class Watchdog:
    """It pings once every part has made progress since the last ping, so one that hangs silences it."""

    def __init__(self) -> None:
        self._pinged_s = 0.0
        # Taken out of the environment, or Mosquitto would speak for us.
        self._socket = os.environ.pop("NOTIFY_SOCKET", "")
        self._loop = asyncio.get_running_loop()
        self._parts: set[object] = set()
        self._awaited: set[object] = set()
        if self._socket:
            faulthandler.enable()  # systemd aborts a process that hangs, which then says where

    def part(self) -> Callable[[], None]:
        """What a new part calls, from any thread, whenever it makes progress."""
        self._parts.add(part := object())

        def on_progress() -> None:
            with suppress(RuntimeError):  # a thread may outlast the loop
                self._loop.call_soon_threadsafe(self._on_progress, part)

        return on_progress if self._socket else lambda: None

    def notify(self, *states: str) -> None:
        if self._socket and sys.platform != "win32":
            name = f"\0{self._socket[1:]}" if self._socket.startswith("@") else self._socket
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
                manager.setblocking(False)
                manager.sendto("\n".join(states).encode(), name)

    def _on_progress(self, part: object) -> None:
        self._awaited.discard(part)
        if not self._awaited and time.monotonic() >= self._pinged_s + _PING_S:
            self._awaited, self._pinged_s = set(self._parts), time.monotonic()
            self.notify("WATCHDOG=1")
