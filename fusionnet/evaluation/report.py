"""An evaluation of states, as a few lines of text and as a page."""

from collections.abc import Iterator
from html import escape
from typing import Any

from fusionnet.evaluation import charts, page
from fusionnet.evaluation.evaluate import Evaluation

_COMPARED = ("accuracy", "f1", "mcc", "auc", "spans_right", "react_s", "false_changes_per_hour", "training_s")
_MOST_TIMELINES = 12
_METHOD = (
    "A reading counts from {:g} s into its span, or else if it is the span's last. Spans weigh by "
    "their length. Precision, sensitivity, specificity, F1 and AUC are means over the states. "
    "MAE, MSE and RMSE are of the probabilities."
)
_BARS = "Wide grey bars are the labels that were scored, and thin blue ones are what the model said."


def _basis(found: Evaluation) -> str:
    text = f"Scored on {found.scores.labelled_s:.0f} s in {found.scores.spans} labelled spans."
    if found.left_out_s > 0.5:
        text += f" {found.left_out_s:.0f} s more were left out, since the model was taught from them."
    if not found.is_separate:
        text += " Some of it is from a recording that it was taught from, so expect less on another day."
    return text


def summary(found: Evaluation) -> Iterator[str]:
    figures: dict[str, Any] = found.figures()
    yield _basis(found)
    yield from page.lines(figures)
    if found.rivals:
        yield "Accuracy of others:"
    for name, own in figures["compared"].items():
        yield f"  {name:34}{own if isinstance(own, str) else page.shown(own, 'accuracy'):>10}"


def _sections(found: Evaluation) -> Iterator[str]:
    figures: dict[str, Any] = found.figures()
    guesses, about = found.scores.settled, found.bundle.manifest.lesson
    yield f"<p>{escape(_basis(found))} {_METHOD.format(found.settle_s)}</p>"
    yield page.figure_tables(figures)
    if found.rivals:
        yield "<h2>Compared with</h2>" + page.by_row({"This model": figures} | figures["compared"], _COMPARED)
    yield from page.class_sections(guesses, "state", "seconds")
    if about and about.curve:
        unit = "Seconds taught" if about.settings.method == "quick" else "Epoch"
        yield "<h2>Learning curves</h2><p>Validation is on the last third of the taught time.</p>"
        yield charts.learning(about.curve, unit)
    lines = [(index, line) for index, line in sorted(found.replay.timelines.items()) if len(line.times_s)]
    first = f" These are the first {_MOST_TIMELINES} recordings." * (len(lines) > _MOST_TIMELINES)
    yield f"<h2>Timeline</h2><p>{_BARS}{first}</p>"
    for index, line in lines[:_MOST_TIMELINES]:
        spans = [part.span for part in found.parts if part.recording == index]
        yield f"<h3>{escape(found.recordings[index].path.name)}</h3>"
        yield charts.timeline(line, spans, guesses.classes)


def report(found: Evaluation) -> str:
    return page.document(f"Evaluation of {found.bundle.identity.name}", _sections(found))
