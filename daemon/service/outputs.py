"""Hands each reading to all that takes it."""

import time
from dataclasses import replace
from typing import Any

from daemon.config.schema import Config
from daemon.outputs.cues import Cues
from daemon.outputs.datagrams import Datagrams
from daemon.outputs.osc import OscOutput
from daemon.service.outlet import Outlets
from daemon.service.tuning import Tuning
from daemon.service.worker import Report
from daemon.visits.log import VisitLog
from fusionnet.inference.reading import Reading
from fusionnet.states import State


class Outputs:
    def __init__(self, config: Config, outlets: Outlets, tuning: Tuning) -> None:
        self.datagrams, self.visits = Datagrams(), VisitLog(config)
        self.cues = Cues(
            config.cues.when,
            config.outputs,
            self.datagrams,
            lambda space, *message: outlets[space].cue(*message),
        )
        self._outlets, self._tuning, self._osc = outlets, tuning, OscOutput(config.outputs, self.datagrams)
        self._sensed: dict[str, Reading] = {}

    def sensed(self, space: str) -> Reading:
        return self._sensed[space]

    def reading(self, space: str, reading: Reading) -> Reading:
        """Returns it as it was sent. A forced state goes to the artwork, but is no visit."""
        self._sensed[space] = reading
        self.visits.reading(space, reading)
        forced = self._tuning.forced(space)
        if forced and forced[0].state in (State.Idle.name, *reading.probabilities):
            reading = replace(reading.held_in(forced[0].state, forced[1]), forced=True)
        self._outlets[space].reading(reading)
        self._osc.reading(space, reading)
        self.cues.reading(space, reading)
        return reading

    def report(self, space: str, report: Report, more: dict[str, Any], overdue: set[str]) -> dict[str, Any]:
        """Returns the health report as it was sent."""
        self.cues.devices(space, report.devices, overdue)
        self._osc.repeat(space)
        health = report.health | more | {"cues": self.cues.health(space, report.health["model"]["states"])}
        self._outlets[space].health(health)
        return health

    def troubles(self, space: str) -> list[str]:
        away = "the broker cannot be reached, so nothing is published over MQTT"
        found = [
            away * (not self._outlets[space].connected),
            *self.datagrams.troubles.values(),
            self.visits.error,
            self._outlets[space].conflict,
        ]
        return [text for text in found if text]

    async def close(self) -> None:
        """Every space goes Idle, so that no light is left on."""
        for space, last in self._sensed.items():
            idle = replace(last.held_in(State.Idle.name, 0), t=time.time(), motion=0.0, loudness=0.0)
            self._osc.reading(space, idle)
            self.cues.reading(space, idle)
            self.visits.reading(space, idle)
        self.cues.close()
        self._osc.close()
        self.datagrams.close()
        try:
            await self._outlets.close()
        finally:
            await self.visits.save()
