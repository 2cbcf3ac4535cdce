"""What the recurrent branches share, and those for sound and motion."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fusionnet.lessons.describers import EMBEDDING_SIZE
from fusionnet.states import State
from sensors.preprocessing.settings import Preprocessing

# Memory fades well within a training sequence, or it could drift over hours to where none ever went.
_MEMORY_S = 3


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
        (batch, time, parts, states), and the memory after the last step. The first part is the whole, and
        a camera's others are the patches of its picture, row by row.
        """
        raise NotImplementedError


def kept_share(steps_per_s: int) -> float:
    return 1 - 1 / (steps_per_s * _MEMORY_S)


def run_gru(cell: nn.GRUCell, features: Tensor, hidden: Tensor, kept: float) -> tuple[Tensor, Tensor]:
    outputs = []
    for step in features.unbind(1):
        hidden = cell(step, kept * hidden)
        outputs.append(hidden)
    return torch.stack(outputs, 1), hidden


def running_average(values: Tensor, average: Tensor, rates: Tensor | float) -> tuple[Tensor, Tensor]:
    """Of (batch, time, ...), going on from `average`: its value at each step, and at the last."""
    history = []
    for now in values.unbind(1):
        history.append(average := average + rates * (now - average))
    return torch.stack(history, 1), average


def compressed(values: Tensor, unit: float) -> Tensor:
    """Linear around zero and logarithmic beyond `unit`, so that a sway and a leap both register."""
    return values.sign() * torch.log(1 + values.abs() / unit)


def conv(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


class MicBranch(Branch):
    """A CNN over each step's piece of the spectrogram, then an LSTM."""

    def __init__(self, settings: Preprocessing) -> None:
        super().__init__((2, settings.hops_per_step, settings.sound.mel_bins), 2 * EMBEDDING_SIZE)
        self.cnn = nn.Sequential(
            nn.Conv2d(2, 16, (2, 8), (2, 4), (0, 2), bias=False),
            nn.BatchNorm2d(16),
            nn.ReLU(),
            conv(16, 32, stride=2),
            conv(32, 32, stride=2),
            nn.Flatten(),
        )
        cells = -(-settings.hops_per_step // 2 // 4) * -(-settings.sound.mel_bins // 16)
        self.summary = nn.Sequential(nn.Dropout(0.1), nn.Linear(32 * cells, 64), nn.ReLU())
        self._kept = kept_share(settings.steps_per_s)
        self.lstm = nn.LSTMCell(64, EMBEDDING_SIZE)

    def forward(self, steps: Tensor, memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        pieces = steps.flatten(0, 1).contiguous(memory_format=torch.channels_last)
        features = self.summary(self.cnn(pieces)).unflatten(0, steps.shape[:2])
        hidden, cell = memory[:, :EMBEDDING_SIZE], memory[:, EMBEDDING_SIZE:]
        outputs = []
        for step in features.unbind(1):
            hidden, cell = self.lstm(step, (hidden, cell))
            cell = self._kept * cell
            outputs.append(hidden)
        embeddings = torch.stack(outputs, 1)
        return embeddings, self.opinion(embeddings)[:, :, None], torch.cat([hidden, cell], 1)


class ImuBranch(Branch):
    """Lengths and angles of the two vectors, which no mounting changes, then a GRU."""

    _SETTLE_S = 0.7  # the running average that stands for gravity and for the gyroscope's bias
    _ENERGIES, _ENERGY_S = 4, (0.15, 0.4, 1.2)

    def __init__(self, settings: Preprocessing) -> None:
        samples, energies = settings.imu_samples_per_step, self._ENERGIES * len(self._ENERGY_S)
        self._memories = [EMBEDDING_SIZE, 6, 2 * samples * 3, energies, 1]
        super().__init__((samples, 6), sum(self._memories))
        self._settle_rate = 1 / (settings.steps_per_s * self._SETTLE_S)
        self.energy_rates = nn.Buffer(
            1 / (settings.steps_per_s * torch.tensor(self._ENERGY_S).repeat_interleave(self._ENERGIES))
        )
        self.sample = nn.Sequential(nn.Linear(8, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU())
        self.effort = nn.Sequential(nn.Linear(energies, 32), nn.ReLU())
        self._kept = kept_share(settings.steps_per_s)
        self.gru = nn.GRUCell(96, EMBEDDING_SIZE)

    def forward(self, steps: Tensor, memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        hidden, usual, earlier, energy, started = memory.split(self._memories, 1)
        means = steps.mean(2)
        first = usual + (1 - started) * means[:, 0]
        settled, usual = running_average(means, first, self._settle_rate)
        slow = torch.cat([first[:, None], settled[:, :-1]], 1)[:, :, None]
        moving, quick = steps - slow, steps - means[:, :, None]
        up = slow[..., :3] / (_length(slow[..., :3])[..., None] + 0.3)
        invariants = [
            *(_length(part[..., axes]) for part in (moving, quick) for axes in (slice(0, 3), slice(3, 6))),
            _length(steps[..., 3:]),
            (moving[..., :3] * up).sum(-1),
            (moving[..., 3:] * up).sum(-1).abs(),
            _length(steps[..., :3]) - _length(slow[..., :3]),
        ]
        samples = self.sample(compressed(torch.stack(invariants, -1), 0.02) / 2)

        earlier = earlier.unflatten(1, (-1, 3)) + ((1 - started) * means[:, 0, :3])[:, None]
        accel = torch.cat([earlier, steps[..., :3].flatten(1, 2)], 1)
        sizes = [_jerkiness(accel, steps.shape[2]), invariants[0], invariants[1], invariants[4]]
        powers = torch.stack(sizes, -1).square().mean(2).repeat(1, 1, len(self._ENERGY_S))
        energies, energy = running_average(powers, energy, self.energy_rates)
        effort = self.effort(compressed(energies.sqrt(), 0.01) - 3)

        features = torch.cat([samples.mean(2), samples.amax(2), effort], -1)
        embeddings, hidden = run_gru(self.gru, features, hidden, self._kept)
        kept = [hidden, usual, accel[:, -earlier.shape[1] :].flatten(1), energy, torch.ones_like(started)]
        return embeddings, self.opinion(embeddings)[:, :, None], torch.cat(kept, 1)


def _jerkiness(accel: Tensor, per_step: int) -> Tensor:
    """How far each sample is from the mean around it, a step late. It tells a punch from a fast sweep."""
    around = functional.avg_pool1d(accel.transpose(1, 2), 2 * per_step + 1, 1).transpose(1, 2)
    return _length(accel[:, per_step:-per_step] - around).reshape(len(accel), -1, per_step)


def _length(vectors: Tensor) -> Tensor:
    return (vectors * vectors).sum(-1).sqrt()
