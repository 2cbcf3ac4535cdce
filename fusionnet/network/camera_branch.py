"""The camera's recurrent branch."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fusionnet.inference.room import CHANGED_DISTANCE
from fusionnet.inference.sight import CELLS_PER_PATCH, Map
from fusionnet.lessons.describers import EMBEDDING_SIZE
from fusionnet.network.branches import (
    Branch,
    compressed,
    conv,
    kept_share,
    run_gru,
    running_average,
)
from fusionnet.states import State

_PLANES, _WIDTH, _PATCH_MEMORY = 24, 40, 24


class CameraBranch(Branch):
    """A small CNN over the maps, a gated memory in each patch of the picture, and a GRU over them all.

    Each patch has its own opinion, so one visitor can be seen to stay while another walks by.
    """

    # A trace is a running average of one plane. They show, cell by cell, who has stayed, who travels,
    # who keeps changing direction, and who has lately stirred.
    _TRACES_S = (0.4, 1.5, 0.7, 0.7, 0.7, 0.2, 0.2, 1.5, 0.7)

    def __init__(self, grid: int, steps_per_s: int) -> None:
        self._traces_shape = (len(self._TRACES_S), grid // 2, grid // 2)
        self._patches = (grid // CELLS_PER_PATCH) ** 2
        self._memories = [
            EMBEDDING_SIZE,
            self._patches * _PATCH_MEMORY,
            len(self._TRACES_S) * (grid // 2) ** 2,
        ]
        super().__init__((len(Map), grid, grid), sum(self._memories))
        self.trace_rates = nn.Buffer(1 / (steps_per_s * torch.tensor(self._TRACES_S))[:, None, None])
        self._kept = kept_share(steps_per_s)
        self.near = nn.Sequential(conv(_PLANES, 24), conv(24, _WIDTH, stride=2))
        self.far = conv(_WIDTH, _WIDTH)
        self.context = nn.Sequential(nn.Linear(3 * _WIDTH + _PLANES + 2, _WIDTH), nn.ReLU())
        self.patch_gates = nn.Linear(_WIDTH, 2 * _PATCH_MEMORY)
        with torch.no_grad():  # a spread of time scales to start from
            self.patch_gates.bias[:_PATCH_MEMORY] = torch.linspace(-4, 1, _PATCH_MEMORY)
        self.patch_opinion = nn.Linear(_PATCH_MEMORY, len(State))
        self.summary = nn.Sequential(nn.Linear(_WIDTH + 2 * (_PATCH_MEMORY + len(State)), 64), nn.ReLU())
        self.gru = nn.GRUCell(64, EMBEDDING_SIZE)

    def forward(self, steps: Tensor, memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        batch, time = steps.shape[:2]
        hidden, local, traces = memory.split(self._memories, 1)
        planes, traces = self._planes(steps, traces.reshape(batch, *self._traces_shape))
        features, context = self._features(planes.flatten(0, 1).contiguous(memory_format=torch.channels_last))
        patches = self._remember(
            features.unflatten(0, (batch, time)), local.unflatten(1, (self._patches, -1))
        )
        patch_logits = self.patch_opinion(2 * patches)
        odds = patch_logits.softmax(-1)
        present = 1 - odds[..., :1]
        evidence = present * torch.cat([patches, present, odds[..., 1:]], -1)
        pooled = [
            evidence.amax(2),
            evidence.sum(2) / (present.sum(2) + 0.3),
            context.unflatten(0, (batch, time)),
        ]
        embeddings, hidden = run_gru(self.gru, self.summary(torch.cat(pooled, -1)), hidden, self._kept)
        logits = torch.cat([self.opinion(embeddings)[:, :, None], patch_logits], 2)
        return embeddings, logits, torch.cat([hidden, patches[:, -1].flatten(1), traces.flatten(1)], 1)

    def _remember(self, features: Tensor, local: Tensor) -> Tensor:
        """A GRU whose gate sees only its input, which leaves one cheap line inside the loop."""
        gate, candidate = self.patch_gates(features).chunk(2, -1)
        share = 1 - self._kept * torch.sigmoid(-gate)
        history = []
        for kept, added in zip((1 - share).unbind(1), (share * candidate.tanh()).unbind(1), strict=True):
            history.append(local := kept * local + added)
        return torch.stack(history, 1)

    def _features(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """(frames, patches, _WIDTH), and what is true of each frame as a whole."""
        near = self.near(planes)
        far = near + self.far(near)
        visitor = planes[:, :1]
        attention = visitor**2 / ((visitor**2).sum((2, 3), keepdim=True) + 0.05)
        pooled = [
            (planes * attention).sum((2, 3)),
            (far * 4 * functional.avg_pool2d(attention, 2)).sum((2, 3)),
            far.amax((2, 3)),
            far.mean((2, 3)),
            # The visitors' area and height set the scale of motion.
            torch.log(1 + visitor.sum((2, 3))),
            torch.log(1 + visitor.amax(3).sum(2)),
        ]
        context = self.context(torch.cat(pooled, 1))
        return functional.relu(far.flatten(2).transpose(1, 2) + 0.5 - context[:, None]), context

    def _planes(self, steps: Tensor, traces: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, time, _PLANES, grid / 2, grid / 2), the visitor first, and the newest traces."""
        maps = steps.flatten(0, 1)
        person, novelty = maps[:, :1], maps[:, 1:2]
        visitor = person * (novelty / (1.5 * CHANGED_DISTANCE)).clamp(0, 1) ** 2
        visitor, anywhere, on_people = (
            functional.avg_pool2d(fine, 2).unflatten(0, steps.shape[:2])
            for fine in (visitor, maps, person * maps)
        )
        person = anywhere[:, :, :1]
        velocity = on_people[:, :, Map.RIGHTWARD : Map.SPEED + 1]
        traced = torch.cat(
            [visitor, visitor, velocity, velocity[:, :, :2], on_people[:, :, Map.STIR, None]], 2
        )
        history, newest = running_average(traced, traces[:, :-1], self.trace_rates[:-1])
        recent, settled, travel, course, stirred = history.split([1, 1, 3, 2, 1], 2)
        swerve = (velocity[:, :, :2] - course).square().sum(2, keepdim=True).sqrt()
        unrest, newest_unrest = running_average(swerve, traces[:, -1:], self.trace_rates[-1:])
        planes = [
            visitor,
            anywhere[:, :, : Map.STIR + 1],
            visitor - recent,
            visitor - settled,
            on_people[:, :, Map.NOVELTY, None],
            on_people[:, :, Map.PERSON_IN_ROOM, None],
            compressed(on_people[:, :, Map.CHANGE : Map.STIR + 1], 0.05),
            # Dividing by the person map gives the speed of the person, however little of a cell they fill.
            compressed(torch.cat([velocity, travel], 2) / (person + 0.15), 0.02),
            compressed(on_people[:, :, Map.FLICKER, None], 0.02),
            compressed(anywhere[:, :, Map.SPEED, None], 0.05),
            compressed(torch.cat([swerve, unrest], 2) / (person + 0.15), 0.02),
            compressed(stirred, 0.01),
            compressed(anywhere[:, :, Map.CHANGE, None], 0.02),
        ]
        return torch.cat(planes, 2), torch.cat([newest, newest_unrest], 1)
