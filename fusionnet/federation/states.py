"""A model of states, federated: a head for each kind of sensor, on the network's frozen features."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fusionnet.federation.learning import ABSENT, Pace, Samples, class_means, lda, lda_sums
from fusionnet.federation.plan import Plan
from fusionnet.federation.subject import Arrays, Holding, Start, WithdrawalError
from fusionnet.lessons.about import About
from fusionnet.lessons.describers import DESCRIBERS, EMBEDDING_SIZE, pooled, row_size
from fusionnet.lessons.judges import Head
from fusionnet.lessons.lesson import window_steps
from fusionnet.model.bundle import MANIFEST, Bundle
from fusionnet.teaching.examples import Material
from fusionnet.teaching.linear import LEAST_SPREAD, vectors_of
from fusionnet.teaching.splits import Split, labelled
from fusionnet.teaching.teach import WARM_UP_S, write_bundle, write_heads
from fusionnet.teaching.tracks import VERSION, extract
from sensors.recordings.recording import Recording
from sensors.samples import Kind

log = logging.getLogger(__name__)

_LARGEST = 16.0  # a feature past this counts as this much in the census
_SHRINKAGE = 0.1
_SURENESS = 60  # the most, in logits, by which a state's own mean favours it
_PARTS = 5  # of each head's census
_REACH = 2.5  # how far from a state's mean gist is familiar, in the usual distances from it


def model_of(network: Bundle) -> str:
    return f"{network.identity.network}/{VERSION}"


def held(plan: Plan, recordings: Sequence[Recording], cache: Path, least: int) -> Holding:
    network, settings = Bundle(), plan.lesson
    if plan.model != model_of(network):
        raise WithdrawalError("it has another version of the network", "install the coordinator's version")
    parts, windows = labelled(recordings), Counter[str]()
    if strange := sorted({part.span.label for part in parts} - set(plan.labels)):
        raise WithdrawalError("it has a label that the coordinator lacks", repr(strange[0]))
    for part in parts:  # windows that overlap are one sample
        windows[part.span.label] += max(int(part.span.length_s / settings.window_s), 1)
    if few := sorted(label for label, count in windows.items() if count < least):
        log.warning("leaving out %s, with fewer than %d separate windows", ", ".join(few), least)
    tracks = extract(recordings, plan.sensors, network, settings.band_hz, cache)
    material = Material(
        tracks, Split([p for p in parts if p.span.label not in few], []), plan.labels, settings.window_s
    )
    steps, heads, census = window_steps(settings.window_s, network.settings), [], []
    examples = material.examples(steps)
    for kind in plan.sensors:
        own = [(window, one.state) for one in examples for window in one.windows.get(kind, ())]
        # A sensor may have been live for only a moment of a state.
        apart = Counter(
            state for *_, state in {(id(w.track), w.end_s // settings.window_s, s) for w, s in own}
        )
        if not (own := [(window, state) for window, state in own if apart[state] >= least]):
            raise WithdrawalError(f"it has no state with {least} separate windows of the {kind}")
        found, classes = [window for window, _ in own], np.array([state for _, state in own])
        heads.append(
            samples := Samples(vectors_of(kind, found, settings.features), classes, len(plan.labels))
        )
        gists = np.array([DESCRIBERS[kind].gist(window.read()) for window in found])
        vectors, gists = (array.clip(-_LARGEST, _LARGEST).astype(float) for array in (samples.vectors, gists))
        census += [*lda_sums(replace(samples, vectors=vectors)), samples.sums(gists), (gists**2).sum(0)]
    return Holding(heads, census, max(len(samples.classes) for samples in heads))


def _tempered(head: Head, is_held: np.ndarray) -> Head:
    """A discriminant is far too sure of itself, which would leave the rounds nothing to work on."""
    factor = min(_SURENESS / float(-head.bias[is_held].min() + 1e-6), 1)
    bias = np.where(is_held, factor * head.bias, ABSENT).astype(np.float32)
    return replace(head, weights=np.float32(factor) * head.weights, bias=bias)


class States:
    sign, bound, pace = MANIFEST, _LARGEST**2, Pace(rate=0.003, pull=300)

    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def start(self, census: Arrays | None) -> Start:
        """From the discriminant that quick teaching would find, so even states that no site has both of."""
        start, count = Start([], [], {}), len(self._plan.labels)
        for index, kind in enumerate(self._plan.sensors):
            size, gist_size = self._sizes(kind)
            zeros = np.zeros((size, count), np.float32)
            head = Head(zeros[:, 0].copy(), zeros[:, 0] + 1, zeros, zeros[0].copy())
            counts, gists = np.ones(count), np.zeros((1, gist_size))
            radius = 1e6  # within which all is familiar
            if census:
                *sums, gist_sums, gist_squares = census[_PARTS * index :][:_PARTS]
                counts = sums[0] = sums[0].round()
                head = _tempered(lda(sums, counts.sum(), _SHRINKAGE, LEAST_SPREAD), counts > 0)
                means = class_means(counts, gist_sums)
                usual = (gist_squares.sum() - counts @ (means**2).sum(1)) / counts.sum()
                gists, radius = means[counts > 0], max(_REACH * max(usual, 0) ** 0.5, 1)
            start.heads.append(head)
            start.counts.append(counts)
            start.extras[f"{kind}.gists"] = gists.astype(np.float32)
            start.extras[f"{kind}.radius"] = np.array([radius], np.float32)
        return start

    def save(self, heads: list[Head], extras: dict[str, np.ndarray], name: str, folder: Path) -> None:
        plan, network = self._plan, Bundle()
        write_heads(dict(zip(plan.sensors, heads, strict=True)), extras, folder)
        least_steps = window_steps(min(WARM_UP_S, plan.lesson.window_s), network.settings)
        about = About(states=plan.labels, sensors=plan.sensors, settings=plan.lesson, least_steps=least_steps)
        write_bundle(about, name, network, folder)

    def _sizes(self, kind: Kind) -> tuple[int, int]:
        describer, rows = DESCRIBERS[kind], np.zeros((1, row_size(kind)))
        return len(
            pooled(rows[:, describer.columns(self._plan.lesson.features)])
        ), describer.GIST + EMBEDDING_SIZE
