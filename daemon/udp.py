"""Datagrams from the senders that the config names."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from ipaddress import IPv4Address

from daemon.config.inputs import UdpInput
from daemon.errors import SetupError
from sensors.address import EVERY_INTERFACE, LOOPBACK
from sensors.routes import datagram_topic


@asynccontextmanager
async def udp_input(
    config: UdpInput, on_message: Callable[[str, bytes], None], on_refusal: Callable[[str], None]
) -> AsyncIterator[None]:
    """Nothing is ever sent back, so the port cannot be used to flood a forged address."""

    class Receiver(asyncio.DatagramProtocol):
        def datagram_received(self, data: bytes, address: tuple[str, int]) -> None:
            sender = IPv4Address(address[0])
            if any(sender in network for network in config.senders):
                on_message(datagram_topic(config.port, address[0]), data)
            else:
                on_refusal(f"{sender} sends to UDP port {config.port}; if it is yours, add it to senders")

    host = LOOPBACK if all(network.is_loopback for network in config.senders) else EVERY_INTERFACE
    try:
        transport, _ = await asyncio.get_running_loop().create_datagram_endpoint(
            Receiver, (host, config.port)
        )
    except OSError as error:
        raise SetupError(f"cannot listen on UDP port {config.port}: {error.strerror}") from error
    with closing(transport):
        yield
