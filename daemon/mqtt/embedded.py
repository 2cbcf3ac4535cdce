"""The embedded broker: amqtt in a child process, on loopback only, since its ACLs do not hold."""

import asyncio
import errno
import logging
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from daemon.child import Child, child, follow_parent, tell_parent
from daemon.errors import SetupError
from sensors.address import LOOPBACK

_STUCK_S = 5


@asynccontextmanager
async def embedded_broker(port: int) -> AsyncIterator[Child]:
    """Enters once the broker is listening."""
    async with child(__name__, str(port)) as process:
        if error := (await process.receive())["errno"]:
            other = "or give ours another with --port"
            if error == errno.EADDRINUSE:
                use = f"--broker mqtt://{LOOPBACK}:{port}"
                raise SetupError(f"port {port} is taken; if a broker has it, use that with {use}, {other}")
            raise SetupError(f"cannot listen on port {port} ({os.strerror(error)}); name a broker, {other}")
        yield process


async def _drop_if_stuck(transport: asyncio.WriteTransport) -> None:
    """amqtt queues without limit for a subscriber that has stopped reading, such as a paused patch."""
    stuck_s = 0
    while stuck_s < _STUCK_S:
        await asyncio.sleep(1)
        stuck_s = stuck_s + 1 if transport.get_write_buffer_size() else 0
    transport.abort()


async def _serve(port: int) -> None:
    from amqtt.broker import Broker
    from amqtt.errors import BrokerError

    class Guarded(Broker):  # type: ignore[misc]
        async def stream_connected(
            self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, listener_name: str
        ) -> None:
            guard = asyncio.create_task(_drop_if_stuck(writer.transport))
            try:
                await super().stream_connected(reader, writer, listener_name)
            finally:
                guard.cancel()

        async def _publish_retained_messages_for_subscription(
            self, wanted: tuple[str, int], session: Any
        ) -> None:
            """amqtt would give each new client the retained messages that any other has subscribed to."""
            if any(own.client_id == session.client_id for own, _ in self._subscriptions.get(wanted[0], ())):
                await super()._publish_retained_messages_for_subscription(wanted, session)

    logging.disable()  # amqtt logs a traceback for every client that leaves without a goodbye
    config = {
        "listeners": {"default": {"type": "tcp", "bind": f"{LOOPBACK}:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    try:
        await Guarded(config).start()
    except BrokerError as error:
        if not isinstance(error.__cause__, OSError):
            raise
        tell_parent(errno=error.__cause__.errno)
    else:
        tell_parent(errno=0)
    await asyncio.Event().wait()


if __name__ == "__main__":
    follow_parent(lambda _: None)
    asyncio.run(_serve(int(sys.argv[1])))
