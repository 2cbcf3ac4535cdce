"""The parts of the daemon that the page works with."""

from collections.abc import Callable
from dataclasses import dataclass

from daemon.config.schema import Config
from daemon.outputs.cues import Cues
from daemon.service.commands import Commands
from daemon.service.roster import Roster
from daemon.service.tuning import Tuning
from daemon.service.worker import Worker
from daemon.tasks import Crew
from daemon.visits.log import VisitLog


@dataclass(frozen=True)
class Parts:
    config: Config
    worker: Worker
    commands: Commands
    tuning: Tuning
    roster: Roster
    cues: Cues
    visits: VisitLog
    crew: Crew
    troubles: Callable[[str], list[str]]  # with a space's outputs, in words
    republish: Callable[[str], None]  # a space's reading, at once
