"""DINOv2's description of each patch of a picture, made to depend little on the light."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from safetensors.numpy import load_file

from fusionnet.model.hub import PLACE_WEIGHTS, OnProgress
from fusionnet.model.transformer import DINOV2, Transformer, linear, normed, patches, unit
from sensors.preprocessing.camera import resized
from sensors.preprocessing.settings import CameraSettings

ROWS, COLUMNS, SIZE = 12, 20, 256
PROJECTION = Path(__file__).parent / "projection.safetensors"  # maps that users have stored depend on it
_PATCH_PX, _TRAINED_GRID = 14, 37
_LAYERS = (10, 12)  # the earlier tells two doors apart, and the later knows a door in any light
_ZONES = (3, 2)


class PlaceEncoder:
    def __init__(self, folder: Path | None = None, on_progress: OnProgress | None = None) -> None:
        with PLACE_WEIGHTS.reading(PLACE_WEIGHTS.find(folder, on_progress)) as weights:
            self._blocks, self._weights = Transformer(DINOV2, weights).blocks, cache(weights)
            first, *rest = weights("embeddings.position_embeddings")[0]
            planes = np.array(rest).T.reshape(-1, _TRAINED_GRID, _TRAINED_GRID).copy()
            grid = [
                cv2.resize(plane, (COLUMNS, ROWS), interpolation=cv2.INTER_CUBIC).ravel() for plane in planes
            ]
            self._first, self._positions = weights("embeddings.cls_token")[0] + first, np.array(grid).T

    def tokens(self, picture: np.ndarray) -> np.ndarray:
        """(patches, features). Night pictures have no colour to speak of, so none is used."""
        grey = cv2.cvtColor(resized(picture, COLUMNS * _PATCH_PX, ROWS * _PATCH_PX), cv2.COLOR_RGB2GRAY)
        even = cv2.createCLAHE(2, (4, 4)).apply(cv2.normalize(grey, grey, 0, 255, cv2.NORM_MINMAX))
        pixels = ((even[..., None] / 255 - CameraSettings.mean) / CameraSettings.deviation).astype(np.float32)
        tokens = linear(patches(pixels, _PATCH_PX), self._weights, "embeddings.patch_embeddings.projection")
        tokens, kept = np.concatenate([self._first, tokens + self._positions])[None], []
        for layer, block in enumerate(self._blocks, 1):
            [tokens] = block(tokens)
            if layer in _LAYERS:
                kept.append(unit(normed(tokens[0, 1:], self._weights, "layernorm")))
        return np.concatenate(kept, 1)

    def describe(self, picture: np.ndarray) -> np.ndarray:
        """(ROWS × COLUMNS, SIZE) unit vectors."""
        centre, matrix = _projection()
        return unit((self.tokens(picture) - centre) @ matrix)


@cache
def _projection() -> tuple[np.ndarray, np.ndarray]:
    arrays = load_file(PROJECTION)
    return arrays["centre"].astype(np.float32), arrays["matrix"].astype(np.float32)


def overview(described: np.ndarray) -> np.ndarray:
    """One unit vector for the whole, from a few zones that blend sideways, as a step to the side would."""
    bands = described.reshape(_ZONES[0], -1, COLUMNS, SIZE).mean(1)
    apart = (np.arange(COLUMNS) + 0.5) / COLUMNS * _ZONES[1] - np.arange(_ZONES[1])[:, None] - 0.5
    return unit(unit(np.exp(-0.5 * (apart / 0.45) ** 2, dtype=np.float32) @ bands).ravel())
