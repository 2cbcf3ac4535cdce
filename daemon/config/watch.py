"""Notices that the config file has been saved."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path

_POLL_S = 0.4


async def edits(path: Path) -> AsyncIterator[None]:
    """Yields at first, and after each change. A file must have come to rest: editors empty it, then write."""
    taken: bytes | object = object()
    last = taken
    while True:
        before, last = last, await asyncio.to_thread(_contents, path)
        if last == before != taken:
            taken = last
            yield
        await asyncio.sleep(_POLL_S)


def _contents(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None
