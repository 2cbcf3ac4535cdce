"""The log of a command that runs for months: a line for each event, with a bound on how many."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import lru_cache
from typing import TextIO

# How many lines may come at once, and the seconds in which one more is earned.
_SAME_TEXT, _SAME_STATEMENT = (5, 600), (40, 60)
_LONGEST = 1000  # characters
_PRIORITIES = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4}


@dataclass
class _Allowance:
    left: float
    at_s: float
    refused: int = 0


class _Ration:
    def __init__(self, burst: int, every_s: float, clock: Callable[[], float]) -> None:
        self._burst, self._every_s, self._clock = burst, every_s, clock
        self._of = lru_cache(1024)(lambda _key: _Allowance(burst, clock()))

    def take(self, key: Hashable) -> int | None:
        """None if there is none left, and otherwise how many were refused since the last."""
        own, now_s = self._of(key), self._clock()
        own.left, own.at_s = min(own.left + (now_s - own.at_s) / self._every_s, self._burst), now_s
        if own.left < 1:
            own.refused += 1
            return None
        refused, own.refused, own.left = own.refused, 0, own.left - 1
        return refused


class Throttle(logging.Filter):
    """A device that repeats itself runs out of lines before it can use up those of the others."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._texts, self._statements = _Ration(*_SAME_TEXT, clock), _Ration(*_SAME_STATEMENT, clock)
        self._lock = threading.Lock()

    def filter(self, record: logging.LogRecord) -> bool:
        with self._lock:
            same = self._texts.take(record.getMessage()[:_LONGEST])
            alike = None if same is None else self._statements.take((record.pathname, record.lineno))
        record.left_out = (same or 0) + (alike or 0)
        return alike is not None


class Lines(logging.Formatter):
    """What a device sent can neither start a line nor steer a terminal. The journal adds the time."""

    def __init__(self, has_priority: bool) -> None:
        super().__init__()
        self._has_priority = has_priority

    def format(self, record: logging.LogRecord) -> str:
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in record.getMessage()[:_LONGEST])
        if left_out := getattr(record, "left_out", 0):
            text += f" ({left_out} like it were left out)"
        lines = [text, *(self.formatException(record.exc_info).splitlines() if record.exc_info else ())]
        prefix = f"<{_PRIORITIES.get(record.levelno, 3)}>" * self._has_priority
        return "\n".join(prefix + line for line in lines)


def is_journal(stream: TextIO) -> bool:
    """The variable alone is no proof, since a terminal that systemd started inherits it."""
    if not (journal := os.environ.get("JOURNAL_STREAM")):
        return False
    try:
        own = os.fstat(stream.fileno())
    except OSError:
        return False
    return journal == f"{own.st_dev}:{own.st_ino}"


def log_as_a_service() -> None:
    for handler in logging.getLogger().handlers[:1]:
        handler.filters = [Throttle()]
        handler.setFormatter(Lines(is_journal(sys.stderr)))
