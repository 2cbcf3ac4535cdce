"""Child processes that talk in lines of JSON and never outlive the daemon."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import Any

import psutil

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.1, 30
_SOUND_S = 60  # a child that lived this long was in no loop of crashes

restarts: Counter[str] = Counter()  # by the child's job


class ChildEndedError(Exception):
    pass


class Child:
    """The daemon's end. Its pipes are on threads: on Windows, no event loop serves both them and aiomqtt."""

    def __init__(self, module: str, *arguments: str, **environment: str) -> None:
        # -P keeps a stray daemon.py in the working folder from being imported in place of ours.
        command, pipe = (sys.executable, "-P", "-m", module, *arguments), subprocess.PIPE
        process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, process_group=0, env=os.environ | environment
        )
        assert process.stdin
        assert process.stdout
        self._process, self._input, self._output = process, process.stdin, process.stdout
        self._writing, self._reading = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    def send(self, **fields: object) -> None:
        """To a child that has ended, it is lost, and `receive` says so."""
        self._writing.submit(self._input.write, json.dumps(fields).encode() + b"\n")
        self._writing.submit(self._input.flush)

    async def receive(self) -> Any:
        return await asyncio.wrap_future(self._reading.submit(self._read))

    def end(self) -> None:
        """With any program that it started. It blocks until they are gone."""
        with suppress(OSError, psutil.Error):
            if sys.platform == "win32":
                for one in [*(own := psutil.Process(self._process.pid)).children(recursive=True), own]:
                    one.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)
        self._writing.shutdown()
        self._reading.shutdown()
        with suppress(OSError), self._process:
            self._output.read()

    def _read(self) -> Any:
        if (line := self._output.readline()).endswith(b"\n"):
            return json.loads(line)
        raise ChildEndedError(f"exit status {self._process.wait()}")


@asynccontextmanager
async def child(module: str, *arguments: str, **environment: str) -> AsyncIterator[Child]:
    process = Child(module, *arguments, **environment)
    try:
        yield process
    finally:
        await asyncio.shield(asyncio.to_thread(process.end))


class Revival:
    """Paces a child's restarts: at once after a lone death, and ever more slowly while they go on."""

    def __init__(self, job: str) -> None:
        self._job, self._pause_s, self._started_s = job, _FIRST_PAUSE_S, time.monotonic()
        restarts[job] += 0

    async def pause(self) -> None:
        if time.monotonic() > self._started_s + _SOUND_S:
            self._pause_s = _FIRST_PAUSE_S
        await asyncio.sleep(self._pause_s)
        self._pause_s, self._started_s = min(2 * self._pause_s, _LONGEST_PAUSE_S), time.monotonic()
        restarts[self._job] += 1


def give_way(niceness: int) -> None:
    """The child's end: leaves the processor to the states."""
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(niceness)


def follow_parent(on_request: Callable[[Any], None], on_orphaned: Callable[[], None] = lambda: None) -> None:
    """The child's end: passes on each request from a thread, and exits when the daemon is gone."""

    # With a thread reading standard input itself, Python aborts at exit, and imports hang on Windows.
    requests = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def listen() -> None:
        try:
            for line in requests:
                if line.endswith(b"\n"):
                    on_request(json.loads(line))
            on_orphaned()
        finally:
            os._exit(0)

    # A service manager or a console signals every process, and the daemon needs its broker to say goodbye.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=listen, daemon=True).start()


def tell_parent(**fields: object) -> None:
    with suppress(BrokenPipeError):  # the daemon is gone, and `follow_parent` is about to exit
        os.write(sys.stdout.fileno(), json.dumps(fields).encode() + b"\n")
