"""The three recurrent branches. Each turns one sensor's steps into an embedding."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fusionnet.inference.sight import CHANGED_DISTANCE, Map
from fusionnet.states import State
from sensors.preprocessing.settings import Preprocessing

EMBEDDING_SIZE = 64


class Branch(nn.Module):
    """All that a branch remembers is one flat vector, which starts as zeros and is handed back in."""

    def __init__(self, step_shape: tuple[int, ...], memory_size: int) -> None:
        super().__init__()
        self.step_shape = step_shape
        self.memory_size = memory_size
        self.opinion = nn.Linear(EMBEDDING_SIZE, len(State))

    def forward(self, steps: Tensor, memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Takes (batch, time, *step_shape) and (batch, memory_size).

        Returns embeddings (batch, time, EMBEDDING_SIZE), this sensor's own logits for the states
        (batch, time, states), and the memory after the last step.
        """
        embeddings, memory = self.embed(steps, memory)
        return embeddings, self.opinion(embeddings), memory

    def embed(self, steps: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        raise NotImplementedError


def _run_gru(cell: nn.GRUCell, features: Tensor, hidden: Tensor, kept: float = 1.0) -> tuple[Tensor, Tensor]:
    outputs = []
    for step in features.unbind(1):
        hidden = cell(step, kept * hidden)
        outputs.append(hidden)
    return torch.stack(outputs, 1), hidden


def _compressed(values: Tensor, unit: float) -> Tensor:
    """Linear around zero and logarithmic beyond `unit`, so that a sway and a leap both register."""
    return values.sign() * torch.log(1 + values.abs() / unit)


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


class CameraBranch(Branch):
    """A small CNN over the maps and their fading traces, pooled over the picture, then a GRU."""

    # A trace is a running average of one plane. They show, cell by cell, who has stayed and who travels.
    _TRACES_S = (0.4, 1.5, 0.7, 0.7, 0.7)
    # Memory fades well within a training sequence, or it could drift over minutes to where none ever went.
    _MEMORY_S = 3

    def __init__(self, grid: int, steps_per_s: int) -> None:
        self._traces_shape = (len(self._TRACES_S), grid // 2, grid // 2)
        super().__init__((len(Map), grid, grid), EMBEDDING_SIZE + len(self._TRACES_S) * (grid // 2) ** 2)
        self.trace_rates = nn.Buffer(1 / (steps_per_s * torch.tensor(self._TRACES_S))[:, None, None])
        self._kept = 1 - 1 / (steps_per_s * self._MEMORY_S)
        self.near = _conv(15, 24)
        self.far = nn.Sequential(_conv(24, 32, stride=2), _conv(32, 48, stride=2))
        self.summary = nn.Sequential(nn.Linear(24 + 15 + 2 * 48 + 2, 96), nn.ReLU())
        self.gru = nn.GRUCell(96, EMBEDDING_SIZE)

    def embed(self, steps: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        batch, time = steps.shape[:2]
        hidden, traces = memory[:, :EMBEDDING_SIZE], memory[:, EMBEDDING_SIZE:]
        planes, traces = self._planes(steps, traces.reshape(batch, *self._traces_shape))
        planes = planes.flatten(0, 1).contiguous(memory_format=torch.channels_last)
        near = self.near(planes)
        far = self.far(near)
        visitor = planes[:, :1]
        area = visitor.sum((2, 3))
        attention = visitor**2 / ((visitor**2).sum((2, 3), keepdim=True) + 0.05)
        pooled = [
            (near * attention).sum((2, 3)),
            (planes * attention).sum((2, 3)),
            far.amax((2, 3)),
            far.mean((2, 3)),
            torch.log(1 + area),
            torch.log(
                1 + visitor.amax(3).sum(2)
            ),  # how tall the visitors are, which sets the scale of motion
        ]
        features = self.summary(torch.cat(pooled, 1)).reshape(batch, time, -1)
        embeddings, hidden = _run_gru(self.gru, features, hidden, self._kept)
        return embeddings, torch.cat([hidden, traces.flatten(1)], 1)

    def _planes(self, steps: Tensor, traces: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, time, 15, grid / 2, grid / 2), the visitor first, and the newest traces."""
        person, novelty, in_room, right, down, speed, flicker = steps.flatten(0, 1).unbind(1)
        visitor = person * (novelty / (1.5 * CHANGED_DISTANCE)).clamp(0, 1) ** 2
        fine = [
            visitor,
            person,
            person * novelty,
            in_room,
            *(person * m for m in (right, down, speed, flicker)),
            speed,
        ]
        coarse = functional.avg_pool2d(torch.stack(fine, 1), 2).unflatten(0, steps.shape[:2])
        visitor, person, novelty, in_room, right, down, speed, flicker, any_speed = coarse.unbind(2)
        history = []
        for now in torch.stack([visitor, visitor, right, down, speed], 2).unbind(1):
            traces = traces + self.trace_rates * (now - traces)
            history.append(traces)
        recent, settled, *travel = torch.stack(history, 1).unbind(2)
        # Dividing by the person map gives the speed of the person, however little of a cell they fill.
        motion = torch.stack([right, down, speed, *travel], 2) / (person[:, :, None] + 0.15)
        rest = [visitor, person, novelty, in_room, visitor - recent, visitor - settled, settled]
        rest += [_compressed(flicker, 0.02), _compressed(any_speed, 0.05)]
        return torch.cat([torch.stack(rest, 2), _compressed(motion, 0.03)], 2), traces


class MicBranch(Branch):
    """A CNN over each step's piece of the spectrogram, then an LSTM."""

    def __init__(self, settings: Preprocessing) -> None:
        super().__init__((2, settings.hops_per_step, settings.sound.mel_bins), 2 * EMBEDDING_SIZE)
        self.cnn = nn.Sequential(
            nn.Conv2d(2, 16, (2, 8), (2, 4), (0, 2), bias=False),
            nn.BatchNorm2d(16),
            nn.ReLU(),
            _conv(16, 32, stride=2),
            _conv(32, 32, stride=2),
            nn.Flatten(),
        )
        cells = -(-settings.hops_per_step // 2 // 4) * -(-settings.sound.mel_bins // 16)
        self.summary = nn.Sequential(nn.Dropout(0.1), nn.Linear(32 * cells, 64), nn.ReLU())
        self.lstm = nn.LSTMCell(64, EMBEDDING_SIZE)

    def embed(self, steps: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        pieces = steps.flatten(0, 1).contiguous(memory_format=torch.channels_last)
        features = self.summary(self.cnn(pieces)).unflatten(0, steps.shape[:2])
        hidden, cell = memory[:, :EMBEDDING_SIZE], memory[:, EMBEDDING_SIZE:]
        outputs = []
        for step in features.unbind(1):
            hidden, cell = self.lstm(step, (hidden, cell))
            cell = cell.clamp(-6, 6)  # months of one sound must not wind the cell up
            outputs.append(hidden)
        return torch.stack(outputs, 1), torch.cat([hidden, cell], 1)


class ImuBranch(Branch):
    """Lengths and angles of the two vectors, which no mounting changes, then a GRU."""

    _SETTLE_S = 0.7  # the running average that stands for gravity and for the gyroscope's bias

    def __init__(self, settings: Preprocessing) -> None:
        super().__init__((settings.imu_samples_per_step, 6), EMBEDDING_SIZE + 7)
        self._settle_rate = 1 / (settings.steps_per_s * self._SETTLE_S)
        self.sample = nn.Sequential(nn.Linear(8, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU())
        self.gru = nn.GRUCell(64, EMBEDDING_SIZE)

    def embed(self, steps: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        hidden, usual, started = memory[:, :EMBEDDING_SIZE], memory[:, EMBEDDING_SIZE:-1], memory[:, -1:]
        means = steps.mean(2)
        usual = usual + (1 - started) * means[:, 0]
        history = []
        for mean in means.unbind(1):
            history.append(usual)
            usual = usual + self._settle_rate * (mean - usual)
        slow = torch.stack(history, 1)[:, :, None]
        moving, quick = steps - slow, steps - means[:, :, None]
        up = slow[..., :3] / (_length(slow[..., :3])[..., None] + 0.3)
        invariants = [
            *(_length(part[..., axes]) for part in (moving, quick) for axes in (slice(0, 3), slice(3, 6))),
            _length(steps[..., 3:]),
            (moving[..., :3] * up).sum(-1),
            (moving[..., 3:] * up).sum(-1).abs(),
            _length(steps[..., :3]) - _length(slow[..., :3]),
        ]
        samples = self.sample(_compressed(torch.stack(invariants, -1), 0.02) / 2)
        embeddings, hidden = _run_gru(self.gru, torch.cat([samples.mean(2), samples.amax(2)], -1), hidden)
        return embeddings, torch.cat([hidden, usual, torch.ones_like(started)], 1)


def _length(vectors: Tensor) -> Tensor:
    return (vectors * vectors).sum(-1).sqrt()
