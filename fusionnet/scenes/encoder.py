"""SigLIP's image tower, run without torch, and the vocabulary's text vectors."""

from pathlib import Path

import cv2
import numpy as np
from onnxruntime import OrtValue
from safetensors import safe_open
from safetensors.numpy import load_file

from fusionnet.errors import SceneError
from fusionnet.model.bundle import DAMAGE
from fusionnet.model.graph import Graph, one_thread
from fusionnet.scenes.hub import REPOSITORY
from fusionnet.scenes.vocabulary import LABELS

GRAPH = Path(__file__).parent / "siglip-image.onnx"  # holds no weights
LABEL_VECTORS = Path(__file__).parent / "labels.safetensors"  # each already times SigLIP's logit scale
PREFIX = "vision_model."
SIZE_PX = 224


class SceneEncoder:
    def __init__(self, weights: Path) -> None:
        options = one_thread()
        try:
            with safe_open(weights, "numpy") as file:
                names = [name for name in list(file.keys()) if name.startswith(PREFIX)]
                values = [OrtValue.ortvalue_from_numpy(file.get_tensor(name)) for name in names]
            options.add_external_initializers(names, values)
            self._graph = Graph(GRAPH.read_bytes(), options)
        except DAMAGE as error:
            raise SceneError(
                f"{weights.resolve()} is not {REPOSITORY}; delete it, and run: fusionnet models fetch"
            ) from error
        vectors = load_file(LABEL_VECTORS)
        self._labels = np.array([vectors[label] for label in LABELS], np.float32)

    def embed(self, picture: np.ndarray) -> np.ndarray:
        """An RGB picture of any size to a unit vector."""
        square = cv2.resize(picture, (SIZE_PX, SIZE_PX), interpolation=cv2.INTER_AREA)
        vector = self._graph((square.transpose(2, 0, 1)[None] / 127.5 - 1).astype(np.float32))[0][0]
        return np.asarray(vector / np.linalg.norm(vector))

    def logits(self, picture: np.ndarray) -> np.ndarray:
        """How well each of LABELS fits."""
        return np.asarray(self._labels @ self.embed(picture))
