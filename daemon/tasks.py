"""Runs coroutines that share one lifetime."""

import asyncio
import signal
import sys
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")


def run_loop(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """As asyncio.run, whose loop on Windows lacks the `add_reader` that aiomqtt needs."""
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        return runner.run(coroutine)


async def first_of(*coroutines: Coroutine[Any, Any, object]) -> None:
    """Runs them until one ends, then stops the rest. Whatever one of them raised is raised here."""
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await cancel(tasks)


async def cancel(tasks: list[asyncio.Task[Any]]) -> None:
    # Python 3.11's wait_for, which aiomqtt uses, can swallow a cancellation, so ask until it is obeyed.
    while running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running, timeout=1)
    for error in [task.exception() for task in tasks if not task.cancelled()]:
        if error:
            raise error


async def on_own_thread(work: Callable[[], None]) -> None:
    """For work that lasts, which would otherwise use up the few threads that everything else shares."""
    thread = ThreadPoolExecutor(1)
    try:
        await asyncio.wrap_future(thread.submit(work))
    finally:
        thread.shutdown(wait=False)


class Crew:
    """Tasks that come and go. One that fails ends `run` with its error."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()
        self._failed = asyncio.Event()

    def start(self, coroutine: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(coroutine))
        task.add_done_callback(self._on_done)

    async def run(self) -> None:
        try:
            await self._failed.wait()
        finally:
            await cancel(list(self._tasks))

    def _on_done(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and task.exception():
            self._failed.set()
        else:
            self._tasks.remove(task)


def stop_on_signals() -> asyncio.Event:
    """An event that SIGTERM and Ctrl-C set."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        if sys.platform == "win32":
            signal.signal(number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(stop.set))
        else:
            loop.add_signal_handler(number, stop.set)
    return stop
