"""Sets of labelled sequences, composed on every core and kept on disk."""

import logging
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

log = logging.getLogger(__name__)

SHARD = 20  # sequences in a file, and so the most that an interruption loses

Composer = Callable[[np.random.Generator], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Sequences:
    steps: np.ndarray  # (sequences, time, *step_shape)
    allowed: np.ndarray  # (sequences, time, parts, states): which states are right, as a branch lays them out

    def __len__(self) -> int:
        return len(self.steps)


def compose(make_composer: Callable[[], Composer], count: int, seed: int, folder: Path) -> Sequences:
    """Each worker process calls `make_composer` once."""
    folder.mkdir(parents=True, exist_ok=True)
    shards = [
        (folder / f"{index:04}.npz", (seed, index), min(SHARD, count - start))
        for index, start in enumerate(range(0, count, SHARD))
    ]
    missing = [shard for shard in shards if not shard[0].exists()]
    if len(missing) == 1:  # a worker would take longer to start
        _write_shard(missing[0], make_composer())
    elif missing:
        spawn = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(
            mp_context=spawn, initializer=_start_worker, initargs=(make_composer,)
        ) as pool:
            for done, _ in enumerate(pool.map(_write_shard, missing), 1):
                if done % 10 == 0 or done == len(missing):
                    log.info("%s: %d%% composed", folder.name, 100 * done // len(missing))
    return Sequences(*(_joined([path for path, _, _ in shards], key, count) for key in ("steps", "allowed")))


def _joined(paths: list[Path], key: str, count: int) -> np.ndarray:
    """Filled shard by shard, since concatenating would need the memory twice."""
    first = np.load(paths[0])[key]
    joined = np.empty((count, *first.shape[1:]), first.dtype)
    for index, path in enumerate(paths):
        joined[index * SHARD :][:SHARD] = np.load(path)[key]
    return joined


_composer: Composer


def _start_worker(make_composer: Callable[[], Composer]) -> None:
    global _composer
    cv2.setNumThreads(1)
    _composer = make_composer()


def _write_shard(shard: tuple[Path, tuple[int, int], int], composer: Composer | None = None) -> None:
    (path, seed, count), composer = shard, composer or _composer
    steps, allowed = zip(*(composer(np.random.default_rng([*seed, n])) for n in range(count)), strict=True)
    partial = path.with_suffix(".partial.npz")
    np.savez(partial, steps=np.array(steps), allowed=np.array(allowed))
    partial.replace(path)
