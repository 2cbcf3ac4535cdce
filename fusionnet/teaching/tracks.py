"""Every step of a recording's sensors, worked out once by the pipeline and kept on disk."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from fusionnet.lessons.describers import DESCRIBERS, Percept
from fusionnet.lessons.filters import mel_filters
from fusionnet.lessons.judges import PICTURE
from fusionnet.model.bundle import Bundle
from fusionnet.replay.player import Player
from fusionnet.replay.setup import Models
from fusionnet.teaching.cache import tidy
from fusionnet.teaching.jobs import advance, run_jobs
from sensors.files.saving import new_file
from sensors.preprocessing.camera import squared
from sensors.recordings.recording import Recording
from sensors.samples import Kind

VERSION = 1  # of the cached files, and of the features in them
_STALE_S = 1.0  # a step that is older than this says nothing about a moment
_WEIGHT: dict[Kind, float] = {"camera": 6, "mic": 1.5, "imu": 1}  # about what a second of each costs


@dataclass(frozen=True)
class Window:
    """Steps of one device, in order and without those at fault."""

    track: "Track"
    steps: np.ndarray  # their places in the track
    start_s: float
    end_s: float
    age: int  # how many steps there were, those at fault included

    def read(self, field: str = "row", last: int = 0) -> np.ndarray:
        return np.asarray(_steps(self.track.path, self.track.layout)[field][self.steps[-last:]])


@lru_cache(32)
def _steps(path: Path, layout: np.dtype) -> np.ndarray:
    return np.asarray(np.memmap(path, layout, "r"))


class Track:
    """One kind of sensor in one recording. A run is one device's steps between two silences."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with np.load(path.with_suffix(".npz")) as file:
            (times_s, runs, is_sound), self.layout = file["index"].T, file["layout"].dtype
        self._is_sound = is_sound.astype(bool)
        order = np.argsort(runs, kind="stable")
        places = np.split(order, np.flatnonzero(np.diff(runs[order])) + 1) if len(runs) else []
        self._runs = [(own, times_s[own]) for own in places]
        self._bounds_s = np.array([(t_s[0], t_s[-1]) for _, t_s in self._runs]).reshape(-1, 2)

    def windows(self, t_s: float, steps: int) -> Iterator[Window]:
        """Of each device that was live, as its pupil would have had it."""
        for run in np.flatnonzero((self._bounds_s[:, 0] <= t_s) & (t_s < self._bounds_s[:, 1] + _STALE_S)):
            places, times_s = self._runs[run]
            end = int(np.searchsorted(times_s, t_s, "right"))
            first = max(end - steps, 0)
            sound = first + np.flatnonzero(self._is_sound[places[first:end]])
            if len(sound) and t_s < times_s[end - 1] + _STALE_S:
                yield Window(
                    self, places[sound], float(times_s[first]), float(times_s[sound[-1]]), end - first
                )


class _Scribe:
    """Stands in for a lesson, and writes down each step. `whole` keeps the percept beside its row."""

    def __init__(self, file: BinaryIO, filterbank: np.ndarray, step_s: float, whole: bool) -> None:
        self.filterbank, self.step_s, self.whole = filterbank, step_s, whole
        self.seconds: Callable[[int], float]
        self.index: list[tuple[float, int, bool]] = []
        self.layout = np.dtype([("row", np.float16)])
        self._file, self._runs = file, 0

    def listener(self, kind: Kind) -> "_Run":
        self._runs += 1
        return _Run(self, kind, self._runs)

    def note(self, run: int, t_s: float, fields: dict[str, np.ndarray] | None) -> None:
        if fields and not self.index:
            self.layout = np.dtype([(name, value.dtype, value.shape) for name, value in fields.items()])
        if fields or self.index:
            self.index.append((t_s, run, bool(fields)))
            self._file.write(
                np.array(tuple(fields.values()), self.layout).tobytes()
                if fields
                else bytes(self.layout.itemsize)
            )


class _Run:
    def __init__(self, scribe: _Scribe, kind: Kind, number: int) -> None:
        self._scribe, self._number, self._describer = scribe, number, DESCRIBERS[kind]()
        self._t_s: float | None = None

    def step(self, percept: Percept | None) -> None:
        if percept:
            self._t_s = self._scribe.seconds(percept.t_ns)
        elif self._t_s is None:
            return
        else:
            self._t_s += self._scribe.step_s
        self._scribe.note(self._number, self._t_s, self._fields(percept) if percept else None)

    def _fields(self, percept: Percept) -> dict[str, np.ndarray]:
        fields = {"row": self._describer.row(percept)}
        if self._scribe.whole:
            picture = percept.picture
            detail = (
                percept.detail.astype(np.float32) if picture is None else squared(picture, PICTURE.size_px)
            )
            fields |= {"step": percept.step.astype(np.float16), "detail": detail}
        return fields


def _extract(
    path: Path, kind: Kind, network: Path, band_hz: tuple[float, float], whole: bool, to: Path
) -> None:
    recording, models = Recording(path), Models(network)
    settings = models(None).settings
    with new_file(to, force=True, private=True) as file:
        scribe = _Scribe(file, mel_filters(band_hz, settings.sound), 1 / settings.steps_per_s, whole)
        player, done_s = Player(recording, models, kinds=[kind], listeners=scribe), 0.0
        scribe.seconds = lambda t_ns: recording.seconds(t_ns + player.offset_ns)
        for event in recording.events():
            player.apply(event)
            if (t_s := recording.seconds(event.t_ns)) > done_s + 1:
                advance(_WEIGHT[kind] * (t_s - done_s))
                done_s = t_s
    with new_file(to.with_suffix(".npz"), force=True, private=True) as file:
        np.savez(file, index=np.reshape(scribe.index, (-1, 3)), layout=np.empty(0, scribe.layout))


def extract(
    recordings: Sequence[Recording],
    kinds: Sequence[Kind],
    network: Bundle,
    band_hz: tuple[float, float],
    cache: Path,
    whole: bool = False,
) -> list[dict[Kind, Track]]:
    """Each recording's tracks. They do not depend on the labels, so teaching again is quick."""

    def path_of(recording: Recording, kind: Kind) -> Path:
        key = (
            VERSION,
            recording.survey.fingerprint,
            kind,
            network.identity.network,
            kind == "mic" and band_hz,
            whole,
        )
        return cache / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.steps"

    paths = [{kind: path_of(one, kind) for kind in kinds if kind in one.survey.kinds} for one in recordings]
    missing = {
        path: (_WEIGHT[kind] * recording.survey.duration_s, recording.path, kind)
        for recording, own in zip(recordings, paths, strict=True)
        for kind, path in own.items()
        if not (path.exists() and path.with_suffix(".npz").exists())
    }
    longest_first = sorted(missing.items(), key=lambda job: job[1], reverse=True)
    jobs = [partial(_extract, *job[1:], network.folder, band_hz, whole, to) for to, job in longest_first]
    run_jobs(jobs, "reading the recordings", sum(cost for cost, *_ in missing.values()))
    tidy(cache, {path for own in paths for path in own.values()})
    return [{kind: Track(path) for kind, path in own.items()} for own in paths]
