"""How far two sets of labels for one recording agree."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import attrgetter

from sensors.recordings.labels import Span


@dataclass(frozen=True)
class Overlay:
    """A stretch in which neither label changes. None stands for no label."""

    start_s: float
    end_s: float
    first: str | None
    second: str | None

    @property
    def is_conflict(self) -> bool:
        return None not in (self.first, self.second) and self.first != self.second


def overlaid(first: Sequence[Span], second: Sequence[Span]) -> list[Overlay]:
    """Each is in order."""

    def label_at(spans: Sequence[Span], t_s: float) -> str | None:
        at = bisect_right(spans, t_s, key=attrgetter("start_s")) - 1
        return spans[at].label if at >= 0 and t_s < spans[at].end_s else None

    edges_s = sorted({t_s for span in (*first, *second) for t_s in (span.start_s, span.end_s)})
    overlays = []
    for labels, group in groupby(
        pairwise(edges_s), lambda ends: (label_at(first, ends[0]), label_at(second, ends[0]))
    ):
        if any(labels):
            stretches = list(group)
            overlays.append(Overlay(stretches[0][0], stretches[-1][1], *labels))
    return overlays


@dataclass(frozen=True)
class Agreement:
    """Over the time that both have labelled."""

    both_s: float
    agreed: float | None
    kappa: float | None  # Cohen's; None where chance alone would give full agreement

    @classmethod
    def of(cls, overlays: Sequence[Overlay]) -> "Agreement":
        firsts, seconds, agreed_s = Counter[str](), Counter[str](), 0.0
        for one in overlays:
            if one.first and one.second:
                length_s = one.end_s - one.start_s
                firsts[one.first] += length_s  # type: ignore[assignment]
                seconds[one.second] += length_s  # type: ignore[assignment]
                agreed_s += length_s * (one.first == one.second)
        if not (both_s := firsts.total()):
            return cls(0.0, None, None)
        agreed, chance = (
            agreed_s / both_s,
            sum(own * seconds[label] for label, own in firsts.items()) / both_s**2,
        )
        return cls(both_s, agreed, (agreed - chance) / (1 - chance) if chance < 1 - 1e-9 else None)


def merged(overlays: Sequence[Overlay], prefer: str | None = None) -> Iterator[Span]:
    """All that either has labelled. A conflict is left without a label, unless one side is preferred."""
    last = None
    for one in overlays:
        label = (prefer and getattr(one, prefer)) if one.is_conflict else one.first or one.second
        if last and (last.label, last.end_s) == (label, one.start_s):
            last = Span(last.start_s, one.end_s, last.label)
        elif label:
            yield from filter(None, [last])
            last = Span(one.start_s, one.end_s, label)
    yield from filter(None, [last])
