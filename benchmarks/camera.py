"""Accuracy from the camera alone."""

import csv
from functools import partial
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
from scipy.io import loadmat

from benchmarks.report import has, shares
from fusionnet.evaluation.spans import Tally, accuracy, calibration_error, changes, labels_at
from fusionnet.offline import classify
from sensors.files.feed import read_files
from sensors.files.labels import read_labels
from sensors.files.video import read_pictures
from sensors.recordings.labels import Span
from tests.support import footage
from tests.support.footage import filmed, heard, to_and_fro

ROOM_LABELS = Path(__file__).parent / "labels/rooms.csv"
VARIANTS = {
    "at 5 fps": (5, None),
    "at 30 fps": (30, footage.grainy),
    "at 320x240": (10, lambda picture, _: cv2.resize(picture, (320, 240), interpolation=cv2.INTER_AREA)),
    "mirrored": (10, lambda picture, _: cv2.flip(picture, 1)),
    "grey": (10, footage.grey),
    "at 15% brightness with noise": (10, footage.dim),
    "under colour fades": (10, footage.colour_fades),
    "under a moving projection": (10, footage.projection),
}


def _timer(spans, t_s, after_s):
    """The baseline. It takes presence from the labels, so no detector could serve it better."""
    if any(span.label == "Idle" and span.start_s <= t_s < span.end_s for span in spans):
        return "Idle"
    arrived_s = max((span.end_s for span in spans if span.label == "Idle" and span.end_s <= t_s), default=0)
    return "Engaged" if t_s - arrived_s >= after_s else "Exploratory"


def _summary(tally):
    recalls = ", ".join(f"{state} {tally.recall(state):.1%}" for state in tally.states)
    return f"accuracy {tally.accuracy:.1%}, presence {tally.presence:.1%}; recall {recalls}"


def _calibration(runs):
    sure = [
        (
            max(reading.probabilities.values()),
            max(reading.probabilities, key=reading.probabilities.get) == label,
        )
        for readings, spans in runs
        for reading in readings
        if len(near := labels_at(reading.t, spans)) == 1
        for label in near
    ]
    return f"calibration error {calibration_error(*zip(*sure, strict=True)):.1%}"


def rooms(bundle, data):
    labels, runs = {}, []
    with ROOM_LABELS.open() as file:
        for row in csv.DictReader(file):
            labels.setdefault(row["clip"], []).append(
                Span(float(row["start"]), float(row["end"]), row["label"])
            )
    for name, spans in labels.items():
        runs.append((list(classify(read_files(data / f"people-clips/rooms/{name}.mp4"), bundle)), spans))
        yield f"real, {name}: {_summary(Tally.of([(r.t, r.state) for r in runs[-1][0]], spans))}"

    def total(state_of, **tolerance):
        return Tally.joined(
            Tally.of([(r.t, state_of(r, spans)) for r in readings], spans, **tolerance)
            for readings, spans in runs
        )

    yield f"real, rooms: {_summary(total(lambda r, _: r.state))}; {_calibration(runs)}"
    yield f"real, rooms, no tolerance: {_summary(total(lambda r, _: r.state, tolerance_s=0))}"
    for after_s in (2, 4, 8, np.inf):
        timed = total(lambda r, spans, after_s=after_s: _timer(spans, r.t, after_s))
        yield f"real, rooms, perfect presence and a timer of {after_s} s: {_summary(timed)}"


def visitors(bundle, data):
    readings = list(classify(read_files(data / footage.CLIP), bundle))
    moments, spans = [(r.t, r.state) for r in readings], read_labels(data / "visitors/one-by-one.labels.csv")
    strict, found = accuracy(moments, spans, tolerance_s=0), changes(moments)
    yield f"real, one-by-one: {accuracy(moments, spans):.1%}, and {strict:.1%} with no tolerance"
    yield f"real, one-by-one: {len(found) - 1} changes against {len(spans) - 1}"
    yield f"real, one-by-one: {_calibration([(readings, spans)])}"
    empty = [span for span in spans if span.label == "Idle"]
    for name, times_s, idle in (
        ("noticed", [span.end_s for span in empty[:-1]], False),
        ("Idle", [span.start_s for span in empty[1:]], True),
    ):
        delays_s = [
            next(t for t, state in moments if t >= at and (state == "Idle") == idle) - at for at in times_s
        ]
        yield f"real, one-by-one: {name} after at most {max(delays_s):.2f} s"


def _variant(name, bundle, data):
    frames_per_s, effect = VARIANTS[name]
    pictures = chain.from_iterable(
        [picture] * ((n + 1) * frames_per_s // 10 - n * frames_per_s // 10)
        for n, (_, picture) in enumerate(read_pictures(data / footage.CLIP))
    )
    moments = heard(bundle, filmed(pictures, frames_per_s, effect))
    score = accuracy(moments, read_labels(data / "visitors/one-by-one.labels.csv"))
    yield f"altered, one-by-one {name}: {score:.1%}, {len(changes(moments)) - 1} changes"


variants = [partial(_variant, name) for name in VARIANTS]


def empty_hour(bundle, data):
    """At 5 fps, with a portrait on the wall, and another kind of light each minute."""
    lights = [footage.colour_fades, footage.projection, footage.dim, footage.flashes, footage.grainy]
    portrait = footage.portrait(data)
    room = [footage.hung(frame, portrait, (0.18, 0.05, 0.38, 0.62)) for frame in footage.gallery(data, 50)]
    messages = filmed(
        to_and_fro(room, 5 * 3600), 5, lambda p, t_s: lights[int(t_s / 60) % len(lights)](p, t_s)
    )
    found = [state for _, state in changes((t, state != "Idle") for t, state in heard(bundle, messages))]
    yield f"altered, an hour of empty room under changing light: {sum(found)} false visitors"


def silhouettes(bundle, data):
    """Weizmann's outlines of real people, filled with plain cloth and set in a real room for 8 s."""
    if not has(path := data / "weizmann/original_masks.mat"):
        return
    masks, room = loadmat(path, simplify_cells=True)["original_masks"], footage.gallery(data, 1)[0]
    room = cv2.resize(room, (360, 288))
    for action in ("jack", "pjump", "wave2", "wave1", "bend", "walk"):
        states = []
        for index, name in enumerate(name for name in masks if name.split("_")[1] in (action, f"{action}1")):
            top, trousers = np.random.default_rng(index).integers(10, 130, (2, 3))
            waist = 2 * int(np.nonzero(masks[name])[0].mean())
            cloth = np.where(np.arange(288)[:, None, None] < waist, top, trousers // 2)
            alphas = [
                cv2.resize(np.float32(mask), (360, 288))[..., None] for mask in masks[name].transpose(2, 0, 1)
            ]
            shots = [(room * (1 - alpha) + cloth * alpha).astype(np.uint8) for alpha in alphas]
            moments = heard(bundle, filmed([room] * 25 + to_and_fro(shots, 200), 25, footage.grainy))
            states += [state for t, state in moments if t > 3.5]
        yield f"composed, silhouettes that {action}: {shares(states)}"


def signing(bundle, data):
    """Small gestures, from the two signs that training holds out."""
    states = []
    for path in sorted(data.glob("people-clips/signing/*"))[-2:]:
        pictures = to_and_fro([picture for _, picture in read_pictures(path)], 300)
        states += [state for t, state in heard(bundle, filmed(pictures, 30)) if t > 3.5]
    yield f"real, signing: {shares(states)}"
