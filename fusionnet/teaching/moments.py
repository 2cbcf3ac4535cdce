"""Tells when two recordings hold the same moments: a copy, a part that was cut out, or a second import."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from sensors.recordings.labels import Span
from sensors.recordings.recording import Recording

# For each origin, stretches of its own time, in seconds. An origin is a live session or an imported file.
Moments = Mapping[str, Sequence[tuple[float, float]]]


def moments_of(parts: Iterable[tuple[Recording, Span]]) -> dict[str, list[tuple[float, float]]]:
    found = defaultdict(list)
    for recording, span in parts:
        for take in recording.survey.takes_in(span):
            start_s, end_s = max(span.start_s, take.start_s), min(span.end_s, take.end_s)
            for origin in take.origins:
                found[origin].append((start_s - take.zero_s, end_s - take.zero_s))
    return dict(found)


def spans_in(recording: Recording, moments: Moments) -> Iterator[Span]:
    """Where it holds any of them. They may overlap, and are in no order."""
    for take in recording.survey.takes:
        for start_s, end_s in (own for origin in take.origins for own in moments.get(origin, ())):
            span = Span(max(start_s + take.zero_s, take.start_s), min(end_s + take.zero_s, take.end_s), "")
            if span.length_s > 0.01:
                yield span
