"""From the sensors' impressions to a state: one of the four, or one that was taught."""

from dataclasses import dataclass

import numpy as np

from fusionnet.inference.senses import Impression
from fusionnet.inference.settings import PipelineSettings
from fusionnet.inference.steady import Steady, SteadyState
from fusionnet.model.bundle import Bundle
from fusionnet.model.graph import softmax
from fusionnet.states import State
from sensors.samples import KINDS, Kind

Found = dict[Kind, list[Impression]]


@dataclass(frozen=True)
class Answer:
    state: str
    probabilities: dict[str, float]
    has_evidence: bool = True

    @classmethod
    def of(cls, steady: Steady, states: list[str]) -> "Answer":
        """With no evidence the state is Idle, whatever the states of the model are."""
        if not steady.has_begun:
            return cls(State.Idle.name, {name: float(name == State.Idle.name) for name in states}, False)
        return cls(states[steady.state], dict(zip(states, steady.probabilities.tolist(), strict=True)))

    @property
    def confidence(self) -> float:
        return self.probabilities[self.state] if self.has_evidence else 0.0


def follow_network(
    steady: SteadyState, bundle: Bundle, settings: PipelineSettings, found: Found, t_ns: int
) -> None:
    embeddings, present, sound_alone = (np.zeros(shape, np.float32) for shape in bundle.fusion.input_shapes)
    for kind, each in found.items():
        if telling := [one.output for one in each if one.output]:
            # Among devices of one kind, the livelier evidence wins.
            embeddings[0, KINDS.index(kind)] = max(telling, key=lambda output: output.liveliness).embedding
            present[0, KINDS.index(kind)] = 1
    if present.any():
        sound_alone[:] = settings.sound_alone
        steady.update(softmax(bundle.fusion(embeddings, present, sound_alone)[0][0]), t_ns)
    else:
        steady.reset()


def follow_lesson(steady: Steady, bundle: Bundle, found: Found, t_ns: int) -> None:
    verdicts = [(kind, one.verdict) for kind, each in found.items() for one in each if one.verdict]
    opinions: dict[Kind, list[np.ndarray]] = {}
    for kind, verdict in [one for one in verdicts if not one[1].is_stale] or verdicts:
        opinions.setdefault(kind, []).append(verdict.opinion)
    if bundle.lesson and opinions:
        steady.update(bundle.lesson.judge.probabilities(opinions), t_ns)
    else:
        steady.reset()
