"""The two ways in which a lesson decides: linear heads on frozen features, or a network of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from fusionnet.lessons.about import About
from fusionnet.lessons.describers import DESCRIBERS, EMBEDDING_SIZE, Percept, pooled
from fusionnet.model.graph import Graph, softmax
from sensors.preprocessing.camera import normalised, squared
from sensors.preprocessing.settings import CameraSettings
from sensors.samples import Kind

PICTURE = CameraSettings(size_px=112)  # for a lesson's own CNN, which so costs a quarter of the other
_DOUBT = 0.01  # that a sensor keeps however sure it is, so that the others can outvote it
_FARTHEST = 5  # deviations


class Judge(Protocol):
    def opinion(
        self, kind: Kind, rows: np.ndarray, percept: Percept, memory: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """One device's opinion and next memory, given its window of rows and its newest step."""

    def probabilities(self, opinions: Mapping[Kind, Sequence[np.ndarray]]) -> np.ndarray: ...


@dataclass(frozen=True)
class Head:
    centre: np.ndarray
    spread: np.ndarray
    weights: np.ndarray  # (features, states)
    bias: np.ndarray

    def inputs(self, vectors: np.ndarray) -> np.ndarray:
        return standardised(vectors, self.centre, self.spread)

    def logits(self, vectors: np.ndarray) -> np.ndarray:
        return np.asarray(self.inputs(vectors) @ self.weights + self.bias)


def standardised(vectors: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    scaled = np.asarray((vectors - centre) / spread)
    return scaled.clip(-_FARTHEST, _FARTHEST, out=scaled)


def evidence(probabilities: np.ndarray) -> np.ndarray:
    """What can be added up over sensors."""
    return np.asarray(np.log(probabilities + _DOUBT / probabilities.shape[-1]))


def weighed(opinions: Mapping[Kind, Sequence[np.ndarray]]) -> np.ndarray:
    """Kinds of sensor are taken as independent evidence, and devices of one kind are not."""
    return softmax(np.sum([np.mean(each, 0) for each in opinions.values()], 0))


class LinearJudge:
    def __init__(self, about: About, arrays: Mapping[str, np.ndarray]) -> None:
        self._features = about.settings.features
        self.heads = {
            kind: Head(**{part: arrays[f"{kind}.{part}"] for part in Head.__annotations__})
            for kind in about.sensors
        }

    def opinion(
        self, kind: Kind, rows: np.ndarray, percept: Percept, memory: np.ndarray | None
    ) -> tuple[np.ndarray, None]:
        vector = pooled(rows[:, DESCRIBERS[kind].columns(self._features)])
        return evidence(softmax(self.heads[kind].logits(vector))), None

    def probabilities(self, opinions: Mapping[Kind, Sequence[np.ndarray]]) -> np.ndarray:
        return weighed(opinions)


class NetworkJudge:
    def __init__(self, about: About, folder: Path) -> None:
        self._kinds = about.sensors
        self._graphs = {kind: Graph(folder / f"lesson-{kind}.onnx") for kind in about.sensors}
        self._fusion = Graph(folder / "lesson-fusion.onnx")

    def opinion(
        self, kind: Kind, rows: np.ndarray, percept: Percept, memory: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        graph, signal = self._graphs[kind], rows[-1, : DESCRIBERS[kind].SIGNAL].astype(np.float32)
        memory = np.zeros(graph.input_shapes[2], np.float32) if memory is None else memory
        pictures = (
            []
            if percept.picture is None
            else [normalised(squared(percept.picture, PICTURE.size_px), PICTURE)[None]]
        )
        embedding, memory = graph(percept.step[None, None], signal[None, None], memory, *pictures)
        return embedding[0], memory

    def probabilities(self, opinions: Mapping[Kind, Sequence[np.ndarray]]) -> np.ndarray:
        embeddings = [np.mean(opinions.get(kind) or [np.zeros(EMBEDDING_SIZE)], 0) for kind in self._kinds]
        present = [kind in opinions for kind in self._kinds]
        return softmax(
            self._fusion(np.array([embeddings], np.float32), np.array([present], np.float32))[0][0]
        )
