"""Encodes image files and labels on every core, and remembers each result by what it was made from."""

import hashlib
import logging
import os
import re
import sqlite3
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from fusionnet.errors import SceneError
from fusionnet.model.transformer import unit
from fusionnet.scenes.encoder import SceneEncoder, TextEncoder
from fusionnet.teaching.jobs import counted
from sensors.files.errors import FileError
from sensors.files.images import decode_image, read_bytes

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")
Embed = Callable[[np.ndarray], np.ndarray]
MAX_BYTES = 1_000_000_000
_PROMPTS = ("a photo of a {}.", "this is a photo of {}, a type of place.", "a photo taken in a {}.")
_WORKERS = min(os.cpu_count() or 1, 8)


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[Item, Result]]:
    """In order, and only a few ahead. An item whose file cannot be read is named and skipped."""
    waiting: deque[tuple[Item, Future[Result]]] = deque()

    def finished(kept: int) -> Iterator[tuple[Item, Result]]:
        while len(waiting) > kept:
            item, future = waiting.popleft()
            try:
                yield item, future.result()
            except FileError as error:
                log.warning("skipped: %s", error)

    with ThreadPoolExecutor(_WORKERS) as pool:
        for item in items:
            waiting.append((item, pool.submit(work, item)))
            yield from finished(2 * _WORKERS)
        yield from finished(0)


class Vectors:
    """A cache of vectors in half precision. One that cannot be used, as on a full disk, only costs time."""

    def __init__(self, folder: Path | None) -> None:
        self._path = folder and folder / "vectors.sqlite"
        self._lock = threading.Lock()
        if self._path:
            with suppress(OSError):
                self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
                if self._path.exists() and self._path.stat().st_size > MAX_BYTES:
                    self._path.unlink()
        self._ask("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")

    def get(self, encoder: str, data: bytes, work_out: Callable[[], np.ndarray]) -> np.ndarray:
        key = hashlib.sha256(encoder.encode() + b"\0" + data).digest()
        if not (rows := self._ask("SELECT vector FROM vectors WHERE key = ?", key)):
            rows = [(work_out().astype(np.float16).tobytes(),)]
            self._ask("INSERT OR IGNORE INTO vectors VALUES (?, ?)", key, *rows[0])
        return np.frombuffer(rows[0][0], np.float16).astype(np.float32)

    def _ask(self, statement: str, *values: bytes) -> list[tuple[bytes]]:
        if self._path:
            with (
                self._lock,
                suppress(sqlite3.Error),
                closing(sqlite3.connect(self._path, isolation_level=None)) as db,
            ):
                db.execute("PRAGMA synchronous = OFF")
                return db.execute(statement, values).fetchall()
        return []


class Lazy(Generic[Result]):
    """A model that is loaded once, by whichever thread first needs it. A failure is remembered too."""

    def __init__(self, load: Callable[[], Result]) -> None:
        self._load, self._lock = load, threading.Lock()
        self._loaded: Future[Result] = Future()

    def __call__(self) -> Result:
        with self._lock:
            if not self._loaded.done():
                try:
                    self._loaded.set_result(self._load())
                except SceneError as error:
                    self._loaded.set_exception(error)
        return self._loaded.result()


class Backbone:
    """Its model is loaded only if some picture is not in the cache."""

    def __init__(self, name: str, load: Callable[[], Embed], vectors: Vectors) -> None:
        self.name, self.load, self._vectors = name, Lazy(load), vectors

    def of_file(self, path: Path) -> np.ndarray:
        data = read_bytes(path)

        def work_out() -> np.ndarray:
            picture = decode_image(data, path)
            return self.load()(picture)

        return self._vectors.get(self.name, data, work_out)

    def of_files(self, paths: Sequence[Path]) -> dict[Path, np.ndarray]:
        return dict(in_parallel(self.of_file, counted(self.name, paths)))


def scene_backbone(folder: Path | None, vectors: Vectors) -> Backbone:
    return Backbone("siglip", lambda: SceneEncoder(folder).embed, vectors)


def label_vectors(labels: Sequence[str], folder: Path | None, vectors: Vectors) -> np.ndarray:
    """The text tower is loaded only for labels that are not in the cache, and is not kept."""
    encoder = Lazy(lambda: TextEncoder(folder))

    def vector(label: str) -> np.ndarray:
        texts = [prompt.format(re.sub(r"[_/-]", " ", label)) for prompt in _PROMPTS]
        return vectors.get("text", "\n".join(texts).encode(), lambda: unit(encoder().embed(texts).mean(0)))

    return np.array([found for _, found in in_parallel(vector, labels)])
