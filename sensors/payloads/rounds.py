"""Gathers a sample whose parts come in separate messages."""

from typing import Generic, TypeVar

Part = TypeVar("Part")
_PATIENCE = 25  # rounds for which a part that stopped coming keeps its last value


class Rounds(Generic[Part]):
    """A round ends when every part of the last round is in, or when one comes again."""

    def __init__(self) -> None:
        self._newest: dict[str, tuple[int, Part]] = {}
        self._round = 0

    def add(self, name: str, part: Part) -> list[dict[str, Part]]:
        """The rounds that this part ends."""
        ended = [self._end()] if name in self._newest and self._newest[name][0] == self._round else []
        self._newest[name] = self._round, part
        # Until one round has ended, nobody knows which parts a round has.
        if self._round and all(last != self._round - 1 for last, _ in self._newest.values()):
            ended.append(self._end())
        return ended

    def _end(self) -> dict[str, Part]:
        self._round += 1
        self._newest = {
            name: kept for name, kept in self._newest.items() if self._round - kept[0] < _PATIENCE
        }
        return {name: part for name, (_, part) in self._newest.items()}
