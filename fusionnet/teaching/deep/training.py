"""Trains a lesson's own network end to end, from the default's weights or from none."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import optuna
import torch
from torch import Tensor, nn

from fusionnet.lessons.about import CurvePoint
from fusionnet.lessons.describers import DESCRIBERS, EMBEDDING_SIZE, Percept
from fusionnet.lessons.judges import PICTURE
from fusionnet.lessons.lesson import window_steps
from fusionnet.model.bundle import Bundle
from fusionnet.network.export import read_network
from fusionnet.network.fusion import DeepFusionNet
from fusionnet.teaching.deep.augment import Steps, vary_camera, vary_motion, vary_sound
from fusionnet.teaching.deep.loop import DEVICE, Run, cases_of, embedded, fit, on_device, padded, report_epoch
from fusionnet.teaching.deep.network import LessonNet
from fusionnet.teaching.examples import Material, Windows
from fusionnet.teaching.tracks import Window
from sensors.preprocessing.camera import normalised
from sensors.samples import Kind

log = logging.getLogger(__name__)

_CONTEXT = 1.5  # windows, at the most, that a training sequence spans
_SENSOR_DROPOUT = 0.3
_NO_FEATURES = np.zeros((0, 1, 1), np.float32)


@dataclass(frozen=True)
class Choices:
    rate: float = 3e-3
    pace: float = 0.1  # of that rate, for weights that come trained
    dropout: float = 0.2
    decay: float = 0.01


class Course:
    def __init__(
        self, material: Material, kinds: list[Kind], network: Bundle, afresh: bool, seed: int, flip: bool
    ) -> None:
        self._kinds, self._network, self._afresh, self._seed = kinds, network, afresh, seed
        self._states, self._steps = len(material.states), window_steps(material.window_s, network.settings)
        self._examples = material.examples(round(_CONTEXT * self._steps))
        self._vary: dict[Kind, Callable[[np.random.Generator, Steps], Steps]] = {
            "camera": partial(vary_camera, flip=flip),
            "mic": vary_sound,
            "imu": partial(vary_motion, scaling=network.imu_scaling),
        }

    def teach(
        self, epochs: int, trials: int, arrays: Mapping[str, np.ndarray], folder: Path
    ) -> list[CurvePoint]:
        log.info("training on the %s", "GPU" if DEVICE.type == "cuda" else "CPU")
        model, run = self._search(epochs, trials) if trials else self._train(Choices(), epochs, report_epoch)
        model.write(arrays, folder)
        return run.curve

    def _search(self, epochs: int, trials: int) -> tuple[LessonNet, Run]:
        """The usual choices are the first trial, so a search never ends with worse."""
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        study = optuna.create_study(
            sampler=optuna.samplers.TPESampler(seed=self._seed), pruner=optuna.pruners.MedianPruner(3, 3)
        )
        study.enqueue_trial(asdict(Choices()))
        kept: list[tuple[LessonNet, Run]] = []

        def attempt(trial: optuna.Trial) -> float:
            def on_epoch(point: CurvePoint, loss: float) -> None:
                report_epoch(point, loss)
                trial.report(loss, int(point.at))
                if trial.should_prune():
                    raise optuna.TrialPruned

            choices = Choices(
                trial.suggest_float("rate", 3e-4, 1e-2, log=True),
                trial.suggest_float("pace", 0.01, 1, log=True),
                trial.suggest_float("dropout", 0, 0.6),
                trial.suggest_float("decay", 1e-4, 0.3, log=True),
            )
            log.info(
                "trial %d of %d: %s",
                trial.number + 1,
                trials,
                ", ".join(f"{k} {v:.2g}" for k, v in trial.params.items()),
            )
            model, run = self._train(choices, epochs, on_epoch)
            kept[:] = [min([*kept, (model, run)], key=lambda one: one[1].loss)]
            return run.loss

        study.optimize(attempt, trials)
        log.info("keeping trial %d", study.best_trial.number + 1)
        return kept[0]

    def _train(
        self, choices: Choices, epochs: int, on_epoch: Callable[[CurvePoint, float], None]
    ) -> tuple[LessonNet, Run]:
        torch.manual_seed(self._seed)
        start = DeepFusionNet(self._network.settings) if self._afresh else read_network(self._network)
        signals = {
            kind: np.array(
                [
                    one.windows[kind][0].read()[-1, : DESCRIBERS[kind].SIGNAL]
                    for one in self._examples
                    if kind in one.windows
                ]
            )
            for kind in self._kinds
        }
        model = LessonNet(start, signals, self._states, self._steps, choices.dropout).to(DEVICE)
        trained = set() if self._afresh else set(start.parameters())
        groups = [
            {
                "params": [one for one in model.parameters() if (one in trained) == side],
                "lr": choices.rate * pace,
            }
            for side, pace in ((False, 1), (True, choices.pace))
        ]
        optimiser = torch.optim.AdamW(groups, weight_decay=choices.decay)
        return model, fit(
            model,
            optimiser,
            partial(self._forward, model),
            cases_of(self._examples),
            epochs,
            self._seed,
            on_epoch,
        )

    def _forward(
        self, model: LessonNet, moments: Sequence[Windows], rng: np.random.Generator | None
    ) -> tuple[Tensor, Tensor]:
        for module in () if self._afresh else model.modules():
            if isinstance(module, nn.BatchNorm2d):  # a small batch of one room would spoil its statistics
                module.eval()
        longest = round(_CONTEXT * self._steps)
        length = int(rng.integers(self._steps, longest, endpoint=True)) if rng else longest

        def encode(kind: Kind, windows: list[Window]) -> Tensor:
            learner = model.learners[kind]
            steps, signals, details = zip(*(self._inputs(kind, one, rng) for one in windows), strict=True)
            memory = torch.zeros(len(windows), learner.memory_size, device=DEVICE)
            pictures = on_device([normalised(one, PICTURE) for one in details]) if learner.cnn else None
            return learner.forward(padded(steps, length), padded(signals, length), memory, pictures)[0]

        embeddings, present = embedded(moments, {kind: partial(encode, kind) for kind in self._kinds})
        heard = present & (rng.random(present.shape) > _SENSOR_DROPOUT) if rng else present
        heard = np.where(heard.any(1, keepdims=True), heard, present)
        fused = model.fusion(embeddings, on_device(heard))
        alone = [head(embeddings[:, place]) for place, head in enumerate(model.alone)]
        weights = np.vstack([np.ones(len(moments)), 0.5 * present.T])
        return torch.stack([fused, *alone]), on_device(weights)

    def _inputs(
        self, kind: Kind, window: Window, rng: np.random.Generator | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The branch's steps, the signal's features, and the detail."""
        detail = window.read("detail", last=1)[0] if kind == "camera" else window.read("detail")
        steps, describer = Steps(window.read("step").astype(np.float32), detail), DESCRIBERS[kind]()
        if not rng:
            return steps.branch, window.read()[:, : describer.SIGNAL], detail
        steps, blank = self._vary[kind](rng, steps), np.zeros(EMBEDDING_SIZE)
        if kind == "camera":
            percepts = [Percept(0, step, blank, _NO_FEATURES, steps.detail) for step in steps.branch]
        else:
            percepts = [
                Percept(0, step, blank, own) for step, own in zip(steps.branch, steps.detail, strict=True)
            ]
        return (
            steps.branch,
            np.array([describer.row(one)[: describer.SIGNAL] for one in percepts]),
            steps.detail,
        )
