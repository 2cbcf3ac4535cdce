"""Figures for a timeline against its labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median

import numpy as np

from fusionnet.errors import LessonError
from fusionnet.evaluation.guesses import NO_CHOICE, Guesses
from fusionnet.evaluation.timelines import Timeline
from fusionnet.teaching.splits import Part

_LONGEST_READING_S = 1.0  # as with no input; a longer gap was not recorded


@dataclass(frozen=True)
class Scores:
    settled: Guesses
    every_reading: float  # the accuracy with no time to settle
    spans_right: float
    spans: int
    labelled_s: float
    react_s: float | None  # the median
    missed: int  # spans whose state never came
    false_changes_per_hour: float
    unfamiliar: float | None

    def figures(self) -> dict[str, float | None]:
        return self.settled.figures() | {
            name: value for name, value in vars(self).items() if name != "settled"
        }


def score(
    timelines: Mapping[int, Timeline], parts: Sequence[Part], states: list[str], settle_s: float
) -> Scores:
    """A reading is settled from `settle_s` into its span. In a shorter span, the last reading is.

    A span's settled readings share its whole length as their weight, so that short spans count too.
    """
    guesses, unfamiliar, reactions_s, spans_right = [], [], [], []
    right_s = labelled_s = 0.0
    missed = false_changes = 0
    for part in parts:
        line, span, truth = timelines[part.recording], part.span, states.index(part.span.label)
        first, settled, end = np.searchsorted(
            line.times_s, [span.start_s, span.start_s + settle_s, span.end_s]
        )
        if first == end:
            continue
        said, scored = line.states[first:end], slice(min(settled, end - 1), end)
        lasts_s = np.diff(line.times_s[first:end], append=span.end_s).clip(1e-6, _LONGEST_READING_S)
        length_s = (
            span.length_s
            - (np.diff(line.times_s[first:end], prepend=span.start_s, append=span.end_s) - _LONGEST_READING_S)
            .clip(0)
            .sum()
        )
        weights = length_s * (own_s := lasts_s[scored.start - first :]) / own_s.sum()
        guesses.append(
            (np.full(len(weights), truth), line.states[scored], line.probabilities[scored], weights)
        )
        spans_right.append(np.bincount(line.states[scored] + 1, weights).argmax() == truth + 1)
        right_s, labelled_s = (
            right_s + length_s * np.average(said == truth, weights=lasts_s),
            labelled_s + length_s,
        )
        false_changes += int(((said[1:] != said[:-1]) & (said[1:] != truth) & (said[:-1] != NO_CHOICE)).sum())
        if truth not in said:
            missed += 1
        elif said[0] != truth:
            reactions_s.append(float(line.times_s[first + (said == truth).argmax()] - span.start_s))
        if line.unfamiliar is not None:
            unfamiliar.append(line.unfamiliar[first:end])
    if not guesses:
        raise LessonError("no reading falls within the labels that are to be scored")
    return Scores(
        settled=Guesses(states, *map(np.concatenate, zip(*guesses, strict=True))),
        every_reading=float(right_s / labelled_s),
        spans_right=fmean(spans_right),
        spans=len(spans_right),
        labelled_s=float(labelled_s),
        react_s=median(reactions_s) if reactions_s else None,
        missed=missed,
        false_changes_per_hour=float(false_changes * 3600 / labelled_s),
        unfamiliar=float(np.concatenate(unfamiliar).mean()) if unfamiliar else None,
    )
