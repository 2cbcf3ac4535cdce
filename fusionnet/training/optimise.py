"""The Adam loop that every stage of training shares."""

import logging
import math
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from fusionnet.network.export import save_weights

log = logging.getLogger(__name__)

_REPORTS = 20


def optimise(
    module: nn.Module,
    loss_at: Callable[[int], Tensor],
    rates: dict[nn.Module, float],
    steps: int,
    checkpoint: Path,
    validate: Callable[[], str],
) -> None:
    """Trains the parts of `module` in `rates`, or loads the result of an earlier run.

    Weights are saved at every report, and an interrupted run goes on from there.
    """
    saved = {
        int(path.stem.rsplit("-", 1)[1]): path
        for path in checkpoint.parent.glob(f"{checkpoint.name}-*.safetensors")
    }
    done = max(saved, default=0)
    if done:
        module.load_state_dict(load_file(saved[done]))
    optimiser = torch.optim.Adam([{"params": part.parameters()} for part in rates])
    losses = []
    for step in range(done, steps):
        pace = min((step - done + 1) / 40, 1) * (0.01 + 0.99 * (1 + math.cos(math.pi * step / steps)) / 2)
        for group, (part, rate) in zip(optimiser.param_groups, rates.items(), strict=True):
            group["lr"] = rate * pace
            part.train()
        optimiser.zero_grad()
        loss = loss_at(step)
        loss.backward()
        nn.utils.clip_grad_norm_(module.parameters(), 2.0)
        optimiser.step()
        losses.append(loss.item())
        if (step + 1) % math.ceil(steps / _REPORTS) == 0 or step + 1 == steps:
            with torch.no_grad():
                module.eval()
                report = validate()
            log.info(
                "%s %d/%d: loss %.3f; %s", checkpoint.name, step + 1, steps, sum(losses) / len(losses), report
            )
            losses.clear()
            _save(module, checkpoint, step + 1)
    module.eval()


def _save(module: nn.Module, checkpoint: Path, step: int) -> None:
    older = list(checkpoint.parent.glob(f"{checkpoint.name}-*.safetensors"))
    partial = checkpoint.with_suffix(".partial")
    save_weights(module, partial)
    partial.replace(f"{checkpoint}-{step}.safetensors")
    for path in older:
        path.unlink()
