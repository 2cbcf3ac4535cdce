"""IMU files: a table, or JSON samples as they would be published."""

import csv
import json
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sensors.files.errors import FileError
from sensors.payloads.envelope import PayloadError, stamp_ns
from sensors.payloads.imu import AXES, read_sample
from sensors.samples import SECOND_NS

COLUMNS = ("t", *AXES)
_ALIASES = {"time": "t", "timestamp": "t"}
_TITLE_LINES = 30  # how far down the header may be
_SLOWEST_S = 0.5  # samples further apart than this show no gestures, or are not timed in seconds
_LONGEST_GAP_S = 3600

_Row = tuple[str, object]  # where it is in the file, and its fields


def read_imu(path: Path) -> list[tuple[int, np.ndarray]]:
    """Each sample's nanoseconds from the first, and its six axes, in order of time."""
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise FileError(f"{path} cannot be read: {error.strerror}") from error
    if "\0" in text:
        raise FileError(f"{path} is not UTF-8 text; save it as CSV UTF-8")
    samples = []
    try:
        for where, fields in _json_rows(text) if text.lstrip()[:1] in ("[", "{") else _table_rows(text):
            samples.append(_timed(where, fields))
    except (PayloadError, csv.Error) as error:
        raise FileError(f"{path}: {error}") from error
    if len(samples) < 2:
        raise FileError(f"{path} has fewer than two samples")
    samples.sort(key=lambda sample: sample[0])
    _check_pace(path, np.diff([t_ns for t_ns, _ in samples]) / SECOND_NS)
    return [(t_ns - samples[0][0], axes) for t_ns, axes in samples]


def _timed(where: str, fields: object) -> tuple[int, np.ndarray]:
    try:
        axes = read_sample(fields).axes
        t_ns = stamp_ns(fields.get("t")) if isinstance(fields, dict) else None
    except PayloadError as error:
        raise PayloadError(f"{where}: {error}") from error
    if t_ns is None:
        raise PayloadError(f'{where}: "t" is missing')
    return t_ns, np.array(axes)


def _check_pace(path: Path, gaps_s: np.ndarray) -> None:
    usual_s = np.median(gaps_s)
    if usual_s > _SLOWEST_S:
        raise FileError(f"{path}: t goes up by {usual_s:g} a sample; it must be in seconds, at 2 Hz or more")
    if usual_s == 0:
        raise FileError(f"{path}: most samples share their t with another; write t with more decimals")
    if gaps_s.max() > _LONGEST_GAP_S:
        raise FileError(f"{path}: t jumps by {gaps_s.max():g} s; correct it, or split the file there")


def _json_rows(text: str) -> Iterator[_Row]:
    """One list, or JSON Lines of samples or of batches."""
    decoder, at, count = json.JSONDecoder(), 0, 0
    while at < len(text):
        if text[at].isspace():
            at += 1
            continue
        try:
            value, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            raise PayloadError(f"not valid JSON: {error}") from error
        for fields in value if isinstance(value, list) else [value]:
            count += 1
            yield f"sample {count}", fields


def _table_rows(text: str) -> Iterator[_Row]:
    lines = text.splitlines()
    start, separator, names = _header(lines)
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    for cells in reader:
        where = f"line {start + reader.line_num}"
        if not any(cell.strip() for cell in cells) or _names(cells) == names:
            continue
        if cells[0].startswith("#") and len(cells) < len(COLUMNS):  # a comment, and not #N/A in a row
            continue
        if any(cell.strip() for cell in cells[len(names) :]):
            raise PayloadError(f"{where} has more values than the header has names")
        yield (
            where,
            {name: _number(cell) for name, cell in zip(names, cells, strict=False) if name in COLUMNS},
        )


def _header(lines: list[str]) -> tuple[int, str, list[str]]:
    """The number of the header's line, the separator that it uses, and its names."""
    candidates = [
        (number, separator, _names(next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])))
        for number, line in enumerate(lines[:_TITLE_LINES] or [""], 1)
        for separator in ",;\t|"
    ]
    number, separator, names = max(candidates, key=lambda candidate: len(set(candidate[2]) & set(COLUMNS)))
    if missing := [name for name in COLUMNS if name not in names]:
        raise PayloadError(f"the header lacks {', '.join(missing)}; it needs {','.join(COLUMNS)}")
    if repeated := [name for name in COLUMNS if names.count(name) > 1]:
        raise PayloadError(f"the header has more than one column for {repeated[0]}")
    return number, separator, names


def _names(cells: list[str]) -> list[str]:
    names = [cell.strip().lower() for cell in cells]
    return names if "t" in names else [_ALIASES.get(name, name) for name in names]


def _number(cell: str) -> float | str:
    """Text that is no number is left as it is, for the error to quote."""
    try:
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return cell
    return value if math.isfinite(value) else cell
