"""Which labelled time is taught, and which is held out. It is never divided finer than blocks of time."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np

from fusionnet.errors import LessonError
from fusionnet.lessons.about import MAX_STATES
from fusionnet.states import STATES
from fusionnet.teaching.moments import moments_of
from sensors.recordings.labels import Span, gaps
from sensors.recordings.recording import Recording

log = logging.getLogger(__name__)

FOLDS = 3
_SHORTEST_REST_S = 0.5  # a shorter gap between two labels is a slip of the hand


@dataclass(frozen=True, order=True)
class Part:
    recording: int  # its place among those given
    span: Span


@dataclass(frozen=True)
class Split:
    taught: list[Part]
    held_out: list[Part]
    is_separate: bool = False  # whether whole recordings are held out

    @property
    def by(self) -> str:
        return "separate recordings" if self.is_separate else "blocks of time" if self.held_out else "nothing"


def seconds_of(parts: Iterable[Part]) -> Counter[str]:
    total: Counter[str] = Counter()
    for part in parts:
        total[part.span.label] += part.span.length_s  # type: ignore[assignment]
    return total


def labelled(recordings: Sequence[Recording], rest: str | None = None) -> list[Part]:
    """`rest` labels all the time that has no label, in a recording that has some."""
    parts, lacking = [], [one.path for one in recordings if not one.survey.spans]
    if len(lacking) == len(recordings):
        where = lacking[0] if len(lacking) == 1 else "each of the recordings"
        raise LessonError(f"{where} has no labels; add some with `fusionnet label add`")
    if lacking:
        log.warning("leaving out %d with no labels at all, such as %s", len(lacking), lacking[0])
    for index, recording in enumerate(recordings):
        spans, takes = recording.survey.spans, recording.survey.takes
        between = (
            [gap for take in takes for gap in gaps(spans, Span(take.start_s, take.end_s, rest))]
            if rest and spans
            else []
        )
        parts += [
            Part(index, span)
            for span in sorted(spans + [gap for gap in between if gap.length_s >= _SHORTEST_REST_S])
        ]
    _check_apart(recordings, parts)
    return parts


def moments(recordings: Sequence[Recording], parts: Iterable[Part]) -> dict[str, list[tuple[float, float]]]:
    return moments_of((recordings[part.recording], part.span) for part in parts)


def _check_apart(recordings: Sequence[Recording], parts: Sequence[Part]) -> None:
    placed = [
        (origin, *times_s, part.recording)
        for part in parts
        for origin, own in moments(recordings, [part]).items()
        for times_s in own
    ]
    for first, second in pairwise(sorted(placed)):
        if first[0] == second[0] and first[3] != second[3] and second[1] < first[2] - 0.01:
            paths = " and ".join(str(recordings[one[3]].path) for one in (first, second))
            raise LessonError(
                f"{paths} hold the same moments, so a score would be false; give only one of them"
            )


def states_of(parts: Sequence[Part]) -> list[str]:
    """Any of the usual four first, and the rest by name."""
    found = sorted(
        seconds_of(parts), key=lambda name: (STATES.index(name) if name in STATES else len(STATES), name)
    )
    if len(found) < 2:
        raise LessonError(
            f"the only label is {found[0]!r}, and a model needs two states or more to tell apart; "
            "label another, or name the unlabelled time with --rest"
        )
    if len(found) > MAX_STATES:
        raise LessonError(f"there are {len(found)} different labels, past the limit of {MAX_STATES}")
    spellings: dict[str, str] = {}
    for name in found:
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            raise LessonError(
                f"the labels {other!r} and {name!r} differ only in letter case; spell them alike"
            )
    return found


def hold_out(recordings: Sequence[Recording], parts: Sequence[Part], share: float) -> Split:
    """Whole recordings if every state can then be both taught and tested, or else the end of each state."""
    if not share:
        return Split(list(parts), [])
    by_origin = defaultdict(list)
    for part in parts:
        by_origin[recordings[part.recording].heading.origin].append(part)
    total, held = seconds_of(parts), list[Part]()
    for own in reversed(by_origin.values()):
        before, after = seconds_of(held), seconds_of(held + own)
        leaves_enough = after.total() <= 0.6 * total.total() and all(
            after[s] <= 0.8 * total[s] for s in after
        )
        if leaves_enough and (
            len(after) > len(before) or before.total() + after.total() < 2 * share * total.total()
        ):
            held += own
    if len(seconds_of(held)) == len(total):
        return Split(sorted(set(parts) - set(held)), sorted(held), is_separate=True)
    taught, held = divided(parts, [1 - share, share])
    return Split(taught, held)


def divided(parts: Sequence[Part], shares: Sequence[float]) -> list[list[Part]]:
    """Each state's time in consecutive blocks, cut between two spans wherever that is near enough."""
    blocks: list[list[Part]] = [[] for _ in shares]
    for state in seconds_of(parts):
        own = sorted(part for part in parts if part.span.label == state)
        edges_s = np.array([0, *accumulate(part.span.length_s for part in own)])
        cuts_s = edges_s[-1] * np.cumsum([0, *shares]) / sum(shares)
        nearest_s = edges_s[np.abs(edges_s - cuts_s[:, None]).argmin(1)]
        is_near = np.abs(nearest_s - cuts_s) < 0.49 * np.diff(cuts_s).min()
        if len(own) == len(shares) and np.diff(edges_s).min() > edges_s[-1] / 3 / len(own):
            nearest_s, is_near = edges_s, np.True_
        for block, (from_s, to_s) in zip(blocks, pairwise(np.where(is_near, nearest_s, cuts_s)), strict=True):
            for part, at_s in zip(own, edges_s, strict=False):
                span = part.span
                start_s, end_s = (
                    float(np.clip(span.start_s + s - at_s, span.start_s, span.end_s)) for s in (from_s, to_s)
                )
                if end_s - start_s > 1e-6:
                    block.append(Part(part.recording, replace(span, start_s=start_s, end_s=end_s)))
    return [sorted(block) for block in blocks]
