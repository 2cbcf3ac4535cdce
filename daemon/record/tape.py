"""A space's events on their way from the inference thread to one recorder."""

import threading

from sensors.recordings.events import Event, Input, Note, Start

BATCH_S = 0.25  # with the time to sync it, well within the second that a power cut may cost
MAX_BYTES = 128_000_000
_EVENT_BYTES = 600  # about what a reading takes


class Tape:
    """If its reader falls behind, what is waiting is dropped, and it goes on from a new `Start`."""

    def __init__(self) -> None:
        self.wants_start = True
        self._lock = threading.Lock()
        self._events: list[Event] = []
        self._bytes = 0
        self._is_whole = False
        self._label: str | None = None

    def add(self, event: Event) -> None:
        with self._lock:
            if isinstance(event, Note) and event.subject == "label":
                self._label = event.text
            if self._bytes > MAX_BYTES:
                self._events, self._bytes, self._is_whole, self.wants_start = [], 0, False, True
            if isinstance(event, Start):
                self._is_whole, self.wants_start = True, False
                self._events += (
                    [event] if self._label is None else [event, Note(event.t_ns, "label", self._label)]
                )
                self._bytes += len(event.snapshot)
            elif self._is_whole:
                self._events.append(event)
                self._bytes += _EVENT_BYTES + (len(event.payload) if isinstance(event, Input) else 0)

    def take(self) -> list[Event]:
        with self._lock:
            events, self._events, self._bytes = self._events, [], 0
        return events


def has_ended(events: list[Event]) -> bool:
    return any(isinstance(event, Note) and event.subject == "end" for event in events[-1:])
