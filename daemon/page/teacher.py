"""Teaches a model from a space's takes, in a child process, and lists the models to choose from."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from daemon.child import ChildEndedError, child
from daemon.config.schema import Config
from daemon.errors import SetupError
from daemon.service.choices import installed
from daemon.tasks import Crew
from fusionnet.model.bundle import MANIFEST, Manifest
from fusionnet.states import STATES

SCORE = "score.json"


class Score(BaseModel):
    accuracy: float
    unseen_s: float
    held_out: str
    right: dict[str, float]  # the share of each state


@dataclass
class Job:
    space: str
    doing: str | None = "starting"  # None once it is over
    model: str | None = None
    error: str | None = None


class Teacher:
    """One job at a time."""

    def __init__(self, config: Config, crew: Crew) -> None:
        self.job: Job | None = None
        self._config, self._crew = config, crew

    def start(self, space: str, takes: list[Path]) -> None:
        if self.job and self.job.doing:
            raise SetupError("a model is being trained already; wait for it")
        self.job = Job(space)
        self._crew.start(self._teach(self.job, takes))

    def models(self) -> list[dict[str, Any]]:
        found = []
        for name, folder in installed(self._config).items():
            states, score = None, None
            with suppress(OSError, ValidationError):  # choosing a damaged one says what is wrong with it
                lesson = Manifest.model_validate_json((folder / MANIFEST).read_bytes()).lesson
                states = lesson.states if lesson else STATES
                score = Score.model_validate_json((folder / SCORE).read_bytes()).model_dump()
            found.append({"name": name, "states": states or [], "score": score})
        return found

    async def _teach(self, job: Job, takes: list[Path]) -> None:
        installation = self._config.installation
        outs = (installation.folder / "models" / f"taught-{number}" for number in count(1))
        try:
            out = next(path for path in outs if not path.exists())
            async with child("daemon.page.teaching_process") as process:
                process.send(takes=list(map(str, takes)), out=str(out), cache=str(installation.cache))
                while "doing" in (news := await process.receive()):
                    job.doing = news["doing"]
            job.error, job.model = news["error"], None if news["error"] else out.name
        except (ChildEndedError, OSError, ValueError) as error:
            job.error = f"training stopped ({error}); the daemon's log may say why"
        job.doing = None
