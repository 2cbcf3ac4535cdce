"""Other models, taught on the same moments as a lesson, to compare it with."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from fusionnet.evaluation.timelines import Predictor
from fusionnet.lessons.about import About
from fusionnet.teaching.examples import Example, Windows
from fusionnet.teaching.linear import vectors_of

VARIANTS = ("CNN only", "LSTM only", "GRU only")
_MOST_FOREST_EXAMPLES = 6000

Baseline = Callable[[Sequence[Example], About], Predictor]


def random_forest(examples: Sequence[Example], about: About) -> Predictor:
    """On all the sensors' pooled features at once. Those of a sensor that is missing are unknown to it."""
    features = about.settings.features
    sizes = {
        kind: vectors_of(
            kind, next(one.windows[kind] for one in examples if kind in one.windows), features
        ).shape[1]
        for kind in about.sensors
    }

    def table(moments: Sequence[Windows]) -> np.ndarray:
        rows = np.full((len(moments), sum(sizes.values())), np.nan, np.float32)
        for row, windows in zip(rows, moments, strict=True):
            for kind, own in zip(sizes, np.split(row, np.cumsum(list(sizes.values()))[:-1]), strict=True):
                if kind in windows:
                    own[:] = vectors_of(kind, windows[kind], features).mean(0)
        return rows

    examples = examples[:: -(-len(examples) // _MOST_FOREST_EXAMPLES)]
    forest = RandomForestClassifier(class_weight="balanced", random_state=about.seed, n_jobs=-1)
    forest.fit(table([one.windows for one in examples]), [one.state for one in examples])
    return lambda moments: np.asarray(
        forest.predict_proba(table(moments)) @ np.eye(len(about.states))[forest.classes_]
    )


def baselines() -> dict[str, Baseline | None]:
    """None for one that needs the `train` extra."""
    found: dict[str, Baseline | None] = dict.fromkeys(VARIANTS)
    with suppress(ModuleNotFoundError):
        from fusionnet.teaching.deep.variants import fit_variant

        found = {name: partial(fit_variant, name.split()[0]) for name in VARIANTS}
    return found | {"Random forest": random_forest}
