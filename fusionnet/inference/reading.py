"""What the pipeline says about one moment."""

import json
from dataclasses import dataclass, fields, replace

from fusionnet.states import STATES, State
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
    activity: str = State.Idle.name  # one of the usual four, whatever the model's own states are
    forced: bool = False  # for a rehearsal

    @classmethod
    def from_json(cls, text: str | bytes | bytearray) -> "Reading":
        """Fields that a later version has added are passed over."""
        found = json.loads(text)
        return cls(**{field.name: found[field.name] for field in fields(cls) if field.name in found})

    @property
    def status(self) -> str:
        return "online" if self.has_input else "no-input"

    @property
    def index(self) -> int:
        """The state's place among the probabilities; -1 for the Idle of a model that has no such state."""
        return list(self.probabilities).index(self.state) if self.state in self.probabilities else -1

    @property
    def is_occupied(self) -> bool:
        return self.activity != State.Idle.name

    @property
    def has_input(self) -> bool:
        return any(t is not None for t in self.seen.values())

    def shifted(self, by_s: float) -> "Reading":
        seen = {kind: None if t is None else round(t + by_s, 6) for kind, t in self.seen.items()}
        return replace(self, t=round(self.t + by_s, 6), seen=seen)

    def held_in(self, state: str, for_s: float) -> "Reading":
        """As if the model had been sure of that state for so long."""
        activity = state if state in STATES else State.Engaged.name
        presence = float(activity != State.Idle.name)
        return replace(
            self,
            state=state,
            confidence=1.0,
            probabilities={name: float(name == state) for name in self.probabilities},
            presence=presence,
            x=self.x if presence else None,
            y=self.y if presence else None,
            dwell=round(for_s * presence, 4),
            activity=activity,
        )

    def to_json(self) -> str:
        return json.dumps(vars(self), allow_nan=False)
