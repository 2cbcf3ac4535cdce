"""Scores a model on labelled recordings, leaving out whatever it was taught from, beside other models."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from fusionnet.errors import LessonError
from fusionnet.evaluation.baselines import baselines
from fusionnet.evaluation.metrics import Scores, score
from fusionnet.evaluation.spans import TOLERANCE_S
from fusionnet.evaluation.timelines import Replay, predicted, replayed
from fusionnet.lessons.about import Source
from fusionnet.lessons.lesson import Lesson
from fusionnet.model.bundle import Bundle
from fusionnet.teaching.examples import Material
from fusionnet.teaching.moments import Moments, spans_in
from fusionnet.teaching.splits import Part, Split, labelled, moments, seconds_of
from fusionnet.teaching.tracks import extract
from sensors.files.errors import FileError
from sensors.recordings.labels import Span, gaps
from sensors.recordings.recording import Recording
from sensors.samples import KINDS, Kind

log = logging.getLogger(__name__)

_SHORTEST_S = 0.05  # of what is left of a span; less is only rounding


@dataclass(frozen=True)
class Rival:
    scores: Scores | None
    training_s: float | None = None
    absence: str | None = None  # why there are no scores


@dataclass
class Evaluation:
    bundle: Bundle
    recordings: Sequence[Recording]
    parts: list[Part]
    settle_s: float
    replay: Replay
    scores: Scores
    left_out_s: float  # labelled, but taught from
    is_separate: bool  # whether no part is from a recording that it was taught from
    rivals: dict[str, Rival] = field(default_factory=dict)

    def figures(self) -> dict[str, object]:
        about, replay = self.bundle.manifest.lesson, self.replay
        return {
            "model": self.bundle.identity.name,
            **self.scores.figures(),
            "unfamiliar": self.scores.unfamiliar if about else None,
            "settle_s": self.settle_s,
            "left_out_s": self.left_out_s,
            "separate_recordings": self.is_separate,
            "training_s": about and about.training_s,
            "training_mb": about and about.training_mb,
            "inference_ms": 1000 * replay.cpu_s / replay.readings,
            "inference_cores": replay.cpu_s / max(replay.played_s, 0.1),
            "inference_mb": replay.megabytes,
            "states": self.scores.settled.per_class(),
            "compared": {
                name: {**rival.scores.figures(), "training_s": rival.training_s}
                if rival.scores
                else rival.absence
                for name, rival in self.rivals.items()
            },
        }


def evaluate(
    recordings: Sequence[Recording], bundle: Bundle, cache: Path, compare: bool = True
) -> Evaluation:
    about = bundle.manifest.lesson
    given = labelled(recordings, about.rest if about else None)
    if unknown := sorted(seconds_of(given).keys() - set(bundle.states)):
        raise LessonError(
            f"the label {unknown[0]!r} is no state of the model {bundle.identity.name!r}, which has "
            f"{', '.join(bundle.states)}; correct it, or name another with --model"
        )
    seen = about.seen if about else {}
    parts = _unseen(recordings, given, seen)
    if not parts:
        raise LessonError(
            "the model was taught from all of these labels, so a score would be false; give another recording"
        )
    present = [
        kind for kind in KINDS if any(kind in recordings[part.recording].survey.kinds for part in parts)
    ]
    kinds = [kind for kind in present if not about or kind in about.sensors]
    if not kinds:
        raise LessonError(
            f"the recordings have none of the model's sensors: {', '.join(about.sensors if about else KINDS)}"
        )
    alone: list[Kind] = kinds if compare and len(kinds) > 1 else []
    settle_s = about.settings.window_s if about else TOLERANCE_S
    replays = replayed(recordings, parts, bundle, [None, *alone])
    scores, *own = (score(replay.timelines, parts, bundle.states, settle_s) for replay in replays)
    left_out_s = seconds_of(given).total() - seconds_of(parts).total()
    is_separate = not moments(recordings, parts).keys() & seen.keys()
    found = Evaluation(bundle, recordings, parts, settle_s, replays[0], scores, left_out_s, is_separate)
    found.rivals = {f"{kind} alone": Rival(scores) for kind, scores in zip(alone, own, strict=True)}
    if compare and bundle.lesson:
        found.rivals |= _baselines(found, bundle.lesson, cache)
    return found


def _unseen(recordings: Sequence[Recording], parts: Sequence[Part], taught: Moments) -> list[Part]:
    seen = [sorted(spans_in(one, taught)) for one in recordings]
    left = (Part(part.recording, gap) for part in parts for gap in gaps(seen[part.recording], part.span))
    return [part for part in left if part.span.length_s > _SHORTEST_S]


def _find(source: Source, recordings: Sequence[Recording], folder: Path) -> Recording | None:
    """Among those given, or where it was when the model was taught."""
    candidates = list(recordings)
    with suppress(FileError):
        candidates.append(Recording(folder / source.path))
    wanted = source.origin, source.start_ns
    return next((one for one in candidates if (one.heading.origin, one.start_ns) == wanted), None)


def _baselines(found: Evaluation, lesson: Lesson, cache: Path) -> dict[str, Rival]:
    about, recordings, taught = lesson.about, list(found.recordings), []
    if not about.sources:
        return dict.fromkeys(baselines(), Rival(None, absence="its recordings are at other sites"))
    for source in about.sources:
        if not (recording := _find(source, found.recordings, found.bundle.folder)):
            absence = f"give {Path(source.path).name} too, which the model was taught from"
            return dict.fromkeys(baselines(), Rival(None, absence=absence))
        recordings += [recording] * (recording not in recordings)
        taught += [Part(recordings.index(recording), Span(*span)) for span in source.taught]
    tracks = extract(recordings, about.sensors, found.bundle, about.settings.band_hz, cache)
    material = Material(tracks, Split(taught, found.parts), about.states, about.settings.window_s)
    examples, rivals = material.examples(lesson.window_steps), {}
    for name, fit in baselines().items():
        if not fit:
            rivals[name] = Rival(None, absence="needs the train extra")
            continue
        log.info("comparing: %s", name)
        began_s = time.monotonic()
        predict = fit(examples, about)
        training_s = time.monotonic() - began_s
        timelines = predicted(predict, tracks, found.parts, lesson)
        rivals[name] = Rival(score(timelines, found.parts, about.states, found.settle_s), training_s)
    return rivals
