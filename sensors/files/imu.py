"""IMU files: a table, JSON samples as they would be published, or a phone app's export."""

import csv
import json
import logging
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sensors.alignment.allowance import MAX_SAMPLES
from sensors.files.errors import FileError
from sensors.files.table import in_order, read_table
from sensors.payloads.envelope import PayloadError, stamp_ns
from sensors.payloads.imu import number, read_sample
from sensors.payloads.sensor_logger import SENSORS
from sensors.samples import SECOND_NS
from sensors.units import units_fit
from sensors.vectors import Readings, Vector, joined

log = logging.getLogger(__name__)

MAX_BYTES = 200_000_000  # about ten hours at 100 Hz
_SLOWEST_S = 0.5  # samples further apart than this show no gestures, or are not timed in seconds
_LONGEST_GAP_S = 3600
_JSON = re.compile(r"\s*(\{|\[\s*[][{])")
# The files of an export that hold motion. Those of macOS's own start with a dot.
_MOTION_FILE = re.compile(
    r"(?!\.|watch|headphone)(?!.*uncalibrated).*(accel|gravity|gyro|raw data).*\.csv", re.I
)


def read_imu(path: Path) -> list[tuple[int, np.ndarray]]:
    """Each sample's nanoseconds from the first, and its six axes, in order of time."""
    vectors: dict[Vector, Readings] = {}
    try:
        for name, text in _texts(path):
            is_member = name != path.name
            if is_member and not text:  # a sensor that the phone lacks
                continue
            found = _read(name, text, f"{path}: {name}" if is_member else f"{path}")
            if vectors.keys() & found.keys():
                raise FileError(f"{path} holds more than one recording; give one at a time")
            vectors |= found
    except OSError as error:
        raise FileError(f"{path} cannot be read: {error.strerror}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeDecodeError) as error:
        raise FileError(f"{path} is a damaged or locked zip file: {error}") from error
    series = joined(vectors)
    if series is None and vectors:
        raise FileError(f"{path} has no acceleration; give the whole export, as its folder or zip")
    if series is None or len(series[0]) < 2:
        raise FileError(f"{path} has fewer than two samples")
    times_s, values = series
    _check_pace(path, np.diff(times_s))
    _check_units(path, times_s, values)
    if "gyro" not in vectors:
        log.warning("%s has no gyroscope, so only its acceleration is used", path)
    elif (beyond := np.abs(times_s - times_s.clip(*vectors["gyro"][0][[0, -1]])) > _SLOWEST_S).any():
        log.warning("%s has a gyroscope for only a part of its time", path)
        values[beyond, 3:] = 0
    times_ns = np.round((times_s - times_s[0]) * 1e6).astype(int) * 1000
    return list(zip(times_ns.tolist(), values, strict=True))


def _texts(path: Path) -> Iterator[tuple[str, str]]:
    files: list[tuple[Path | zipfile.Path, int]] = [(path, path.stat().st_size)]
    if path.is_dir():
        files = [(one, one.stat().st_size) for one in path.iterdir() if _MOTION_FILE.fullmatch(one.name)]
    elif zipfile.is_zipfile(path):
        members = [
            (zipfile.Path(path, one.filename), one.file_size) for one in zipfile.ZipFile(path).infolist()
        ]
        files = [(one, size) for one, size in members if _MOTION_FILE.fullmatch(one.name)]
    if not files:
        raise FileError(f"{path} holds no CSV file named for an accelerometer; export or save it as CSV")
    if sum(size for _, size in files) > MAX_BYTES:
        raise FileError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB; split it")
    for file, _ in files:
        yield file.name, file.read_bytes().decode("utf-8-sig", "replace")


def _read(name: str, text: str, where: str) -> dict[Vector, Readings]:
    if "\0" in text:
        raise FileError(f"{where} is not UTF-8 text; save it as CSV UTF-8")
    try:
        return _read_json(text) if _JSON.match(text) else read_table(text, Path(name).stem)
    except (PayloadError, csv.Error) as error:
        raise FileError(f"{where}: {error}") from error


def _check_pace(path: Path, gaps_s: np.ndarray) -> None:
    usual_s = np.median(gaps_s)
    if usual_s > _SLOWEST_S:
        fix = 'it must be in seconds, at 2 Hz or more, or have its unit named as in "t (ms)"'
        raise FileError(f"{path}: t goes up by {usual_s:g} a sample; {fix}")
    if usual_s == 0:
        raise FileError(f"{path}: most samples share their t with another; write t with more decimals")
    if usual_s < 1 / MAX_SAMPLES:
        raise FileError(f"{path}: over {MAX_SAMPLES} samples a second is past the limit; is t in seconds?")
    if gaps_s.max() > _LONGEST_GAP_S:
        raise FileError(f"{path}: t jumps by {gaps_s.max():g} s; correct it, or split the file there")


def _check_units(path: Path, times_s: np.ndarray, values: np.ndarray) -> None:
    seconds = np.split(values, np.flatnonzero(np.diff((times_s - times_s[0]) // 1)) + 1)
    verdicts = zip(*map(units_fit, seconds[:-1] or seconds), strict=True)
    hints = (("acceleration", "m/s²", "ax (g)"), ("rotation", "rad/s", "gx (deg/s)"))
    for fits, (what, unit, example) in zip(verdicts, hints, strict=True):
        if fits.count(False) > max(fits.count(True), len(fits) // 10):
            fix = f'convert it, or name the unit in each heading, as in "{example}"'
            raise FileError(f"{path}: the {what} does not fit gravity if it is in {unit}; {fix}")


def _read_json(text: str) -> dict[Vector, Readings]:
    rows: dict[Vector, list[tuple[float, ...]]] = defaultdict(list)
    for count, fields in enumerate(_json_samples(text), 1):
        try:
            for vector, row in _json_rows(fields):
                rows[vector].append(row)
        except (ValueError, KeyError, TypeError, OverflowError) as error:
            cause = (
                error if isinstance(error, PayloadError) else "it needs numbers for seconds_elapsed, x, y, z"
            )
            raise PayloadError(f"sample {count}: {cause}") from error
    tables = {vector: np.array(own) for vector, own in rows.items()}
    tables = {name: t[in_order(t[:, 0], lambda at: f"sample {at + 1}")] for name, t in tables.items()}
    return {vector: (table[:, 0], table[:, 1:]) for vector, table in tables.items()}


def _json_rows(fields: Any) -> Iterator[tuple[Vector, tuple[float, ...]]]:
    if isinstance(fields, dict) and "sensor" in fields and "ax" not in fields:  # Sensor Logger's export
        if vector := SENSORS.get(str(fields["sensor"]).lower()):
            yield vector, tuple(number(float(fields[key]), key) for key in ("seconds_elapsed", *"xyz"))
        return
    axes = read_sample(fields).axes
    if (t_ns := stamp_ns(fields.get("t"))) is None:
        raise PayloadError('"t" is missing')
    yield "total", (t_ns / SECOND_NS, *axes[:3])
    yield "gyro", (t_ns / SECOND_NS, *axes[3:])


def _json_samples(text: str) -> Iterator[object]:
    """One list, or JSON Lines of samples or of batches."""
    decoder, at = json.JSONDecoder(), 0
    while at < len(text):
        if text[at].isspace():
            at += 1
            continue
        try:
            value, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            raise PayloadError(f"not valid JSON: {error}") from error
        yield from value if isinstance(value, list) else [value]
