"""The visit log's file, and its tables."""

import csv
import io
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import astuple, dataclass, fields
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from daemon.errors import SetupError
from daemon.visits.tally import Changes, Seconds
from fusionnet.states import STATES
from sensors.files.saving import create
from sensors.files.spreadsheet import disarmed

_FORMAT = 1
_TIMES = "exploratory_s REAL, engaged_s REAL, active_s REAL"
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS visits (space TEXT, began TEXT, {_TIMES}, PRIMARY KEY (began, space));
CREATE TABLE IF NOT EXISTS hours (
    space TEXT, date TEXT, hour INTEGER, visits INTEGER, {_TIMES}, PRIMARY KEY (date, space, hour));
PRAGMA user_version = {_FORMAT};
"""
_ADD_TO_HOUR = """
INSERT INTO hours VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (date, space, hour) DO UPDATE SET
    visits = visits + excluded.visits, exploratory_s = exploratory_s + excluded.exploratory_s,
    engaged_s = engaged_s + excluded.engaged_s, active_s = active_s + excluded.active_s
"""
_OCCUPIED = "exploratory_s + engaged_s + active_s"
_BUSIEST = 3


@dataclass(frozen=True)
class Day:
    date: str
    space: str
    visits: int
    occupied_s: int
    engaged_s: int
    active_s: int
    busiest_hours: str  # by how long the space was occupied, the busiest first
    by_hour_s: list[int]


class Ledger:
    """Its methods block. Reading makes no file."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "visits.sqlite3"

    def write(self, changes: Changes) -> None:
        with self._opened() as database:
            for (space, began), seconds in changes.visits.items():
                row = space, began.isoformat(timespec="milliseconds"), *_times(seconds)
                database.execute("INSERT OR REPLACE INTO visits VALUES (?, ?, ?, ?, ?)", row)
            for hour in {*changes.arrivals, *changes.hours}:
                added = changes.arrivals[hour], *_times(changes.hours.get(hour, {}))
                database.execute(_ADD_TO_HOUR, (*hour, *added))

    def days(self, space: str | None = None, since: str = "") -> list[Day]:
        query = f"""SELECT date, space, hour, visits, {_OCCUPIED}, engaged_s, active_s FROM hours
            WHERE date >= :since AND coalesce(space = :space, 1) ORDER BY date, space"""
        days = []
        for (date, name), rows in groupby(self._rows(query, space=space, since=since), itemgetter(0, 1)):
            hours, *columns = list(zip(*rows, strict=True))[2:]
            occupied = dict(zip(hours, columns[1], strict=True))
            busiest = sorted(occupied, key=lambda hour: -occupied[hour])[:_BUSIEST]
            visits, occupied_s, engaged_s, active_s = (round(sum(column)) for column in columns)
            words = ", ".join(f"{hour:02}:00" for hour in busiest)
            by_hour_s = [round(occupied.get(hour, 0)) for hour in range(24)]
            days.append(Day(date, name, visits, occupied_s, engaged_s, active_s, words, by_hour_s))
        return days

    def days_csv(self, space: str | None = None) -> str:
        return _csv(
            [field.name for field in fields(Day)][:-1], (astuple(day)[:-1] for day in self.days(space))
        )

    def visits_csv(self, space: str | None = None) -> str:
        query = f"""SELECT began, space, round({_OCCUPIED}, 1), round(exploratory_s, 1), round(engaged_s, 1),
            round(active_s, 1) FROM visits WHERE coalesce(space = :space, 1) ORDER BY began"""
        headings = ["began", "space", "length_s", "exploratory_s", "engaged_s", "active_s"]
        return _csv(headings, self._rows(query, space=space))

    def _rows(self, query: str, **values: str | None) -> list[sqlite3.Row]:
        if not self._path.is_file():
            return []
        with self._opened() as database:
            return database.execute(query, values).fetchall()

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with suppress(FileExistsError):
                create(self._path, private=True).close()
            with closing(sqlite3.connect(self._path)) as database, database:
                if (version := database.execute("PRAGMA user_version").fetchone()[0]) > _FORMAT:
                    raise SetupError(f"{self._path} is in format {version}; upgrade DeepFusionNet")
                if not version:
                    database.executescript(_SCHEMA)
                yield database
        except (OSError, sqlite3.Error) as error:
            raise SetupError(f"the visit log {self._path} cannot be used: {error}") from error


def _times(seconds: Seconds) -> list[float]:
    return [seconds.get(activity, 0.0) for activity in STATES[1:]]


def _csv(headings: list[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(headings)
    csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerows(
        [disarmed(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()
