"""What the pipeline says about one moment."""

import json
from dataclasses import dataclass, replace

from sensors.samples import Kind


@dataclass(frozen=True)
class Reading:
    """The fields are those of the `reading` topic. Times are in seconds."""

    t: float
    state: str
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
    unfamiliar: bool | None  # None from a model that was not taught on site

    @property
    def has_input(self) -> bool:
        return any(t is not None for t in self.seen.values())

    def shifted(self, by_s: float) -> "Reading":
        seen = {kind: None if t is None else round(t + by_s, 6) for kind, t in self.seen.items()}
        return replace(self, t=round(self.t + by_s, 6), seen=seen)

    def to_json(self) -> str:
        return json.dumps(vars(self), allow_nan=False)
