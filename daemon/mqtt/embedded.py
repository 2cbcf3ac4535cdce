"""The embedded broker: amqtt in a child process, on loopback only, since its ACLs do not hold."""

import asyncio
import errno
import logging
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from daemon.child import Child, ChildEndedError, child, follow_parent, tell_parent
from daemon.errors import SetupError
from daemon.mqtt.address import LOOPBACK


@asynccontextmanager
async def embedded_broker(port: int) -> AsyncIterator[Child]:
    """Enters once the broker is listening."""
    async with child(__name__, str(port)) as process:
        if error := (await next_word(process))["errno"]:
            other = "or give ours another with --port"
            if error == errno.EADDRINUSE:
                use = f"--broker mqtt://{LOOPBACK}:{port}"
                raise SetupError(f"port {port} is taken; if a broker has it, use that with {use}, {other}")
            raise SetupError(f"cannot listen on port {port} ({os.strerror(error)}); name a broker, {other}")
        yield process


async def next_word(process: Child) -> dict[str, int]:
    """The broker speaks once, when it starts. After that, this only returns by raising."""
    try:
        return dict(await process.receive())
    except ChildEndedError as error:
        raise SetupError(f"the embedded broker stopped ({error}); start the daemon again") from error


async def _serve(port: int) -> None:
    from amqtt.broker import Broker
    from amqtt.errors import BrokerError

    logging.disable()  # amqtt logs a traceback for every client that leaves without a goodbye
    config = {
        "listeners": {"default": {"type": "tcp", "bind": f"{LOOPBACK}:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    try:
        await Broker(config).start()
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
