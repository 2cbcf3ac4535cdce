"""Keeps the folder of cached features bounded, and free of pictures."""

import os
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

MAX_BYTES = 2_000_000_000
_ABANDONED_S = 600


@contextmanager
def scratch(cache: Path) -> Iterator[Path]:
    """A folder for what must not be kept. If this process is killed, the next `tidy` removes it."""
    cache.mkdir(0o700, parents=True, exist_ok=True)
    tidy(cache, ())
    with TemporaryDirectory(prefix=f"scratch-{os.getpid()}-", dir=cache) as folder:
        yield Path(folder)


def tidy(cache: Path, in_use: Collection[Path]) -> None:
    """What was used longest ago goes first."""
    for path in in_use:
        os.utime(path)
    with suppress(FileNotFoundError):  # another command is tidying too
        for folder in cache.glob("scratch-[0-9]*-*"):
            if not psutil.pid_exists(int(folder.name.split("-")[1])):
                shutil.rmtree(folder)
        for path in cache.glob(".*.partial"):
            if time.time() - path.stat().st_mtime > _ABANDONED_S:
                path.unlink()
        total = 0
        for path in sorted(cache.glob("*.steps"), key=lambda path: -path.stat().st_mtime):
            total += path.stat().st_size
            if total > MAX_BYTES and path not in in_use:
                path.with_suffix(".npz").unlink(missing_ok=True)
                path.unlink()
