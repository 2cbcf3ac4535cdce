"""The published experiment's shares of an image folder, and the figures of a model on them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import log_softmax
from sklearn.metrics import precision_recall_fscore_support

from fusionnet.comparison.compare import Contest
from fusionnet.federation.learning import ABSENT, LDA_SHRINKAGE, Samples, trained
from fusionnet.federation.plan import Plan
from fusionnet.federation.scenes import Scenes, usable
from fusionnet.federation.terms import with_weights
from fusionnet.scenes.features import Backbone
from fusionnet.scenes.folders import Labelled
from fusionnet.scenes.namer import Namer
from fusionnet.teaching.discriminant import discriminants
from fusionnet.teaching.scenes import fit_scenes

Figures = dict[str, float | None]


@dataclass(frozen=True)
class Share:
    training: Labelled
    test: Labelled


def shares(contest: Contest, clients: int, alpha: float | None) -> list[Share]:
    """Each class goes to the clients evenly, or in proportions from a Dirichlet. Its test images go alike."""
    rng, found = np.random.default_rng(contest.seed), [Share({}, {}) for _ in range(clients)]
    for label in contest.labels:
        parts = rng.dirichlet([alpha] * clients) if alpha else np.full(clients, 1 / clients)
        takers = rng.permutation(clients)
        for side in ("training", "test"):
            paths = [path for path, own in getattr(contest, side).items() if own == label]
            cuts = (parts.cumsum()[:-1] * len(paths)).round().astype(int)
            for taker, places in zip(takers, np.split(rng.permutation(len(paths)), cuts), strict=True):
                getattr(found[taker], side).update({paths[place]: label for place in places})
    return found


class Trial:
    def __init__(
        self,
        contest: Contest,
        divided: list[Share],
        plan: Plan,
        scenes: Scenes,
        backbone: Backbone,
        least: int,
    ) -> None:
        self._contest, self._shares, self._plan, self._scenes = contest, divided, plan, scenes
        self._vectors = backbone.of_files([*contest.training, *contest.test])
        self.used = [list(usable(share.training, backbone, least)) for share in divided]  # by each client

    def figures(self, namer: Namer, test: Labelled | None = None) -> Figures:
        """Precision and recall are means over the classes that are there. `unsure` is no answer here."""
        if not (test := self._contest.test if test is None else test):
            return dict.fromkeys(("accuracy", "precision", "recall", "loss"))
        samples = self._samples(list(test))
        truth, logs = samples.classes, log_softmax(samples.vectors @ namer.weights + namer.bias, 1)
        precision, recall, *_ = precision_recall_fscore_support(
            truth, logs.argmax(1), labels=np.unique(truth), average="macro", zero_division=0
        )
        return {
            "accuracy": float((logs.argmax(1) == truth).mean()),
            "precision": float(precision),
            "recall": float(recall),
            "loss": float(-logs[np.arange(len(truth)), truth].mean()),
        }

    def centralised(self, by_words: Namer) -> Namer:
        """The LDA of the images that the clients use, or `scenes train` on all of them."""
        if self._plan.method == "lda":
            return self._discriminant([path for own in self.used for path in own])
        training = self._contest.training
        return fit_scenes(training, self._samples(list(training)).vectors, by_words).namer

    def alone(self) -> Iterator[Namer | None]:
        """By the same method and for as long, on all of the client's own images."""
        plan, scenes = self._plan, self._scenes
        for paths in (list(share.training) for share in self._shares):
            if not paths or plan.method == "lda":
                yield self._discriminant(paths) if paths else None
                continue
            samples = self._samples(paths)
            first = scenes.start([samples.counts, samples.sums()])
            head, epochs = first.heads[0], plan.rounds * plan.epochs
            arrays = trained(samples, head, head, first.counts[0], scenes.pace, epochs, 0)
            yield scenes.namer(with_weights([head], arrays)[0], first.extras)

    def agreement(self, one: Namer, other: Namer) -> float:
        vectors = self._samples(list(self._contest.test)).vectors
        first, second = ((vectors @ namer.weights + namer.bias).argmax(1) for namer in (one, other))
        return float((first == second).mean())

    def _samples(self, paths: list[Path]) -> Samples:
        contest = self._contest
        classes = [contest.labels.index(contest.training.get(path) or contest.test[path]) for path in paths]
        return Samples(
            np.array([self._vectors[path] for path in paths]), np.array(classes), len(contest.labels)
        )

    def _discriminant(self, paths: list[Path]) -> Namer:
        """From the images themselves, and not from sums."""
        samples = self._samples(paths)
        centre, spread = samples.vectors.mean(0), samples.vectors.std(0) + 1e-9
        [(weights, bias)] = discriminants(
            (samples.vectors - centre) / spread, samples.classes, samples.count, [LDA_SHRINKAGE]
        )
        bias = np.where(samples.counts > 0, bias - (centre / spread) @ weights, ABSENT)
        return Namer(self._contest.labels, weights / spread[:, None], bias)
