"""Adam on balanced batches, stopped once the validation block no longer improves."""

import copy
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn import functional

from fusionnet.lessons.about import CurvePoint
from fusionnet.lessons.describers import EMBEDDING_SIZE
from fusionnet.teaching.examples import Example, Windows
from fusionnet.teaching.splits import FOLDS
from fusionnet.teaching.tracks import Window
from sensors.samples import Kind

log = logging.getLogger(__name__)

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# torch's threads wait for each other, so with one for every core, a running daemon would slow it many times.
torch.set_num_threads(max(torch.get_num_threads() - 1, 1))
BATCH = 24
_EPOCH_BATCHES = (8, 40)  # so that an epoch is a pass over a small set, and a bounded time on a large one
_PATIENCE, _GAIN = 6, 0.002  # epochs without a loss that is lower by this much
_MOST_VALIDATED = 480
_SMOOTHING = 0.03

# Takes moments, and a generator if they are to be augmented. Gives logits (heads, moments, states), of
# which the first is the answer and any others are trained beside it, and their weights (heads, moments).
Inputs = TypeVar("Inputs")
Forward = Callable[[Sequence[Inputs], np.random.Generator | None], tuple[Tensor, Tensor]]


class Case(NamedTuple, Generic[Inputs]):
    inputs: Inputs
    truth: int
    is_validation: bool


def cases_of(examples: Sequence[Example]) -> list[Case[Windows]]:
    return [Case(one.windows, one.state, one.fold == FOLDS - 1) for one in examples]


def report_epoch(point: CurvePoint, loss: float) -> None:
    shares = 100 * point.training, 100 * point.validation
    log.info("epoch %d: training %.1f%%, validation %.1f%%, loss %.3f", point.at, *shares, loss)


@dataclass(frozen=True)
class Run:
    curve: list[CurvePoint]
    loss: float  # on the validation block, at the epoch that was kept


def fit(
    model: nn.Module,
    optimiser: torch.optim.Optimizer,
    forward: Forward[Inputs],
    examples: Sequence[Case[Inputs]],
    epochs: int,
    seed: int,
    on_epoch: Callable[[CurvePoint, float], object] = lambda *_: None,
) -> Run:
    """Leaves the model with its best weights."""
    rng = np.random.default_rng(seed)
    validation = [one for one in examples if one.is_validation] or examples
    training = [one for one in examples if not one.is_validation] or examples
    validation = validation[:: -(-len(validation) // _MOST_VALIDATED)]
    chances, curve = _balance(training), list[CurvePoint]()
    best: tuple[float, int, dict[str, Tensor]] = (np.inf, 0, copy.deepcopy(model.state_dict()))
    for epoch in range(1, epochs + 1):
        model.train()
        right = []
        for _ in range(int(np.clip(len(training) // BATCH, *_EPOCH_BATCHES))):
            batch = [training[index] for index in rng.choice(len(training), BATCH, p=chances)]
            logits, weights = forward([one.inputs for one in batch], rng)
            truth = torch.tensor([one.truth for one in batch], device=DEVICE)
            losses = torch.stack(
                [
                    functional.cross_entropy(own, truth, reduction="none", label_smoothing=_SMOOTHING)
                    for own in logits
                ]
            )
            optimiser.zero_grad()
            (losses * weights).mean().backward()
            nn.utils.clip_grad_norm_(model.parameters(), 2.0)
            optimiser.step()
            right += (logits[0].argmax(1) == truth).tolist()
        found = probabilities(model, forward, [one.inputs for one in validation])
        states, shares = np.array([one.truth for one in validation]), _balance(validation)
        loss = float(-shares @ np.log(found[np.arange(len(states)), states] + 1e-6))
        curve.append(
            CurvePoint(
                at=epoch, training=float(np.mean(right)), validation=shares @ (found.argmax(1) == states)
            )
        )
        on_epoch(curve[-1], loss)
        if loss < best[0] - _GAIN:
            best = loss, epoch, copy.deepcopy(model.state_dict())
        elif epoch - best[1] >= _PATIENCE:
            break
        elif (epoch - best[1]) % 2 == 0:
            for group in optimiser.param_groups:
                group["lr"] /= 2
    model.load_state_dict(best[2])
    return Run(curve, best[0])


@torch.no_grad()
def probabilities(model: nn.Module, forward: Forward[Inputs], moments: Sequence[Inputs]) -> np.ndarray:
    model.eval()
    logits = [forward(moments[first : first + BATCH], None)[0][0] for first in range(0, len(moments), BATCH)]
    return np.asarray(torch.cat(logits).softmax(1).cpu().numpy(), np.float64)


def embedded(
    moments: Sequence[Windows], encoders: Mapping[Kind, Callable[[list[Window]], Tensor]]
) -> tuple[Tensor, np.ndarray]:
    """(moments, kinds, EMBEDDING_SIZE), averaged over devices as in serving, and which kinds are there."""
    counts = np.array([[len(windows.get(kind, ())) for kind in encoders] for windows in moments])
    embeddings = torch.zeros(*counts.shape, EMBEDDING_SIZE, device=DEVICE)
    for place, (kind, encode) in enumerate(encoders.items()):
        if windows := [window for one in moments for window in one.get(kind, ())]:
            shares = np.repeat(np.diag(1 / counts[:, place].clip(1)), counts[:, place], 1)
            embeddings[:, place] = on_device(shares) @ encode(windows)
    return embeddings, counts > 0


def on_device(values: ArrayLike) -> Tensor:
    return torch.from_numpy(np.array(values, np.float32)).to(DEVICE)


def padded(sequences: Sequence[np.ndarray], length: int) -> Tensor:
    """The last steps of each. A short one begins by repeating its first."""
    return on_device([one[np.arange(len(one) - length, len(one)).clip(0)] for one in sequences])


def _balance(examples: Sequence[Case[Inputs]]) -> np.ndarray:
    """Shares under which every state weighs the same."""
    states = [one.truth for one in examples]
    weights = 1 / np.bincount(states)[states]
    return np.asarray(weights / weights.sum())
