"""Runs a `fusionnet` command whose inference SIGUSR1 hangs, and whose clock each SIGUSR2 steps."""

import signal
import sys
import threading
import time
from itertools import cycle

from daemon.cli import main
from fusionnet.model.graph import Graph

STEPS_S = (-3600, 400 * 86_400, -2, 0)  # where the clock is after each, from the true time


def meddle():
    offsets_s, true_ns = cycle(STEPS_S), time.time_ns

    def step(*_):
        offset_ns = next(offsets_s) * 10**9
        time.time_ns, time.time = lambda: true_ns() + offset_ns, lambda: (true_ns() + offset_ns) / 1e9

    def hang(*_):
        Graph.__call__ = lambda *_: threading.Event().wait()

    signal.signal(signal.SIGUSR1, hang)
    signal.signal(signal.SIGUSR2, step)


if __name__ == "__main__":
    meddle()
    main(sys.argv[2:])
