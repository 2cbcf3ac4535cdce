"""From labelled recordings to a bundle, and its score on what it did not see."""

import logging
import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import safetensors.numpy

from fusionnet.errors import LessonError
from fusionnet.evaluation.metrics import Scores, score
from fusionnet.evaluation.timelines import from_heads, predicted, replayed
from fusionnet.lessons.about import About, CurvePoint, LessonSettings, Source
from fusionnet.lessons.judges import Head, LinearJudge
from fusionnet.lessons.lesson import ARRAYS, window_steps
from fusionnet.model.bundle import MANIFEST, NETWORK_FILES, Bundle, Manifest, write_manifest
from fusionnet.teaching.cache import scratch
from fusionnet.teaching.examples import LEAST_EXAMPLES, Example, Material
from fusionnet.teaching.familiar import familiar
from fusionnet.teaching.jobs import measured
from fusionnet.teaching.linear import fit_heads
from fusionnet.teaching.splits import Part, Split, hold_out, labelled, moments, seconds_of, states_of
from fusionnet.teaching.tracks import extract
from sensors.files.saving import new_folder
from sensors.recordings.recording import Recording
from sensors.samples import KINDS, Kind

log = logging.getLogger(__name__)

WARM_UP_S = 1.0  # at the most, before a sensor that has just begun has an opinion


@dataclass(frozen=True)
class Plan:
    settings: LessonSettings = LessonSettings()
    sensors: tuple[Kind, ...] = ()  # with none, each that was live in every state
    rest: str | None = None
    hold_out: float = 0.25
    # The rest are for training a network.
    seed: int = 0
    epochs: int = 40
    trials: int = 0
    flip: bool = True


@dataclass(frozen=True)
class Outcome:
    about: About
    split: Split
    scores: Scores | None  # None if nothing was held out


def teach(
    recordings: Sequence[Recording],
    tests: Sequence[Recording],
    plan: Plan,
    out: Path,
    cache: Path,
    force: bool = False,
) -> Outcome:
    """`tests` are held out in place of a part of the recordings."""
    settings, network, everything = plan.settings, Bundle(), [*recordings, *tests]
    is_quick, steps = settings.method == "quick", window_steps(settings.window_s, network.settings)
    with new_folder(out, force, MANIFEST, stale="lesson-*.onnx") as folder, ExitStack() as stack:
        cache = cache if is_quick else stack.enter_context(scratch(cache))  # a network is trained on pictures
        with measured() as cost:
            split = _split(everything, len(recordings), plan)
            states, kinds = states_of(split.taught), _recorded(recordings, plan.sensors)
            used = sorted({part.recording for part in split.taught + split.held_out * is_quick})
            found = iter(
                extract([everything[n] for n in used], kinds, network, settings.band_hz, cache, not is_quick)
            )
            material = Material(
                [next(found) if n in used else {} for n in range(len(everything))],
                split,
                states,
                settings.window_s,
            )
            kinds = _live(material.examples(steps), states, kinds, plan)
            material = replace(
                material, tracks=[{k: own[k] for k in kinds if k in own} for own in material.tracks]
            )
            examples = material.examples(steps)
            curve = _fit(material, examples, kinds, plan, network, folder)
        youngest = min(window.age for one in examples for own in one.windows.values() for window in own)
        about = About(
            states=states,
            sensors=kinds,
            settings=settings,
            least_steps=min(youngest, window_steps(WARM_UP_S, network.settings)),
            rest=plan.rest,
            sources=_sources(everything, split.taught, out),
            seen=moments(everything, split.taught),
            curve=curve,
            seed=plan.seed,
            training_s=cost.seconds,
            training_mb=cost.megabytes,
        )
        write_bundle(about, out.resolve().name, network, folder)
    return Outcome(
        about, split, _score(Bundle(out, network), everything, material) if split.held_out else None
    )


def _score(bundle: Bundle, recordings: Sequence[Recording], material: Material) -> Scores:
    lesson, parts = bundle.lesson, material.split.held_out
    assert lesson
    if isinstance(lesson.judge, LinearJudge):
        timelines = predicted(
            from_heads(lesson.judge.heads, lesson.about.settings.features), material.tracks, parts, lesson
        )
    else:
        timelines = replayed(recordings, parts, bundle, [None])[0].timelines
    return score(timelines, parts, material.states, material.window_s)


def _split(recordings: Sequence[Recording], first_test: int, plan: Plan) -> Split:
    parts = labelled(recordings, plan.rest)
    if first_test == len(recordings):
        states_of(parts)
        return hold_out(recordings, parts, plan.hold_out)
    taught, held_out = ([p for p in parts if (p.recording >= first_test) == side] for side in (False, True))
    if not taught or not held_out:
        raise LessonError(
            f"{recordings[first_test * bool(taught)].path} has no labels; add some with `fusionnet label add`"
        )
    if new := sorted(seconds_of(held_out).keys() - seconds_of(taught).keys()):
        raise LessonError(f"{new[0]!r} is a label of the test recordings, and of none that is taught from")
    origins = [moments(recordings, side).keys() for side in (taught, held_out)]
    return Split(taught, held_out, is_separate=not origins[0] & origins[1])


def _recorded(recordings: Sequence[Recording], wanted: Sequence[Kind]) -> list[Kind]:
    found = [kind for kind in KINDS if any(kind in one.survey.kinds for one in recordings)]
    if lacking := [kind for kind in wanted if kind not in found]:
        raise LessonError(
            f"there is no {lacking[0]} in the recordings; they have {', '.join(found) or 'no input'}"
        )
    return [kind for kind in found if kind in (wanted or found)]


def _live(examples: Sequence[Example], states: list[str], kinds: list[Kind], plan: Plan) -> list[Kind]:
    """A sensor that some state lacks would tell the states apart by merely being there."""
    lacks = {}
    for kind in kinds:
        counts = np.bincount([one.state for one in examples if kind in one.windows], minlength=len(states))
        if counts.min() < LEAST_EXAMPLES:
            lacks[kind] = f"{states[counts.argmin()]!r} has next to no usable {kind} input"
    if len(lacks) == len(kinds) or (lacks and plan.sensors):
        why = "; ".join(lacks.values()) or "the recordings hold no input"
        raise LessonError(f"{why}. Label more of it, and check that no sensor was off, dark or silent")
    for kind, lack in lacks.items():
        log.warning("leaving out the %s: %s", kind, lack)
    return [kind for kind in kinds if kind not in lacks]


def _fit(
    material: Material, examples: list[Example], kinds: list[Kind], plan: Plan, network: Bundle, folder: Path
) -> list[CurvePoint]:
    """Writes the lesson's own files."""
    steps = window_steps(material.window_s, network.settings)
    throughout = material.examples(steps, late=0, most=4000)  # a change of state is familiar too
    arrays = {name: array for kind in kinds for name, array in familiar(throughout, kind).items()}
    if plan.settings.method != "quick":
        from fusionnet.teaching.deep.training import Course

        course = Course(material, kinds, network, plan.settings.method == "scratch", plan.seed, plan.flip)
        return course.teach(plan.epochs, plan.trials, arrays, folder)
    taught_s = seconds_of(material.split.taught).total()
    heads, curve = fit_heads(examples, kinds, len(material.states), plan.settings.features, taught_s)
    write_heads(heads, arrays, folder)
    return curve


def write_heads(heads: dict[Kind, Head], others: dict[str, np.ndarray], folder: Path) -> None:
    arrays = {f"{kind}.{name}": array for kind, head in heads.items() for name, array in vars(head).items()}
    plain = {name: np.ascontiguousarray(array) for name, array in (others | arrays).items()}
    (folder / ARRAYS).write_bytes(safetensors.numpy.save(plain))


def _sources(recordings: Sequence[Recording], taught: Sequence[Part], out: Path) -> list[Source]:
    sources = []
    for index, one in enumerate(recordings):
        if spans := [(p.span.start_s, p.span.end_s, p.span.label) for p in taught if p.recording == index]:
            path = Path(os.path.relpath(one.path.resolve(), out.resolve())).as_posix()
            sources.append(Source(path=path, origin=one.heading.origin, start_ns=one.start_ns, taught=spans))
    return sources


def write_bundle(about: About, name: str, network: Bundle, folder: Path) -> None:
    """With a copy of the network, so that a later default cannot change what the lesson means."""
    for file in NETWORK_FILES:
        shutil.copyfile(network.folder / file, folder / file)
    trained_on = f"Recordings made on site. The network under it: {network.manifest.trained_on}"
    write_manifest(
        Manifest(name=name, trained_on=trained_on, preprocessing=network.settings, lesson=about), folder
    )
