"""An evaluation as a few lines of text, and as one HTML page that needs no other file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from fusionnet.evaluation import charts
from fusionnet.evaluation.evaluate import Evaluation

_SHARE, _NUMBER = "{:.1%}", "{:.3f}"
_FIGURES = {
    "accuracy": ("Accuracy", _SHARE),
    "precision": ("Precision", _SHARE),
    "sensitivity": ("Sensitivity", _SHARE),
    "specificity": ("Specificity", _SHARE),
    "f1": ("F1", _SHARE),
    "mcc": ("MCC", _NUMBER),
    "kappa": ("Kappa", _NUMBER),
    "auc": ("AUC", _NUMBER),
    "mae": ("MAE", _NUMBER),
    "mse": ("MSE", _NUMBER),
    "rmse": ("RMSE", _NUMBER),
    "every_reading": ("Accuracy with no time to settle", _SHARE),
    "spans_right": ("Spans right", _SHARE),
    "react_s": ("Time to react, median", "{:.2f} s"),
    "missed": ("Spans missed", "{}"),
    "false_changes_per_hour": ("False changes an hour", "{:.0f}"),
    "unfamiliar": ("Flagged as unfamiliar", _SHARE),
    "training_s": ("Training time", "{:.1f} s"),
    "training_mb": ("Training memory", "{:.0f} MB"),
    "inference_ms": ("Inference time a reading", "{:.2f} ms"),
    "inference_cores": ("Inference, of one core", _SHARE),
    "inference_mb": ("Inference memory", "{:.0f} MB"),
}
_COMPARED = ("accuracy", "f1", "mcc", "auc", "spans_right", "react_s", "false_changes_per_hour", "training_s")
_MOST_TIMELINES = 12
_STYLE = Path(__file__).with_suffix(".css")
_METHOD = (
    "A reading counts from {:g} s into its span, or else if it is the span's last. Spans weigh by "
    "their length. Precision, sensitivity, specificity, F1 and AUC are means over the states. "
    "MAE, MSE and RMSE are of the probabilities."
)
_BARS = "Wide grey bars are the labels that were scored, and thin blue ones are what the model said."


def _shown(figures: Mapping[str, Any], name: str) -> str:
    return "n/a" if figures.get(name) is None else _FIGURES[name][1].format(figures[name])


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
    yield from (f"  {title:34}{_shown(figures, name):>10}" for name, (title, _) in _FIGURES.items())
    if found.rivals:
        yield "Accuracy of others:"
    for name, own in figures["compared"].items():
        yield f"  {name:34}{own if isinstance(own, str) else _shown(own, 'accuracy'):>10}"


def _table(headings: Sequence[str], rows: Iterable[tuple[str, Sequence[str]]]) -> str:
    """A row with one cell spreads it over all the columns."""
    head = "".join(f"<th>{escape(text)}</th>" for text in ["", *headings]) if headings else ""
    body = []
    for title, cells in rows:
        cell = f"<td colspan={len(headings)}>" if len(cells) < len(headings) else "<td>"
        body.append(
            f"<tr><th>{escape(title)}</th>{''.join(cell + escape(text) + '</td>' for text in cells)}</tr>"
        )
    return (
        f"<div class=table><table><thead><tr>{head}</tr></thead><tbody>{''.join(body)}</tbody></table></div>"
    )


def _by_row(rows: Mapping[str, Any], names: Sequence[str]) -> str:
    return _table(
        [_FIGURES[name][0] for name in names],
        (
            (title, [own] if isinstance(own, str) else [_shown(own, name) for name in names])
            for title, own in rows.items()
        ),
    )


def _sections(found: Evaluation) -> Iterator[str]:
    figures: dict[str, Any] = found.figures()
    guesses, about, names = found.scores.settled, found.bundle.manifest.lesson, list(_FIGURES)
    yield f"<p>{escape(_basis(found))} {_METHOD.format(found.settle_s)}</p>"
    tables = (
        _table([], ((_FIGURES[n][0], [_shown(figures, n)]) for n in half))
        for half in (names[:11], names[11:])
    )
    yield f"<div class=row>{''.join(tables)}</div>"
    if found.rivals:
        yield "<h2>Compared with</h2>" + _by_row({"This model": figures} | figures["compared"], _COMPARED)
    yield "<h2>Each state</h2>" + _by_row(
        figures["states"], ("precision", "sensitivity", "specificity", "f1", "auc")
    )
    yield f"<div class=row><div><h2>Confusion matrix, in seconds</h2>{charts.confusion(guesses)}</div>"
    yield f"<div><h2>ROC</h2>{charts.roc(guesses)}</div></div>"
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


def page(found: Evaluation) -> str:
    title = escape(f"Evaluation of {found.bundle.identity.name}")
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    head += f"<title>{title}</title><style>{_STYLE.read_text()}</style>"
    return "\n".join(
        ['<!doctype html><html lang="en">', head, f"<h1>{title}</h1>", *_sections(found), "</html>\n"]
    )
