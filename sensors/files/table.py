"""IMU samples in a table, as people and phone apps save them."""

import csv
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from sensors.files.headings import TIMES, Heading, read_headings
from sensors.payloads.envelope import MAX_STAMP_S, PayloadError
from sensors.payloads.imu import LIMITS, number
from sensors.vectors import Readings, Vector

SEPARATORS = ",;\t|"
TITLE_LINES = 30  # how far down the header may be
_UNIX_S = (1e9, MAX_STAMP_S)  # from 2001 on, so that a time's size gives its unit

_Columns = dict[Vector, list[int]]


def read_table(text: str, file_name: str) -> dict[Vector, Readings]:
    """Each sensor's seconds, and its values in m/s² or rad/s."""
    lines = text.splitlines()
    start, separator, headings = _header(lines, file_name)
    time_at, columns = _columns(headings)
    labels = [heading.label if heading else "" for heading in headings]
    rows: dict[Vector, array[float]] = defaultdict(lambda: array("d"))
    for line, cells in _rows(lines, start, separator, len(headings)):
        for vector, places in columns.items():
            if any(cells[at] for at in places):  # an export leaves a slower sensor's cells empty
                try:
                    rows[vector].extend(
                        [line, *(_number(cells[at], labels[at]) for at in (time_at, *places))]
                    )
                except PayloadError as error:
                    raise PayloadError(f"line {line}: {error}") from error
    return {
        vector: _converted(
            np.reshape(own, (-1, 5)), [h for at in (time_at, *columns[vector]) if (h := headings[at])]
        )
        for vector, own in rows.items()
    }


def _header(lines: list[str], file_name: str) -> tuple[int, str, list[Heading | None]]:
    """The number of the header's line, the separator that it uses, and its headings."""
    candidates = [
        (at, separator, read_headings(cells_of(line[:20_000], separator), file_name))
        for at, line in enumerate(lines[:TITLE_LINES] or [""], 1)
        for separator in SEPARATORS
    ]
    return max(candidates, key=lambda candidate: sum(map(bool, candidate[2])))


def cells_of(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _columns(headings: list[Heading | None]) -> tuple[int, _Columns]:
    places: dict[tuple[Vector | None, str], int] = {}
    for at, heading in enumerate(headings):
        if heading and places.setdefault((heading.vector, heading.name), at) != at:
            raise PayloadError(f"the header has more than one column for {heading.label}")
    vectors: list[Vector] = [vector for vector, _ in places if vector] or ["total"]
    times = [places[None, name] for name in TIMES if (None, name) in places]
    lacking = [Heading(v, axis, None).label for v in vectors for axis in "xyz" if (v, axis) not in places]
    if missing := dict.fromkeys(["t"] * (not times) + lacking):
        whole = "; give a Sensor Logger export whole, as its folder or zip" * ((None, TIMES[0]) in places)
        raise PayloadError(
            f"the header lacks {', '.join(missing)}{whole or '; it needs t,ax,ay,az,gx,gy,gz'}"
        )
    return times[0], {vector: [places[vector, axis] for axis in "xyz"] for vector in vectors}


def _rows(lines: list[str], start: int, separator: str, width: int) -> Iterator[tuple[int, list[str]]]:
    header = [cell.strip() for cell in cells_of(lines[start - 1], separator)]
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    for row in reader:
        line, cells = start + reader.line_num, [cell.strip() for cell in row]
        is_comment = cells and cells[0].startswith("#") and len(cells) < 4  # and not #N/A in a row
        if not any(cells) or cells == header or is_comment:
            continue
        if any(cells[width:]):
            raise PayloadError(f"line {line} has more values than the header has names")
        if len(cells) < 4:
            raise PayloadError(f"line {line} has too few values")
        yield line, cells + [""] * (width - len(cells))


def _number(cell: str, label: str) -> float:
    try:
        value: object = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = cell
    return number(value, label)


def _converted(rows: np.ndarray, headings: list[Heading]) -> Readings:
    """Rows are the line's number, the time and three values."""
    times, values = rows[:, 1] * headings[0].scale, rows[:, 2:] * [heading.scale for heading in headings[1:]]
    if headings[0].unit is None:
        times /= next((by for by in (1e3, 1e6, 1e9) if _UNIX_S[0] < np.median(times) / by < _UNIX_S[1]), 1)
    order = in_order(times, lambda at: f"line {rows[at, 0]:.0f}")
    limit = LIMITS[-1] if headings[1].vector == "gyro" else LIMITS[0]
    if len(past := np.argwhere(np.abs(values) > limit)):
        row, axis = past[0]
        raise PayloadError(
            f"line {rows[row, 0]:.0f}: {headings[1 + axis].label} is {values[row, axis]:g}, past {limit:g}; "
            'use m/s² and rad/s, or name the units as in "ax (g)" and "gx (deg/s)"'
        )
    return times[order], values[order]


def in_order(times_s: np.ndarray, place: Callable[[int], str]) -> np.ndarray:
    """Rows may be a little out of order. Sorting two recordings would shuffle one into the other."""
    if len(back := np.flatnonzero(np.diff(times_s) < -1)):
        fix = "split the file there, or sort it by t if it is one recording"
        raise PayloadError(f"{place(int(back[0]) + 1)}: t goes back from {times_s[back[0]]:g} s; {fix}")
    return np.argsort(times_s, kind="stable")
