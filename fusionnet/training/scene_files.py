"""Rebuilds the scene lane's two shipped files. Run this module after changing the vocabulary."""

from collections.abc import Iterable

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor, nn
from transformers import AutoTokenizer, SiglipModel

from fusionnet.network.export import export_graph
from fusionnet.scenes import encoder, hub
from fusionnet.scenes.vocabulary import LABELS

_PROMPTS = ("a photo of a {}.", "a photo taken in a {}.", "a wide view of a {}.", "{}")


class _ImageTower(nn.Module):
    def __init__(self, model: SiglipModel) -> None:
        super().__init__()
        self.vision_model = model.vision_model

    def forward(self, pixels: Tensor) -> Tensor:
        pooled: Tensor = self.vision_model(pixels).pooler_output
        return pooled


def load_siglip() -> SiglipModel:
    return SiglipModel.from_pretrained(hub.REPOSITORY, revision=hub.REVISION, attn_implementation="eager")


@torch.no_grad()
def label_vectors(model: SiglipModel, labels: Iterable[str]) -> dict[str, np.ndarray]:
    tokenizer = AutoTokenizer.from_pretrained(hub.REPOSITORY, revision=hub.REVISION)
    found = {}
    for label in labels:
        texts = [prompt.format(label) for prompt in _PROMPTS]
        tokens = tokenizer(texts, padding="max_length", max_length=64, return_tensors="pt").input_ids
        vector = nn.functional.normalize(model.text_model(tokens).pooler_output, dim=1).mean(0)
        found[label] = (vector / vector.norm() * model.logit_scale.exp()).half().numpy()
    return found


def main() -> None:
    model = load_siglip()
    example = torch.zeros(1, 3, encoder.SIZE_PX, encoder.SIZE_PX)
    export_graph(_ImageTower(model), (example,), hub.find_weights(), "", encoder.GRAPH)
    encoder.LABEL_VECTORS.write_bytes(safetensors.numpy.save(label_vectors(model, LABELS)))


if __name__ == "__main__":
    main()
