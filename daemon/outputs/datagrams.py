"""Sends OSC messages, and never waits for a name server or a receiver."""

import asyncio
import logging
import socket
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from pythonosc.osc_message_builder import build_msg

log = logging.getLogger(__name__)

_LOOK_UP_S = 10  # a laptop's address changes, and its name may not be known until it wakes


def as_part(name: str) -> str:
    """Any name as one part of an address, with what OSC would misread written as in a URL."""
    return quote(name, safe="")


class Datagrams:
    """A target is HOST:PORT."""

    def __init__(self) -> None:
        self.troubles: dict[str, str] = {}
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        self._addresses: dict[str, tuple[str, int] | None] = {}
        self._named = asyncio.Event()

    def aim_at(self, targets: Iterable[str]) -> None:
        """All that will be sent to from now on."""
        self._addresses = {target: self._addresses.get(target) or _numeric(target) for target in targets}
        self.troubles = {target: text for target, text in self.troubles.items() if target in self._addresses}
        self._named.set()

    def send(self, targets: Sequence[str], address: str, *arguments: float | str) -> None:
        datagram = build_msg(address, list(arguments)).dgram
        for target in targets:
            if found := self._addresses.get(target):
                try:
                    self._socket.sendto(datagram, found)
                    self.troubles.pop(target, None)
                except BlockingIOError:
                    pass  # as the network itself might have dropped it
                except OSError as error:
                    self._complain(target, f"cannot send OSC to {target}: {error.strerror}")

    async def run(self) -> None:
        while await self._named.wait():
            self._named.clear()
            if names := [target for target in self._addresses if not _numeric(target)]:
                await asyncio.gather(*map(self._look_up, names))
                again = asyncio.get_running_loop().call_later(_LOOK_UP_S, self._named.set)
                await self._named.wait()
                again.cancel()

    def close(self) -> None:
        self._socket.close()

    async def _look_up(self, target: str) -> None:
        host, port = target.split(":")
        try:
            found = await asyncio.to_thread(socket.gethostbyname, host)
        except OSError:
            if not self._addresses.get(target):
                self._complain(target, f"cannot send OSC to {target}: no computer of that name is known")
        else:
            self._addresses[target] = found, int(port)

    def _complain(self, target: str, text: str) -> None:
        if self.troubles.get(target) != text:
            log.warning("%s; trying again", text)
        self.troubles[target] = text


def _numeric(target: str) -> tuple[str, int] | None:
    host, port = target.split(":")
    try:
        socket.inet_pton(socket.AF_INET, host)
    except OSError:
        return None
    return host, int(port)
