"""SigLIP's two towers, which put pictures and words in one space."""

import string
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from sentencepiece import SentencePieceProcessor

from fusionnet.model.graph import softmax
from fusionnet.model.hub import SCENE_WEIGHTS, SCENE_WORDS, OnProgress
from fusionnet.model.transformer import SIGLIP, Transformer, linear, normed, patches, unit
from sensors.preprocessing.camera import resized

SIZE_PX, _PATCH_PX = 224, 16
_TOKENS, _END = 64, 1  # it pads with the token that ends a text
_HEAD_SIZE = 64


class SceneEncoder:
    def __init__(self, folder: Path | None = None, on_progress: OnProgress | None = None) -> None:
        with SCENE_WEIGHTS.reading(SCENE_WEIGHTS.find(folder, on_progress), "vision_model.") as weights:
            self._blocks, self._weights = Transformer(SIGLIP, weights), cache(weights)
            # The pooling has one fixed query, so its keys fold into one vector for each head.
            matrices, biases = (
                np.split(weights(f"head.attention.in_proj_{part}"), 3) for part in ("weight", "bias")
            )
            query = (matrices[0] @ weights("head.probe").ravel() + biases[0]).reshape(-1, _HEAD_SIZE)
            keys, values = (one.reshape(len(query), _HEAD_SIZE, -1) for one in matrices[1:])
            self._probes = np.einsum("hk,hkw->hw", query, keys) / np.float32(_HEAD_SIZE**0.5)
            self._values, self._value_bias = values.copy(), biases[2]
            self.embed(np.zeros((1, 1, 3), np.uint8))  # reads the other weights

    def embed(self, picture: np.ndarray) -> np.ndarray:
        """An RGB picture of any size to a unit vector."""
        own, pixels = self._weights, resized(picture, SIZE_PX, SIZE_PX) / np.float32(127.5) - 1
        tokens = linear(patches(pixels, _PATCH_PX), own, "embeddings.patch_embedding")
        tokens = normed(
            self._blocks((tokens + own("embeddings.position_embedding.weight"))[None])[0],
            own,
            "post_layernorm",
        )
        gathered = softmax(self._probes @ tokens.T).astype(np.float32) @ tokens
        pooled = linear(
            (self._values @ gathered[..., None]).ravel() + self._value_bias, own, "head.attention.out_proj"
        )
        wide = linear(normed(pooled, own, "head.layernorm"), own, "head.mlp.fc1")
        wide *= 0.5 + 0.5 * np.tanh(np.float32(np.sqrt(2 / np.pi)) * (wide + 0.044715 * wide**3))
        return unit(pooled + linear(wide, own, "head.mlp.fc2"))


class TextEncoder:
    def __init__(self, folder: Path | None = None) -> None:
        with SCENE_WEIGHTS.reading(SCENE_WEIGHTS.find(folder), "text_model.") as weights:
            self._blocks, self._weights = Transformer(SIGLIP, weights), cache(weights)
            self._pieces = SentencePieceProcessor(model_proto=SCENE_WORDS.find(folder).read_bytes())

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """To unit vectors. It was trained on lower case, with no punctuation."""
        own, numbers = self._weights, np.full((len(texts), _TOKENS), _END)
        for row, text in zip(numbers, texts, strict=True):
            plain = " ".join(text.lower().translate(str.maketrans("", "", string.punctuation)).split())
            pieces = self._pieces.encode(plain)[: _TOKENS - 1]
            row[: len(pieces)] = pieces
        tokens = own("embeddings.token_embedding.weight")[numbers] + own(
            "embeddings.position_embedding.weight"
        )
        return unit(linear(normed(self._blocks(tokens)[:, -1], own, "final_layer_norm"), own, "head"))
