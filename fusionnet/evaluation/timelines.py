"""What a model said through some recordings: from the real pipeline, or from cached features."""

import time
from array import array
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from fusionnet.evaluation.guesses import NO_CHOICE
from fusionnet.inference.settings import PipelineSettings
from fusionnet.inference.steady import Steady
from fusionnet.lessons.about import Features
from fusionnet.lessons.judges import Head, evidence, weighed
from fusionnet.lessons.lesson import Lesson
from fusionnet.model.bundle import Bundle
from fusionnet.model.graph import softmax
from fusionnet.replay.player import Player
from fusionnet.replay.setup import Models
from fusionnet.teaching.examples import Windows, windows_at
from fusionnet.teaching.jobs import advance, run_jobs
from fusionnet.teaching.linear import vectors_of
from fusionnet.teaching.splits import Part
from fusionnet.teaching.tracks import Track
from sensors.recordings.recording import Recording
from sensors.samples import SECOND_NS, Kind

_EVERY_S, _LEAD_S, _BATCH = 0.1, 1.0, 500

Predictor = Callable[[Sequence[Windows]], np.ndarray]  # gives (moments, states)


@dataclass(frozen=True)
class Timeline:
    times_s: np.ndarray
    states: np.ndarray  # NO_CHOICE where no sensor had an opinion
    probabilities: np.ndarray
    unfamiliar: np.ndarray | None = None


@dataclass(frozen=True)
class Replay:
    timelines: dict[int, Timeline]
    played_s: float
    readings: int
    cpu_s: float
    megabytes: float


def replayed(
    recordings: Sequence[Recording], parts: Sequence[Part], bundle: Bundle, choices: Sequence[Kind | None]
) -> list[Replay]:
    """For each choice of one sensor, or None for all, the recordings that hold these parts."""
    ends_s = {part.recording: part.span.end_s for part in sorted(parts)}
    jobs = [
        partial(_replay, index, recordings[index].path, end_s, bundle.folder, kind)
        for kind in choices
        for index, end_s in ends_s.items()
    ]
    done = iter(run_jobs(jobs, "replaying", len(choices) * sum(ends_s.values())))
    return [_joined([next(done) for _ in ends_s]) for _ in choices]


def _replay(index: int, path: Path, end_s: float, model: Path, kind: Kind | None) -> Replay:
    models = Models(model)
    states = {name: number for number, name in enumerate(models(None).states)}
    rows, began_s, done_s = array("d"), time.process_time(), 0.0
    for one in Player(Recording(path), models, kinds=kind and [kind]).from_start():
        if one.t > end_s:
            break
        state = states[one.state] if one.confidence else NO_CHOICE
        rows.extend([one.t, state, bool(one.unfamiliar), *one.probabilities.values()])
        if one.t > done_s + 1:
            advance(one.t - done_s)
            done_s = one.t
    table = np.reshape(rows, (-1, 3 + len(states)))
    table = table[np.argsort(table[:, 0], kind="stable")]
    timeline = Timeline(table[:, 0], table[:, 1].astype(int), table[:, 3:], table[:, 2].astype(bool))
    played_s = float(np.diff(timeline.times_s).clip(0, 1).sum())
    return Replay(
        {index: timeline},
        played_s,
        len(table),
        time.process_time() - began_s,
        psutil.Process().memory_info().rss / 1e6,
    )


def _joined(replays: Sequence[Replay]) -> Replay:
    return Replay(
        {index: timeline for one in replays for index, timeline in one.timelines.items()},
        sum(one.played_s for one in replays),
        sum(one.readings for one in replays),
        sum(one.cpu_s for one in replays),
        max(one.megabytes for one in replays),
    )


def predicted(
    predict: Predictor, tracks: Sequence[dict[Kind, Track]], parts: Sequence[Part], lesson: Lesson
) -> dict[int, Timeline]:
    """Ten moments a second, in and just before the parts, steadied as the pipeline does by default."""
    timelines = {}
    for index in {part.recording for part in parts}:
        spans = [part.span for part in parts if part.recording == index]
        ticks = np.concatenate(
            [np.arange((s.start_s - _LEAD_S) // _EVERY_S, s.end_s / _EVERY_S) for s in spans]
        )
        times_s, steady = np.unique(ticks) * _EVERY_S, Steady(PipelineSettings.steady_s)
        states, probabilities = (
            np.full(len(times_s), NO_CHOICE),
            np.zeros((len(times_s), len(lesson.about.states))),
        )
        for first in range(0, len(times_s), _BATCH):
            batch = {
                at: windows
                for at in range(first, min(first + _BATCH, len(times_s)))
                if (
                    windows := windows_at(
                        tracks[index], times_s[at], lesson.window_steps, lesson.about.least_steps
                    )
                )
            }
            for at, own in zip(batch, predict(list(batch.values())) if batch else (), strict=True):
                if at == 0 or states[at - 1] == NO_CHOICE or times_s[at] - times_s[at - 1] > _LEAD_S:
                    steady.reset()
                steady.update(own, round(times_s[at] * 1000) * (SECOND_NS // 1000))
                states[at], probabilities[at] = steady.state, steady.probabilities
        timelines[index] = Timeline(times_s, states, probabilities)
    return timelines


def from_heads(heads: Mapping[Kind, Head], features: Features) -> Predictor:
    def predict(moments: Sequence[Windows]) -> np.ndarray:
        return np.array(
            [
                weighed(
                    {
                        kind: list(evidence(softmax(heads[kind].logits(vectors_of(kind, own, features)))))
                        for kind, own in windows.items()
                    }
                )
                for windows in moments
            ]
        )

    return predict
