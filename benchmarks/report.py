"""Wording that the benchmarks share."""

from collections import Counter

from fusionnet.states import STATES


def shares(states):
    counts = Counter(states)
    return ", ".join(f"{state} {counts[state] / counts.total():.1%}" for state in STATES)


def has(path):
    if not path.exists():
        print(f"skipped: there is no {path}; docs/training.md says where it is published")
    return path.exists()
