"""Child processes that talk in lines of JSON and never outlive the daemon."""

import asyncio
import json
import os
import signal
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any


class ChildEndedError(Exception):
    pass


class Child:
    """The daemon's end."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin
        assert process.stdout
        self._process, self._input, self._output = process, process.stdin, process.stdout

    def send(self, **fields: object) -> None:
        self._input.write(json.dumps(fields).encode() + b"\n")

    async def receive(self) -> Any:
        if line := await self._output.readline():
            return json.loads(line)
        raise ChildEndedError(f"exit status {await self._process.wait()}")


@asynccontextmanager
async def child(module: str, *arguments: str, **environment: str) -> AsyncIterator[Child]:
    # -P keeps a stray daemon.py in the working folder from being imported in place of ours.
    command = (sys.executable, "-P", "-m", module, *arguments)
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *command, stdin=pipe, stdout=pipe, process_group=0, env=os.environ | environment
    )
    try:
        yield Child(process)
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)  # with any program that it started
        await process.communicate()


def follow_parent(on_request: Callable[[Any], None], on_orphaned: Callable[[], None] = lambda: None) -> None:
    """The child's end: passes on each request from a thread, and exits when the daemon is gone."""

    def listen() -> None:
        for line in sys.stdin:
            if line.endswith("\n"):
                on_request(json.loads(line))
        on_orphaned()
        os._exit(0)

    # A service manager signals every process at once, and the daemon needs its broker to say goodbye.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=listen, daemon=True).start()


def tell_parent(**fields: object) -> None:
    with suppress(BrokenPipeError):  # the daemon is gone, and `follow_parent` is about to exit
        os.write(sys.stdout.fileno(), json.dumps(fields).encode() + b"\n")
