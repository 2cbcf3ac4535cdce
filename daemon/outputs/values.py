"""A reading as separate numbers."""

import math
from collections.abc import Callable

from fusionnet.inference.reading import Reading
from sensors.topics import as_level

_LEVELS = ("confidence", "presence", "x", "y", "motion", "loudness", "dwell")
_REPEAT_S = 2  # they are not retained, so a new subscriber must not wait long


def numbers(reading: Reading, escaped: Callable[[str], str]) -> dict[str, float]:
    """By the end of their topic or address. One that is not known is left out."""
    levels = {name: value for name in _LEVELS if (value := getattr(reading, name)) is not None}
    return levels | {f"probability/{escaped(state)}": p for state, p in reading.probabilities.items()}


class BareValues:
    """Chooses what to publish. Each is a message of its own, so they are rounded and sent on change."""

    def __init__(self, per_s: float) -> None:
        self._per_s = per_s
        self._sent: dict[str, str] = {}
        self._due_s = self._repeat_s = -math.inf

    def due(self, reading: Reading, now_s: float) -> list[tuple[str, str]]:
        if not self._per_s or (now_s < self._due_s and self._sent["index"] == str(reading.index)):
            return []
        if now_s >= self._repeat_s:
            self._sent, self._repeat_s = {}, now_s + _REPEAT_S
        texts = {name: f"{value:.2f}" for name, value in numbers(reading, as_level).items()}
        texts |= {"dwell": str(int(reading.dwell)), "index": str(reading.index)}
        changed = [(name, text) for name, text in texts.items() if self._sent.get(name) != text]
        self._sent, self._due_s = texts, now_s + 1 / self._per_s
        return changed
