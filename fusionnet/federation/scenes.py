"""A scene classifier, federated."""

import logging
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from fusionnet.federation.learning import Pace, Samples, class_means
from fusionnet.federation.plan import Plan
from fusionnet.federation.subject import Arrays, Holding, Start, WithdrawalError
from fusionnet.lessons.judges import Head
from fusionnet.model.hub import SCENE_WEIGHTS
from fusionnet.model.transformer import unit
from fusionnet.scenes.features import Backbone
from fusionnet.scenes.folders import Labelled
from fusionnet.scenes.namer import MANIFEST, Manifest, Namer, ordinary_picture
from fusionnet.teaching.scenes import digest_of

log = logging.getLogger(__name__)

MODEL = f"{SCENE_WEIGHTS.repository}@{SCENE_WEIGHTS.revision[:8]}"
_SPREAD = 0.1  # so wide that no feature of a real picture is clipped
_WORDS, _MEANS = 0.5, 30  # how much the labels' words and the classes' means count at the start
_LEAST_LIKENESS = 0.5


def usable(images: Labelled, backbone: Backbone, least: int) -> dict[Path, np.ndarray]:
    """Each picture once, however often it was copied, and only classes that have `least` of them."""
    found = backbone.of_files(list(images))
    paths = list({digest_of(path): path for path in found}.values())
    sizes = Counter(images[path] for path in paths)
    if few := sorted(label for label, size in sizes.items() if size < least):
        log.warning("leaving out %d classes with fewer than %d images, such as %r", len(few), least, few[0])
    return {path: found[path] for path in paths if sizes[images[path]] >= least}


def held(plan: Plan, images: Labelled, backbone: Backbone, least: int) -> Holding:
    if plan.model != MODEL:
        raise WithdrawalError(
            "it has another version of the scene model", "install the coordinator's version"
        )
    if strange := sorted(set(images.values()) - set(plan.labels)):
        raise WithdrawalError("it has a label that the coordinator lacks", repr(strange[0]))
    if not (found := usable(images, backbone, least)):
        raise WithdrawalError(f"it has no class with {least} different images")
    classes = np.array([plan.labels.index(images[path]) for path in found])
    samples = Samples(np.array(list(found.values())), classes, len(plan.labels))
    return Holding([samples], [samples.counts, samples.sums()], len(classes))


def class_pictures(sums: Arrays) -> dict[str, np.ndarray]:
    """Each class's mean, from its count and its sum."""
    return {"means": unit(sums[1] + 1e-9) * (sums[0] > 0.5)[:, None]}


class Scenes:
    sign, bound, pace = MANIFEST, 1.01, Pace(rate=0.1, pull=30)  # a picture's vector has length 1

    def __init__(self, plan: Plan, by_words: Callable[[], Namer]) -> None:
        self._labels, self.by_words = plan.labels, by_words

    def start(self, census: Arrays | None) -> Start:
        words, counts, centre = self.by_words(), np.ones(len(self._labels)), ordinary_picture()
        weights, bias, extras = _WORDS * words.weights, _WORDS * words.bias, {}
        if census:
            counts, means, extras = census[0].round(), class_means(*census), class_pictures(census)
            centre, is_held = census[1].sum(0) / counts.sum(), counts > 0
            # Names such as "room 2" say nothing, which shows in how they name the classes' mean pictures.
            named = (unit(means[is_held]) @ words.weights + words.bias).argmax(1)
            if (named == np.flatnonzero(is_held)).mean() < 0.6:
                weights, bias = 0 * weights, 0 * bias
            # The nearest mean tells apart even classes that no one site has both of.
            apart = (means - centre) * is_held[:, None]
            weights, bias = weights + _MEANS * apart.T, bias - _MEANS * (apart * (means + centre)).sum(1) / 2
        arrays = centre, np.full_like(centre, _SPREAD), _SPREAD * weights, bias + centre @ weights
        return Start([Head(*(array.astype(np.float32) for array in arrays))], [counts], extras)

    def namer(self, head: Head, extras: dict[str, np.ndarray]) -> Namer:
        """Without the classes' means, it is never unsure."""
        weights = head.weights / head.spread[:, None]
        manifest = Manifest(labels=self._labels, least_likeness=_LEAST_LIKENESS if extras else -1, taught=[])
        return Namer(
            self._labels,
            weights,
            head.bias - head.centre @ weights,
            (extras.get("means", 0 * weights.T), manifest),
        )

    def save(self, heads: list[Head], extras: dict[str, np.ndarray], name: str, folder: Path) -> None:
        self.namer(heads[0], extras).save(folder)
