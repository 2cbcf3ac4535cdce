"""Plays recordings on every core, with one progress bar, and measures what the work costs."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.sharedctypes import Synchronized
from typing import TypeVar

import psutil
from rich.console import Console
from rich.progress import Progress

log = logging.getLogger(__name__)

Result = TypeVar("Result")
_MOST_WORKERS = 8  # each takes about 200 MB
_done: "Synchronized[float] | None" = None


@contextmanager
def progress(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with how much is done. Off a terminal, each quarter is a line."""
    console, shown = Console(stderr=True), -1

    def show(done: float) -> None:
        nonlocal shown
        bar.update(task, completed=done)
        if not console.is_terminal and (quarter := int(4 * done / total)) > shown:
            log.info("%s: %d%%", description, 25 * min(shown := quarter, 4))

    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(description, total=total)
        yield show


def counted(description: str, items: Collection[Result]) -> Iterator[Result]:
    with progress(description, len(items)) as show:
        for done, item in enumerate(items):
            show(done)
            yield item


def advance(amount: float) -> None:
    """For a job to call as it goes."""
    if _done is not None:
        with _done.get_lock():
            _done.value += amount


def _start_worker(done: "Synchronized[float]") -> None:
    global _done
    _done = done
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends them all
    logging.disable(logging.WARNING)  # the parent has opened each recording, and said what there was to say
    if parent := multiprocessing.parent_process():
        threading.Thread(target=lambda: (parent.join(), os._exit(1)), daemon=True).start()  # type: ignore[func-returns-value]


def run_jobs(jobs: Sequence[Callable[[], Result]], description: str, total: float) -> list[Result]:
    if not jobs:
        return []
    spawn = multiprocessing.get_context("spawn")
    done = spawn.Value("d", 0.0)
    workers = min(len(jobs), os.cpu_count() or 1, _MOST_WORKERS)
    with (
        ProcessPoolExecutor(workers, spawn, _start_worker, (done,)) as pool,
        progress(description, total) as show,
    ):
        try:
            futures = [pool.submit(job) for job in jobs]
            while (found := wait(futures, 0.2, "FIRST_EXCEPTION")).not_done:
                for future in found.done:
                    future.result()
                show(done.value)
        except BaseException:  # or the pool would first finish the jobs that it has begun
            for worker in multiprocessing.active_children():
                worker.kill()
            raise
        return [future.result() for future in futures]


@dataclass
class Cost:
    seconds: float = 0.0
    megabytes: float = 0.0  # at the peak, with any child processes


@contextmanager
def measured() -> Iterator[Cost]:
    cost, stop, began_s, own = Cost(), threading.Event(), time.monotonic(), psutil.Process()

    def sample() -> None:
        with suppress(psutil.Error):  # a worker has just ended
            in_use = sum(process.memory_info().rss for process in (own, *own.children()))
            cost.megabytes = max(cost.megabytes, round(in_use / 1e6))

    def watch() -> None:
        while not stop.wait(0.25):
            sample()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield cost
    finally:
        stop.set()
        sample()
        cost.seconds = round(time.monotonic() - began_s, 1)
