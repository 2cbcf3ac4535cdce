"""Networks with one kind of layer, over the features of each step, as baselines for a lesson."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from fusionnet.evaluation.timelines import Predictor
from fusionnet.lessons.about import About
from fusionnet.lessons.describers import DESCRIBERS, EMBEDDING_SIZE
from fusionnet.network.fusion import Fusion
from fusionnet.teaching.deep.loop import DEVICE, cases_of, embedded, fit, on_device, padded, probabilities
from fusionnet.teaching.deep.network import Scaled
from fusionnet.teaching.examples import Example, Windows
from fusionnet.teaching.tracks import Window
from sensors.samples import Kind

_EPOCHS = 30


class _Encoder(nn.Module):
    def __init__(self, layer: str, rows: np.ndarray) -> None:
        super().__init__()
        size, self.scaled = rows.shape[1], nn.Sequential(Scaled(rows), nn.Dropout(0.2))
        self.layer: nn.Module
        if layer == "CNN":
            wide = nn.Conv1d(EMBEDDING_SIZE, EMBEDDING_SIZE, 5, padding=4, dilation=2)
            self.layer = nn.Sequential(
                nn.Conv1d(size, EMBEDDING_SIZE, 3, padding=1), nn.ReLU(), wide, nn.ReLU()
            )
        else:
            self.layer = {"LSTM": nn.LSTM, "GRU": nn.GRU}[layer](size, EMBEDDING_SIZE, batch_first=True)

    def forward(self, rows: Tensor) -> Tensor:
        rows = self.scaled(rows)
        is_recurrent = isinstance(self.layer, nn.RNNBase)
        outputs: Tensor = (
            self.layer(rows)[0] if is_recurrent else self.layer(rows.transpose(1, 2)).transpose(1, 2)
        )
        return outputs.mean(1)


def fit_variant(layer: str, examples: Sequence[Example], about: About) -> Predictor:
    """None is shown the branches' embeddings, and only the CNN the picture CNN's features."""
    torch.manual_seed(about.seed)
    has_cnn = layer == "CNN" and about.settings.features == "all"
    ends: dict[Kind, int] = {
        kind: -DESCRIBERS[kind].GIST - EMBEDDING_SIZE if has_cnn else DESCRIBERS[kind].SIGNAL
        for kind in about.sensors
    }
    encoders = nn.ModuleList(
        _Encoder(
            layer,
            np.array([one.windows[kind][0].read(last=1)[0, :end] for one in examples if kind in one.windows]),
        )
        for kind, end in ends.items()
    )
    fusion = Fusion(len(ends), len(about.states), flags=0)
    model = nn.ModuleList([encoders, fusion]).to(DEVICE)
    length = max(window.age for one in examples for own in one.windows.values() for window in own)

    def encode(encoder: nn.Module, end: int, windows: list[Window]) -> Tensor:
        embeddings: Tensor = encoder(padded([one.read()[:, :end] for one in windows], length))
        return embeddings

    def forward(moments: Sequence[Windows], _: np.random.Generator | None) -> tuple[Tensor, Tensor]:
        embeddings, present = embedded(
            moments,
            {kind: partial(encode, own, ends[kind]) for kind, own in zip(ends, encoders, strict=True)},
        )
        return fusion(embeddings, on_device(present))[None], on_device(np.ones((1, len(moments))))

    fit(model, torch.optim.AdamW(model.parameters(), 2e-3), forward, cases_of(examples), _EPOCHS, about.seed)
    return partial(probabilities, model, forward)
