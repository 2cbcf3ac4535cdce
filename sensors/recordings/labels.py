"""Labels: spans of a recording's time, each with the name of a state."""

import heapq
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import attrgetter

from sensors.recordings.events import Event, Note
from sensors.samples import SECOND_NS

MAX_LABEL_LENGTH = 64
_SLIP_S = 0.02  # by which neighbours may overlap, as rounding or a mouse leaves them


class LabelError(ValueError):
    """The text names the label and the cause, but not the file."""


@dataclass(frozen=True, order=True)
class Span:
    start_s: float
    end_s: float
    label: str

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s

    def __str__(self) -> str:
        return f"{self.label!r} from {self.start_s:g} to {self.end_s:g} s"


def label_of(text: str) -> str:
    """In one spelling, since macOS stores the accents of a folder's name apart from their letters."""
    label = " ".join(unicodedata.normalize("NFC", text).split())
    if not 0 < len(label) <= MAX_LABEL_LENGTH or any(unicodedata.category(c) in ("Cc", "Cs") for c in label):
        raise LabelError(f"a label is 1 to {MAX_LABEL_LENGTH} printable characters, not {text!r:.80}")
    return label


def read_mark(payload: bytes) -> str:
    """A live label, where an empty one ends the last."""
    return label_of(payload.decode(errors="surrogateescape")) if payload.strip() else ""


def in_order(spans: Iterable[Span]) -> list[Span]:
    """A moment has one state, so spans may touch but not overlap."""
    ordered = sorted(set(spans))
    for index, (first, second) in enumerate(pairwise(list(ordered))):
        if min(first.end_s - _SLIP_S, second.end_s) > second.start_s or first.start_s == second.start_s:
            raise LabelError(f"{first} overlaps {second}; a moment can have only one label")
        ordered[index] = replace(first, end_s=min(first.end_s, second.start_s))
    return ordered


def gaps(spans: Sequence[Span], within: Span) -> list[Span]:
    """The parts of `within` that no span covers, under its label. The spans are in order of start."""
    found, at_s = [], within.start_s
    for span in spans:
        if span.end_s > at_s and span.start_s < within.end_s:
            found.append(Span(at_s, span.start_s, within.label))
            at_s = span.end_s
    return [gap for gap in (*found, Span(at_s, within.end_s, within.label)) if gap.length_s > 0]


def relabelled(events: Iterable[Event], spans: Sequence[Span], start_ns: int) -> Iterator[Event]:
    """The events with these labels in place of their own. A span may end late, but must begin in time."""
    marks = {start_ns + round(span.end_s * SECOND_NS): "" for span in spans}
    marks |= {start_ns + round(span.start_s * SECOND_NS): span.label for span in spans}
    notes = [Note(t_ns, "label", marks[t_ns]) for t_ns in sorted(marks)]
    others = (event for event in events if not (isinstance(event, Note) and event.subject == "label"))
    held: list[Note] = []
    end_ns = start_ns
    for event in heapq.merge(others, notes, key=attrgetter("t_ns")):
        if isinstance(event, Note) and event.subject == "label":
            held.append(event)
        else:
            yield from held
            yield event
            held, end_ns = [], event.t_ns
    if late := next((note for note in held if note.text), None):
        raise LabelError(
            f"{late.text!r} starts at {(late.t_ns - start_ns) / SECOND_NS:g} s, but the recording ends at "
            f"{(end_ns - start_ns) / SECOND_NS:.1f} s; times are seconds from its start"
        )
