"""A report's charts, as SVG to put in a page."""

import io
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from itertools import cycle
from typing import ParamSpec

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve, roc_curve

from fusionnet.evaluation.guesses import Guesses
from fusionnet.evaluation.timelines import Timeline
from fusionnet.lessons.about import CurvePoint
from sensors.recordings.labels import Span

Arguments = ParamSpec("Arguments")
_STYLE = {
    "svg.fonttype": "none",  # the browser has the letters that matplotlib's font lacks
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
    "font.size": 9,
}
_BLUE, _ORANGE, _GREY = "#1f6fb2", "#d9720b", "#cfd4da"
_MOST_CURVES, _MOST_COUNTS = 10, 14
_NAME_LENGTH = 24


def _chart(draw: Callable[Arguments, Figure]) -> Callable[Arguments, str]:
    @wraps(draw)
    def svg(*arguments: Arguments.args, **named: Arguments.kwargs) -> str:
        text = io.StringIO()
        with mpl.rc_context(_STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):  # type: ignore[arg-type]
            draw(*arguments, **named).savefig(
                text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
            )
        return text.getvalue()[text.getvalue().index("<svg") :]

    return svg


def _short(names: Sequence[str]) -> list[str]:
    return [name if len(name) <= _NAME_LENGTH else f"{name[: _NAME_LENGTH - 1]}…" for name in names]


@_chart
def confusion(guesses: Guesses) -> Figure:
    counts, names = guesses.confusion, _short(guesses.classes)
    counts = counts if counts[:, -1].any() else counts[:, :-1]
    shares = counts / counts.sum(1, keepdims=True).clip(1e-9)
    side = min(3 + 0.3 * len(names), 18)
    figure = Figure((side + 0.5, side))
    axes = figure.subplots()
    axes.imshow(
        shares, "Blues", vmin=0, vmax=1, extent=(0, shares.shape[1], len(names), 0), interpolation="none"
    )
    axes.set_xticks(
        np.arange(counts.shape[1]) + 0.5, [*names, "no answer"][: counts.shape[1]], rotation=45, ha="right"
    )
    axes.set_yticks(np.arange(len(names)) + 0.5, names)
    axes.set(xlabel="The model said", ylabel="The label was", ylim=(len(names), 0))
    for row, column in np.argwhere(counts) if len(names) <= _MOST_COUNTS else ():
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(
            column + 0.5,
            row + 0.5,
            f"{round(counts[row, column], int(counts[row, column] < 100)):g}",
            ha="center",
            va="center",
            color=colour,
            size=8,
        )
    return figure


@_chart
def curves(guesses: Guesses, of_precision: bool) -> Figure:
    """ROC, or precision against recall. Of many classes, only the worst are drawn."""
    figure = Figure((4.6, 4.2))
    axes, lines = figure.subplots(), []
    worst = sorted((own["auc"], name) for name, own in guesses.per_class().items() if own["auc"] is not None)[
        :_MOST_CURVES
    ]
    for (_, name), dashes in zip(worst, cycle(("-", "--", "-.", ":")), strict=False):
        index = guesses.classes.index(name)
        trace = precision_recall_curve if of_precision else roc_curve
        first, second, _ = trace(
            guesses.truth == index,
            guesses.probabilities[:, index],
            sample_weight=guesses.weights,
            drop_intermediate=True,
        )
        lines += axes.plot(*((second, first) if of_precision else (first, second)), linestyle=dashes)
    axes.legend(
        lines,
        _short([name for _, name in worst]),
        loc="lower left" if of_precision else "lower right",
        frameon=False,
    )
    names = ("Recall", "Precision") if of_precision else ("1 minus specificity", "Sensitivity")
    axes.set(xlabel=names[0], ylabel=names[1], xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return figure


@_chart
def learning(curve: Sequence[CurvePoint], unit: str) -> Figure:
    figure = Figure((4.8, 3.4))
    axes, at = figure.subplots(), [point.at for point in curve]
    axes.plot(at, [point.training for point in curve], "o--", color=_ORANGE, label="Training")
    axes.plot(at, [point.validation for point in curve], "s-", color=_BLUE, label="Validation")
    axes.set(xlabel=unit, ylabel="Accuracy", ylim=(0, 1.03))
    axes.legend(frameon=False, loc="lower right")
    return figure


@_chart
def timeline(line: Timeline, spans: Sequence[Span], states: list[str]) -> Figure:
    """A row for each state: its labels in grey, and over them when the model said it."""
    figure = Figure((10, 1.1 + 0.25 * len(states)))
    axes = figure.subplots()
    ends_s = np.minimum(np.r_[line.times_s[1:], line.times_s[-1:]], line.times_s + 1)
    is_break = np.r_[True, (np.diff(line.states) != 0) | (line.times_s[1:] > ends_s[:-1])]
    firsts = np.flatnonzero(is_break)
    runs = np.column_stack(
        [line.times_s[firsts], ends_s[np.r_[firsts[1:], len(ends_s)] - 1] - line.times_s[firsts]]
    )
    for index, state in enumerate(states):
        own = [(span.start_s, span.length_s) for span in spans if span.label == state]
        axes.broken_barh(own, (index - 0.42, 0.84), color=_GREY)
        axes.broken_barh(runs[line.states[firsts] == index].tolist(), (index - 0.15, 0.3), color=_BLUE)
    axes.set_yticks(range(len(states)), _short(states))
    axes.set(xlabel="Seconds", ylim=(len(states) - 0.5, -0.5), xlim=(spans[0].start_s, spans[-1].end_s))
    return figure
