"""The figures of any classifier."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

NO_CHOICE = -1


@dataclass(frozen=True)
class Guesses:
    """Of anything that has one right class."""

    classes: list[str]
    truth: np.ndarray
    chosen: np.ndarray  # may be NO_CHOICE
    probabilities: np.ndarray
    weights: np.ndarray

    @property
    def confusion(self) -> np.ndarray:
        """Rows are the labels, and columns the choices, with a last one for no choice."""
        counts = np.zeros((len(self.classes), len(self.classes) + 1))
        np.add.at(counts, (self.truth, self.chosen), self.weights)
        return counts

    def per_class(self) -> dict[str, dict[str, float | None]]:
        """For each class that occurs, against all the others."""
        from sklearn.metrics import roc_auc_score

        counts, figures = self.confusion, {}
        for index in np.unique(self.truth):
            hits, own, said = counts[index, index], counts[index].sum(), counts[:, index].sum()
            others = np.delete(counts, index, 0).sum()
            figures[self.classes[index]] = {
                "precision": float(hits / said) if said else 0.0,
                "sensitivity": float(hits / own),
                "specificity": float(1 - (said - hits) / others) if others else None,
                "f1": float(2 * hits / (own + said)),
                "auc": float(
                    roc_auc_score(
                        self.truth == index, self.probabilities[:, index], sample_weight=self.weights
                    )
                )
                if others
                else None,
            }
        return figures

    def figures(self) -> dict[str, float | None]:
        """Those of `per_class` are its means. None stands for one that these labels leave undefined."""
        from sklearn.metrics import cohen_kappa_score, matthews_corrcoef

        rows, has_two = list(self.per_class().values()), len(np.unique(self.truth)) > 1
        errors = self.probabilities - np.eye(len(self.classes))[self.truth]
        means = {name: [row[name] for row in rows if row[name] is not None] for name in rows[0]}
        return {
            "accuracy": self.accuracy,
            **{name: fmean(own) if own else None for name, own in means.items()},  # type: ignore[arg-type]
            "mcc": float(matthews_corrcoef(self.truth, self.chosen, sample_weight=self.weights))
            if has_two
            else None,
            "kappa": float(cohen_kappa_score(self.truth, self.chosen, sample_weight=self.weights))
            if has_two
            else None,
            "mae": float(np.average(np.abs(errors).mean(1), weights=self.weights)),
            "mse": (mse := float(np.average((errors**2).mean(1), weights=self.weights))),
            "rmse": mse**0.5,
        }

    @property
    def accuracy(self) -> float:
        return float(np.average(self.truth == self.chosen, weights=self.weights))
