"""What the benchmarks share."""

import os
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from fusionnet.states import STATES
from tests.support.live import FUSIONNET


def shares(states):
    counts = Counter(states)
    return ", ".join(f"{state} {counts[state] / counts.total():.1%}" for state in STATES)


def run(*arguments):
    return subprocess.run(
        [FUSIONNET, *map(str, arguments)], capture_output=True, text=True, check=True
    ).stdout


def each(commands):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda arguments: run(*arguments), commands))


def has(path):
    if not path.exists():
        print(f"skipped: there is no {path}; docs/training.md says where it is published")
    return path.exists()
