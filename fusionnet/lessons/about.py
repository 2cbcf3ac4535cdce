"""What a taught bundle's manifest says of its lesson."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from sensors.recordings.labels import label_of
from sensors.samples import Kind

MAX_STATES = 100
MAX_WINDOW_S = 10
Features = Literal["all", "signal"]
Method = Literal["quick", "fine-tune", "scratch"]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class LessonSettings(Record):
    window_s: float = Field(2.0, ge=0.2, le=MAX_WINDOW_S)
    band_hz: tuple[float, float] = (40, 8000)
    features: Features = "all"
    method: Method = "quick"


class Source(Record):
    """A recording that was taught from."""

    path: str  # from the bundle's folder
    origin: str
    start_ns: int
    taught: list[tuple[float, float, str]]  # spans, in seconds from that start


class CurvePoint(Record):
    at: float  # seconds of labelled time, or epochs
    training: float
    validation: float


class About(Record):
    states: list[Annotated[str, AfterValidator(label_of)]] = Field(min_length=2, max_length=MAX_STATES)
    sensors: list[Kind] = Field(min_length=1)
    settings: LessonSettings
    least_steps: int = Field(ge=1)  # that a sensor must have made before it has an opinion
    rest: str | None = None  # the state of the time between labels
    sources: list[Source] = []
    seen: dict[str, list[tuple[float, float]]] = {}  # the same moments, in the time of their origins
    curve: list[CurvePoint] = []
    seed: int = 0
    training_s: float = 0
    training_mb: float = 0
