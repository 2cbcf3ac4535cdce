"""Runs a recipe's rows on one split of some images."""

import logging
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np

from fusionnet.comparison import classifiers
from fusionnet.comparison.recipes import Recipe
from fusionnet.errors import LessonError
from fusionnet.evaluation.guesses import Guesses
from fusionnet.evaluation.images import Marked
from fusionnet.scenes.features import Backbone, in_parallel
from fusionnet.scenes.folders import Labelled
from fusionnet.teaching.scenes import blocks_of, check_known, classes_of, digest_of, without
from sensors.files.images import read_image

log = logging.getLogger(__name__)

_TEST_BLOCKS, _VALIDATION_BLOCKS = 4, 6


@dataclass
class Contest:
    """Everything is fitted on `training` alone."""

    training: Labelled
    test: Labelled
    seed: int
    labels: list[str] = field(init=False)

    def __post_init__(self) -> None:
        """Without test images, the last quarter of each class is held out."""
        everything = self.training | self.test
        readable = {path for path, _ in in_parallel(lambda path: read_image(path).shape, everything)}
        training, test = (
            {path: own[path] for path in own if path in readable} for own in (self.training, self.test)
        )
        if not self.test:
            blocks = blocks_of(training, _TEST_BLOCKS)
            test = {
                path: training[path]
                for path, block in zip(training, blocks, strict=True)
                if block == _TEST_BLOCKS - 1
            }
            training = {path: label for path, label in training.items() if path not in test}
        self.training, self.labels = training, classes_of(training)
        if not test or len(training) < 2 * len(self.labels):
            raise LessonError("there are too few images to compare on; give each class four or more")
        self.test = without(test, set(map(digest_of, training)))
        check_known(self.test, self.labels)
        if untested := sorted(set(self.labels) - set(self.test.values())):
            log.warning("%d classes have no test image, such as %r", len(untested), untested[0])

    def rows(
        self, recipe: Recipe, backbone: Callable[[str], Backbone], epochs: int
    ) -> Iterator[tuple[str, Marked]]:
        classes = np.array([self.labels.index(label) for label in self.training.values()])
        for joined, lda in product(recipe.backbones, recipe.lda):
            parts = [backbone(name) for name in joined.split("+")]
            found = [part.of_files([*self.training, *self.test]) for part in parts]
            training, test = (
                np.hstack([[own[path] for path in paths] for own in found])
                for paths in (self.training, self.test)
            )
            with warnings.catch_warnings(action="ignore"):  # of a class with one image
                reducer = classifiers.reducer(lda).fit(training, classes)
            training, test = reducer.transform(training), reducer.transform(test)
            for name in recipe.classifiers:
                began_s = time.monotonic()
                odds = classifiers.probabilities(name, training, classes, test, self.seed)
                yield (
                    ", ".join(["+".join(part.name for part in parts), *["LDA"] * lda, name]),
                    self._marked(odds, began_s),
                )
        for regime in recipe.regimes:
            from fusionnet.comparison.regimes import run_regime
            from fusionnet.teaching.deep.loop import Case

            is_last = blocks_of(self.training, _VALIDATION_BLOCKS) == _VALIDATION_BLOCKS - 1
            cases, began_s = (
                list(map(Case[Path], self.training, classes.tolist(), is_last.tolist())),
                time.monotonic(),
            )
            odds = run_regime(
                regime, recipe.network, cases, len(self.labels), list(self.test), epochs, self.seed
            )
            yield (
                f"{'small CNN' if regime == 'scratch' else recipe.network}, {regime}",
                self._marked(odds, began_s),
            )

    def _marked(self, odds: np.ndarray, began_s: float) -> Marked:
        took_s, truth = (
            time.monotonic() - began_s,
            np.array([self.labels.index(label) for label in self.test.values()]),
        )
        marked = Marked.of(
            list(self.test), Guesses(self.labels, truth, odds.argmax(1), odds, np.ones(len(truth)))
        )
        marked.figures["training_s"] = took_s
        return marked
