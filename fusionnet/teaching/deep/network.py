"""A DeepFusionNet of a lesson's own, for any states and sensors."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from fusionnet.lessons.describers import EMBEDDING_SIZE
from fusionnet.lessons.judges import PICTURE
from fusionnet.lessons.lesson import ARRAYS
from fusionnet.network.branches import Branch, run_gru
from fusionnet.network.cnn import COARSE_SIZE
from fusionnet.network.export import export_graph
from fusionnet.network.fusion import DeepFusionNet, Fusion
from sensors.samples import Kind

_SIDE = 96


class Scaled(nn.Module):
    def __init__(self, rows: np.ndarray) -> None:
        super().__init__()
        self.centre = nn.Buffer(torch.from_numpy(rows.mean(0, dtype=np.float32)))
        self.spread = nn.Buffer(torch.from_numpy(rows.astype(np.float32).std(0) + 0.01))

    def forward(self, rows: Tensor) -> Tensor:
        return ((rows - self.centre) / self.spread).clamp(-5, 5)


class Learner(nn.Module):
    """One sensor's branch, and a GRU that joins it with the signal's features.

    The branch alone would not do, since it is made blind to posture, and deaf outside its band.
    """

    def __init__(
        self, branch: Branch, signals: np.ndarray, window_steps: int, dropout: float, cnn: nn.Module | None
    ) -> None:
        super().__init__()
        self.branch, self.cnn = branch, cnn
        self.signal_size, self.memory_size = signals.shape[1], branch.memory_size + EMBEDDING_SIZE
        self.side = nn.Sequential(
            Scaled(signals), nn.Dropout(dropout), nn.Linear(self.signal_size, _SIDE), nn.ReLU()
        )
        self.gru = nn.GRUCell(_SIDE + EMBEDDING_SIZE, EMBEDDING_SIZE)
        with torch.no_grad():  # a spread of time scales to start from
            self.gru.bias_hh[EMBEDDING_SIZE : 2 * EMBEDDING_SIZE] = torch.linspace(
                0, np.log(window_steps), EMBEDDING_SIZE
            )
        self._kept = 1 - 1 / window_steps  # so that months of running go no further than a window of training
        if cnn:
            self.picture = nn.Sequential(
                nn.LayerNorm(COARSE_SIZE),
                nn.Dropout(dropout),
                nn.Linear(COARSE_SIZE, EMBEDDING_SIZE),
                nn.Tanh(),
            )

    def forward(
        self, steps: Tensor, signals: Tensor, memory: Tensor, picture: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The embedding (batch, EMBEDDING_SIZE) and the memory after the last step, whose picture it is."""
        own, hidden = memory.split([self.branch.memory_size, EMBEDDING_SIZE], 1)
        embeddings, _, own = self.branch(steps, own)
        _, hidden = run_gru(self.gru, torch.cat([embeddings, self.side(signals)], -1), hidden, self._kept)
        seen = 0.3 * self.picture(self.cnn(picture).mean((2, 3))) if self.cnn else 0
        return hidden + seen, torch.cat([own, hidden], 1)


class LessonNet(nn.Module):
    def __init__(
        self,
        start: DeepFusionNet,
        signals: Mapping[Kind, np.ndarray],
        states: int,
        window_steps: int,
        dropout: float,
    ) -> None:
        super().__init__()
        backbone = nn.Sequential(start.cnn.to_stride_8, start.cnn.to_stride_16, start.cnn.to_stride_32)
        self.learners = {
            kind: Learner(
                start.branches[kind], own, window_steps, dropout, backbone if kind == "camera" else None
            )
            for kind, own in signals.items()
        }
        for kind, learner in self.learners.items():
            self.add_module(kind, learner)
        self.fusion = Fusion(len(signals), states, flags=0)
        self.alone = nn.ModuleList(nn.Linear(EMBEDDING_SIZE, states) for _ in signals)  # only for training

    def write(self, arrays: Mapping[str, np.ndarray], folder: Path) -> None:
        self.cpu().eval()
        tensors = {name: torch.from_numpy(array) for name, array in arrays.items()} | self.state_dict()
        (folder / ARRAYS).write_bytes(
            safetensors.torch.save({name: one.contiguous() for name, one in tensors.items()})
        )
        count = len(self.learners)
        examples: dict[str, list[tuple[int, ...]]] = {"fusion": [(1, count, EMBEDDING_SIZE), (1, count)]}
        for kind, one in self.learners.items():
            examples[kind] = [(1, 1, *one.branch.step_shape), (1, 1, one.signal_size), (1, one.memory_size)]
            examples[kind] += [(1, 3, PICTURE.size_px, PICTURE.size_px)] * bool(one.cnn)
        for name, shapes in examples.items():
            example = tuple(map(torch.zeros, shapes))
            export_graph(
                self.get_submodule(name), example, folder / ARRAYS, f"{name}.", folder / f"lesson-{name}.onnx"
            )
