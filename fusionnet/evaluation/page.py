"""What all reports share: the names of the figures, and an HTML page that needs no other file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from fusionnet.evaluation.guesses import Guesses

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
    "mean_per_class": ("Mean accuracy a class", _SHARE),
    "top5": ("Top 5", _SHARE),
    "zero_one_loss": ("Zero-one loss", _NUMBER),
    "unsure": ("Unsure", _SHARE),
    "validated": ("Accuracy in cross-validation", _SHARE),
    "recall1": ("Recall@1", _SHARE),
    "recall5": ("Recall@5", _SHARE),
    "placed": ("Right, and not unknown", _SHARE),
    "refused": ("Unknown, of those off the map", _SHARE),
    "images": ("Images scored", "{}"),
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
_STYLE = Path(__file__).with_name("report.css")


def shown(figures: Mapping[str, Any], name: str) -> str:
    return "n/a" if figures.get(name) is None else _FIGURES[name][1].format(figures[name])


def _titled(figures: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(title, shown(figures, name)) for name, (title, _) in _FIGURES.items() if name in figures]


def lines(figures: Mapping[str, Any]) -> list[str]:
    return [f"  {title:34}{value:>10}" for title, value in _titled(figures)]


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


def by_row(rows: Mapping[str, Any], names: Sequence[str]) -> str:
    return _table(
        [_FIGURES[name][0] for name in names],
        (
            (title, [own] if isinstance(own, str) else [shown(own, name) for name in names])
            for title, own in rows.items()
        ),
    )


def figure_tables(figures: Mapping[str, Any]) -> str:
    rows = [(title, [value]) for title, value in _titled(figures)]
    half = -(-len(rows) // 2)
    return f"<div class=row>{_table([], rows[:half])}{_table([], rows[half:])}</div>"


def class_sections(guesses: Guesses, noun: str, unit: str) -> Iterator[str]:
    from fusionnet.evaluation import charts  # matplotlib takes a while to load

    yield f"<h2>Each {noun}</h2>"
    yield by_row(guesses.per_class(), ("precision", "sensitivity", "specificity", "f1", "auc"))
    yield f"<h2>Confusion matrix, in {unit}</h2>{charts.confusion(guesses)}"
    yield f"<div class=row><div><h2>ROC</h2>{charts.curves(guesses, of_precision=False)}</div>"
    yield f"<div><h2>Precision and recall</h2>{charts.curves(guesses, of_precision=True)}</div></div>"


def document(title: str, sections: Iterable[str]) -> str:
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    head += f"<title>{escape(title)}</title><style>{_STYLE.read_text('utf-8')}</style>"
    return "\n".join(
        ['<!doctype html><html lang="en">', head, f"<h1>{escape(title)}</h1>", *sections, "</html>\n"]
    )
