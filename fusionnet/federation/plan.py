"""What the coordinator tells each site of a run."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from fusionnet.lessons.about import LessonSettings, Record
from fusionnet.scenes.words import checked
from sensors.samples import Kind

Method = Literal["fedavg", "fedprox", "lda"]
DELTA = 1e-5
MOST_EPSILON = 8.0  # for one release; past about 8.4, the formula that Flower uses adds too little noise


class Plan(Record):
    format: Literal[1] = 1
    subject: Literal["scenes", "states"]
    model: str  # the version of the frozen network that makes the features
    labels: Annotated[list[str], AfterValidator(checked)] = Field(min_length=2)
    method: Method = "fedavg"
    rounds: int = Field(10, ge=1, le=1000)
    epochs: int = Field(10, ge=1, le=1000)
    mu: float = Field(0.01, ge=0, le=10)  # of FedProx
    epsilon: float | None = Field(None, gt=0)  # for the whole run
    sensors: list[Kind] = []  # these two are for states
    lesson: LessonSettings = LessonSettings()

    @property
    def releases(self) -> int:
        """How many times a site sends something that depends on its data, under differential privacy."""
        return 1 if self.method == "lda" else self.rounds
