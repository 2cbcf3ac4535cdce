"""From the sensors' impressions to a state: one of the four, or one that was taught."""

from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from fusionnet.inference.senses import Impression, Output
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


class Fusion:
    """Runs the fusion layers again only when a branch has stepped."""

    def __init__(self, sound_alone: bool) -> None:
        self._sound_alone = np.full((1, 1), sound_alone, np.float32)
        self._last: tuple[Bundle, dict[Kind, Output], np.ndarray] | None = None

    def follow(self, steady: SteadyState, bundle: Bundle, found: Found, t_ns: int) -> None:
        # Among devices of one kind, the livelier evidence wins.
        outputs = {
            kind: max(telling, key=attrgetter("liveliness"))
            for kind, each in found.items()
            if (telling := [one.output for one in each if one.output])
        }
        if not outputs:
            steady.reset()
            return
        last = self._last
        if not last or last[0] is not bundle or any(last[1].get(k) is not outputs.get(k) for k in KINDS):
            last = self._last = bundle, outputs, self._probabilities(bundle, outputs)
        steady.update(last[2], t_ns)

    def _probabilities(self, bundle: Bundle, outputs: dict[Kind, Output]) -> np.ndarray:
        embeddings, present = (np.zeros(shape, np.float32) for shape in bundle.fusion.input_shapes[:2])
        for kind, output in outputs.items():
            embeddings[0, KINDS.index(kind)], present[0, KINDS.index(kind)] = output.embedding, 1
        return softmax(bundle.fusion(embeddings, present, self._sound_alone)[0][0])


def follow_lesson(steady: Steady, bundle: Bundle, found: Found, t_ns: int) -> None:
    verdicts = [(kind, one.verdict) for kind, each in found.items() for one in each if one.verdict]
    opinions: dict[Kind, list[np.ndarray]] = {}
    for kind, verdict in [one for one in verdicts if not one[1].is_stale] or verdicts:
        opinions.setdefault(kind, []).append(verdict.opinion)
    if bundle.lesson and opinions:
        steady.update(bundle.lesson.judge.probabilities(opinions), t_ns)
    else:
        steady.reset()
