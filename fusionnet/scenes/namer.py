"""From a picture's vector to its scene: by the built-in labels, by the user's words, or as taught."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import safetensors.numpy
from pydantic import AfterValidator, BaseModel

from fusionnet.model.graph import softmax
from fusionnet.model.stored import opened
from fusionnet.scenes.features import Vectors, label_vectors
from fusionnet.scenes.vocabulary import LABELS, NO_SCENES, OUTDOORS
from fusionnet.scenes.words import UNSURE, checked

LABEL_VECTORS = Path(__file__).parent / "labels.safetensors"
MANIFEST, ARRAYS = "scenes.json", "scenes.safetensors"
TEXT_SCALE = 117.3  # from a cosine to a logit, as SigLIP learned it
ORDINARY = "(an ordinary photo)"  # the name of the mean of many, among the label vectors
_FAVOUR = 0.33  # of a label's likeness to that, which is taken off, since some labels fit everything a little
# In cosines. No label fits under the first, or if a built-in label, or what is no scene, leads by these.
_LEAST_FIT, _OUTDONE, _NO_SCENE = 0.015, 0.055, 0.03


@cache
def _built_in() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    vectors = safetensors.numpy.load_file(LABEL_VECTORS)
    scenes, others = (np.array([vectors[one] for one in own], np.float32) for own in (LABELS, NO_SCENES))
    return scenes, others, vectors[ORDINARY].astype(np.float32)


def ordinary_picture() -> np.ndarray:
    return _built_in()[2]


@dataclass(frozen=True)
class Naming:
    scene: str
    setting: Literal["indoor", "outdoor"]
    scores: dict[str, float]  # of every label, the best first

    def details(self) -> dict[str, object]:
        top = [{"label": label, "score": round(score, 4)} for label, score in list(self.scores.items())[:5]]
        return {"scene": self.scene, "setting": self.setting, "top": top}


class Manifest(BaseModel):
    format: Literal[1] = 1
    labels: Annotated[list[str], AfterValidator(checked)]
    least_likeness: float  # to the nearest class's mean picture, below which nothing fits
    taught: list[str]  # digests of the images, so that they are never scored


@dataclass(frozen=True)
class Namer:
    labels: Sequence[str]
    weights: np.ndarray  # (features, labels)
    bias: np.ndarray
    examples: tuple[np.ndarray, Manifest] | None = None  # each class's mean picture, if it was taught

    @classmethod
    def built_in(cls) -> "Namer":
        return cls._of_texts(LABELS, _built_in()[0])

    @classmethod
    def of_words(cls, labels: Sequence[str], folder: Path | None, vectors: Vectors) -> "Namer":
        return cls._of_texts(labels, label_vectors(labels, folder, vectors))

    @classmethod
    def _of_texts(cls, labels: Sequence[str], texts: np.ndarray) -> "Namer":
        return cls(labels, TEXT_SCALE * texts.T, -_FAVOUR * TEXT_SCALE * texts @ _built_in()[2])

    @classmethod
    def load(cls, folder: Path) -> "Namer":
        with opened(folder, MANIFEST, "scenes train"):
            manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
            arrays = safetensors.numpy.load_file(folder / ARRAYS)
            namer = cls(manifest.labels, arrays["weights"], arrays["bias"], (arrays["means"], manifest))
            if not np.isfinite(list(namer.name(_built_in()[0][0]).scores.values())).all():
                raise ValueError("its weights are not numbers")
        return namer

    def save(self, folder: Path) -> None:
        assert self.examples
        arrays = {"weights": self.weights, "bias": self.bias, "means": self.examples[0]}
        plain = {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}
        (folder / ARRAYS).write_bytes(safetensors.numpy.save(plain))
        (folder / MANIFEST).write_text(self.examples[1].model_dump_json(indent=1) + "\n", "utf-8")

    def name(self, vector: np.ndarray) -> Naming:
        logits, (scenes, others) = (
            vector @ self.weights + self.bias,
            (own @ vector for own in _built_in()[:2]),
        )
        if self.examples:
            fits = (self.examples[0] @ vector).max() >= self.examples[1].least_likeness
        else:
            fits = (logits - self.bias).max() / TEXT_SCALE > max(
                _LEAST_FIT, scenes.max() - _OUTDONE, others.max() - _NO_SCENE
            )
        scores = dict(
            sorted(zip(self.labels, softmax(logits).tolist(), strict=True), key=lambda one: -one[1])
        )
        is_outdoor = softmax(TEXT_SCALE * scenes) @ np.array(OUTDOORS) > 0.5
        return Naming(next(iter(scores)) if fits else UNSURE, "outdoor" if is_outdoor else "indoor", scores)


def choose_namer(
    labels: Sequence[str], classifier: Path | None, folder: Path | None, vectors: Vectors
) -> Namer:
    if labels:
        return Namer.of_words(labels, folder, vectors)
    return Namer.load(classifier) if classifier else Namer.built_in()
