"""Label files: a table of start, end and label, or a label track exported from Audacity."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from sensors.files.errors import FileError
from sensors.files.spreadsheet import as_typed, disarmed
from sensors.files.table import SEPARATORS, TITLE_LINES, cells_of
from sensors.recordings.labels import LabelError, Span, in_order, label_of
from sensors.units import TIME_UNITS, unit_name

MAX_BYTES = 20_000_000
_NAMES = {
    "start": ("start", "begin", "from", "onset"),
    "end": ("end", "stop", "to", "offset"),
    "label": ("label", "state", "class", "name"),
}
_HEADING = re.compile(r"#?\s*([a-z]+)(?:[\s_]?time)?[\s_]*[(\[]?([a-zµ]*)[)\]]?")
_UNITS = TIME_UNITS | {"": 1.0, "min": 60.0}
_TIME = re.compile(
    r"(?:(?:(\d+):)?(\d+):(?=[0-5]\d(?!\d)))?\+?((?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d\d?)?)\s*(s?)", re.I
)
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")

_Columns = dict[str, tuple[int, float]]  # each one's place, and the seconds in its unit
_BARE: _Columns = {name: (place, 1.0) for place, name in enumerate(_NAMES)}


def read_labels(path: Path) -> list[Span]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise LabelError(f"it is over the limit of {MAX_BYTES // 10**6} MB")
        text = path.read_text("utf-8-sig")
        if "\0" in text:
            raise UnicodeError
        if not (spans := in_order(_spans(text.splitlines(keepends=True)))):
            raise LabelError("it holds no labels; each row is start,end,label")
    except OSError as error:
        raise FileError(f"{path} cannot be read: {error.strerror}") from error
    except UnicodeError as error:
        raise FileError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from error
    except (LabelError, csv.Error) as error:
        raise FileError(f"{path}: {error}") from error
    return spans


def labels_text(spans: Iterable[Span], audacity: bool = False) -> str:
    if audacity:
        return "".join(f"{span.start_s:.6f}\t{span.end_s:.6f}\t{disarmed(span.label)}\n" for span in spans)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_NAMES)
    for span in spans:
        writer.writerow([round(span.start_s, 3), round(span.end_s, 3), disarmed(span.label)])
    return text.getvalue()


def _spans(lines: list[str]) -> Iterator[Span]:
    first, separator, columns, header = _layout(lines)
    # Audacity quotes nothing, and writes a label's frequencies on a line that starts with a backslash.
    is_audacity = separator == "\t" and not header
    is_bare = is_audacity and not lines[first].startswith('"')
    reader = csv.reader(
        lines[first:], delimiter=separator, skipinitialspace=True, quotechar=None if is_bare else '"'
    )
    width, last_line = len(header) or len(_NAMES), 0
    for row in reader:
        cells, line, last_line = [cell.strip() for cell in row], first + last_line + 1, reader.line_num
        if (
            not any(cells)
            or cells == header
            or cells[0] == "\\"
            or (cells[0][:1] == "#" and not _is_row(cells, columns))
        ):
            continue
        try:
            if any(cells[width:]):
                raise LabelError(
                    f"it has more than {width} values; put a label that holds {separator!r} in quotes"
                )
            if first + last_line > line and separator in cells[min(columns["label"][0], len(cells) - 1)]:
                raise LabelError("a quote is never closed")
            if separator == "," and (unclear := next(filter(_THOUSANDS.fullmatch, cells), None)):
                raise LabelError(f"{unclear!r} may be thousands or decimals; write it with no comma")
            yield _span(cells + [""] * width, columns)
        except LabelError as error:
            raise LabelError(f"line {line}: {error}") from None


def _layout(lines: list[str]) -> tuple[int, str, _Columns, list[str]]:
    """The index of the table's first line, its separator, its columns, and its header if it has one."""
    for at, line in enumerate(lines[:TITLE_LINES]):
        for separator in reversed(SEPARATORS):  # the comma last, since it may be a decimal one
            cells = [cell.strip() for cell in cells_of(line[:20_000], separator)]
            if columns := _columns(cells):
                return at, separator, columns, cells
            if len(cells) > 2 and any(_TIME.fullmatch(cell.lstrip("-")) for cell in cells[:2]):
                return at, separator, _BARE, []
    raise LabelError("it needs the columns start,end,label, with times in seconds")


def _columns(cells: list[str]) -> _Columns | None:
    found: list[tuple[str, int, str]] = [
        (match[1], place, unit_name(match[2]))
        for place, cell in enumerate(cells)
        if (match := _HEADING.fullmatch(cell.lower()))
    ]
    places = {
        name: next(filter(None, ([one[1:] for one in found if one[0] == word] for word in words)), [])
        for name, words in _NAMES.items()
    }
    if not all(places.values()):
        if lacking := [name for name in places if not places[name]] * (sum(map(bool, places.values())) == 2):
            raise LabelError(f"the header lacks {lacking[0]}; it needs start,end,label")
        return None
    for name, own in places.items():
        if len(own) > 1:
            raise LabelError(f"the header has more than one column for {name}")
        if name != "label" and own[0][1] not in _UNITS:
            raise LabelError(f"{cells[own[0][0]]!r} is in no known unit; give seconds")
    return {name: (place, _UNITS.get(unit, 1.0)) for name, [(place, unit)] in places.items()}


def _is_row(cells: list[str], columns: _Columns) -> bool:
    """And no comment, though it starts with #, as a spreadsheet's #N/A or a label may."""
    return len(cells) >= len(_NAMES) and any(
        _TIME.fullmatch(cell) for name in ("start", "end") for cell in cells[columns[name][0] :][:1]
    )


def _span(cells: list[str], columns: _Columns) -> Span:
    start_s, end_s = (_seconds(cells[columns[name][0]], name, columns[name][1]) for name in ("start", "end"))
    text = cells[columns["label"][0]]
    span = Span(start_s, end_s, label_of(as_typed(text)))
    if span.length_s <= 0:
        raise LabelError(
            f"{span} {'ends before it starts' if span.length_s else 'is a point, and not a span'}"
        )
    return span


def _seconds(cell: str, name: str, unit_s: float) -> float:
    if not (match := _TIME.fullmatch(cell)) or len(cell) > 30:
        raise LabelError(f"{name} must be seconds from the start, or minutes:seconds, not {cell!r:.40}")
    hours, minutes, number = (float((part or "0").replace(",", ".")) for part in match.groups()[:3])
    return 3600 * hours + 60 * minutes + number * (1 if match[2] or match[4] else unit_s)
