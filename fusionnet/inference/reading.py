"""What the pipeline says about one moment."""

import json
from dataclasses import dataclass

from fusionnet.states import State
from sensors.samples import Kind


@dataclass(frozen=True)
class Reading:
    """The fields are those of the `reading` topic. Times are in seconds."""

    t: float
    state: State
    confidence: float
    probabilities: dict[str, float]
    scene: str | None
    place: str | None
    presence: float
    x: float | None
    y: float | None
    motion: float
    loudness: float
    dwell: float
    seen: dict[Kind, float | None]

    @property
    def has_input(self) -> bool:
        return any(t is not None for t in self.seen.values())

    def to_json(self) -> str:
        return json.dumps(vars(self) | {"state": self.state.name}, allow_nan=False)
