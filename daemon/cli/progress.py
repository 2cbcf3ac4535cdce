"""Says on standard error how far a long pass over files has come."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import click

from sensors.recordings.events import Event
from sensors.recordings.recording import Recording

Item = TypeVar("Item")
_TERMINAL_S, _LOG_S = 0.5, 5  # between two reports; work that is over sooner says nothing


def reported(
    name: str, items: Iterable[Item], seconds_of: Callable[[Item], float], total_s: float | None = None
) -> Iterator[Item]:
    is_live = sys.stderr.isatty() and not sys.stdout.isatty()  # or results would be written into the line
    every_s, text = _TERMINAL_S if is_live else _LOG_S, ""
    due_s = time.monotonic() + every_s
    try:
        for item in items:
            if time.monotonic() >= due_s:
                due_s, at_s = time.monotonic() + every_s, seconds_of(item)
                text = f"{name}: {at_s:.0f} s" + (f" of {total_s:.0f} s" if total_s else " so far")
                click.echo("\r" * is_live + text, err=True, nl=not is_live)
            yield item
    finally:
        if is_live and text:
            click.echo(f"\r{' ' * len(text)}\r", err=True, nl=False)


class ReportedRecording(Recording):
    def events(self) -> Iterator[Event]:
        return reported(self.path.name, super().events(), lambda event: self.seconds(event.t_ns))
