"""Figures for a timeline against its labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median

import numpy as np

from fusionnet.errors import LessonError
from fusionnet.evaluation.timelines import NO_STATE, Timeline
from fusionnet.teaching.splits import Part, seconds_of


@dataclass(frozen=True)
class Guesses:
    """Of anything that has one right class."""

    classes: list[str]
    truth: np.ndarray
    chosen: np.ndarray  # may be NO_STATE
    probabilities: np.ndarray

    @property
    def confusion(self) -> np.ndarray:
        """Rows are the labels, and columns the choices, with a last one for no choice."""
        counts = np.zeros((len(self.classes), len(self.classes) + 1), int)
        np.add.at(counts, (self.truth, self.chosen), 1)
        return counts

    def per_class(self) -> dict[str, dict[str, float | None]]:
        """For each class that occurs, against all the others."""
        from sklearn.metrics import roc_auc_score

        counts, figures = self.confusion, {}
        for index in np.unique(self.truth):
            hits, own, said = counts[index, index], counts[index].sum(), counts[:, index].sum()
            others = counts.sum() - own
            figures[self.classes[index]] = {
                "precision": float(hits / max(said, 1)),
                "sensitivity": float(hits / own),
                "specificity": float(1 - (said - hits) / others) if others else None,
                "f1": float(2 * hits / (own + said)),
                "auc": float(roc_auc_score(self.truth == index, self.probabilities[:, index]))
                if others
                else None,
            }
        return figures

    def figures(self) -> dict[str, float | None]:
        """Those of `per_class` are its means. None stands for one that these labels leave undefined."""
        from sklearn.metrics import cohen_kappa_score, matthews_corrcoef

        rows, has_two = list(self.per_class().values()), len(np.unique(self.truth)) > 1
        errors = self.probabilities - np.eye(len(self.classes))[self.truth]
        means = {name: [row[name] for row in rows if row[name] is not None] for name in rows[0]}
        return {
            "accuracy": self.accuracy,
            **{name: fmean(own) if own else None for name, own in means.items()},  # type: ignore[arg-type]
            "mcc": float(matthews_corrcoef(self.truth, self.chosen)) if has_two else None,
            "kappa": float(cohen_kappa_score(self.truth, self.chosen)) if has_two else None,
            "mae": float(np.abs(errors).mean()),
            "mse": float((errors**2).mean()),
            "rmse": float(np.sqrt((errors**2).mean())),
        }

    @property
    def accuracy(self) -> float:
        return float((self.truth == self.chosen).mean())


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
    """A reading is settled from `settle_s` into its span. In a shorter span, the last reading is."""
    guesses, unfamiliar, reactions_s, spans_right = [], [], [], []
    right = readings = missed = false_changes = 0
    for part in parts:
        line, span, truth = timelines[part.recording], part.span, states.index(part.span.label)
        first, settled, end = np.searchsorted(
            line.times_s, [span.start_s, span.start_s + settle_s, span.end_s]
        )
        if first == end:
            continue
        said, scored = line.states[first:end], slice(min(settled, end - 1), end)
        guesses.append((np.full(end - scored.start, truth), line.states[scored], line.probabilities[scored]))
        mean = line.probabilities[scored].mean(0)
        spans_right.append(mean.argmax() == truth and (line.states[scored] != NO_STATE).any())
        right, readings = right + int((said == truth).sum()), readings + len(said)
        false_changes += int(((said[1:] != said[:-1]) & (said[1:] != truth) & (said[:-1] != NO_STATE)).sum())
        if truth not in said:
            missed += 1
        elif said[0] != truth:
            reactions_s.append(float(line.times_s[first + (said == truth).argmax()] - span.start_s))
        if line.unfamiliar is not None:
            unfamiliar.append(line.unfamiliar[first:end])
    if not guesses:
        raise LessonError("no reading falls within the labels that are to be scored")
    labelled_s = seconds_of(parts).total()
    return Scores(
        settled=Guesses(states, *map(np.concatenate, zip(*guesses, strict=True))),
        every_reading=right / readings,
        spans_right=fmean(spans_right),
        spans=len(spans_right),
        labelled_s=labelled_s,
        react_s=median(reactions_s) if reactions_s else None,
        missed=missed,
        false_changes_per_hour=false_changes * 3600 / labelled_s,
        unfamiliar=float(np.concatenate(unfamiliar).mean()) if unfamiliar else None,
    )
