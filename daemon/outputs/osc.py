"""Readings as OSC: one value for each address, and Wekinator's one list."""

import asyncio
from dataclasses import replace

from daemon.config.outputs import OutputsConfig
from daemon.outputs.datagrams import Datagrams, as_part
from daemon.outputs.values import numbers
from fusionnet.inference.reading import Reading
from fusionnet.states import State
from sensors.topics import ROOT

_PULSE_S = 0.1  # longer than a frame of any program that samples its channels
_CENTRE = 0.5


def osc_root(space: str) -> str:
    return f"/{ROOT}/{as_part(space)}"


class OscOutput:
    def __init__(self, config: OutputsConfig, datagrams: Datagrams) -> None:
        self._config, self._datagrams = config, datagrams
        self._words: dict[str, dict[str, str | int | None]] = {}
        self._pulses: dict[str, asyncio.TimerHandle] = {}

    def reading(self, space: str, reading: Reading) -> None:
        if self._config.osc:
            self._send_reading(space, reading)
        if self._config.wekinator and space == self._config.wekinator_space:
            # Wekinator refuses a list whose length changes.
            at = replace(reading, x=_CENTRE, y=_CENTRE) if reading.x is None else reading
            inputs = [at.presence, at.x, at.y, at.motion, at.loudness, *at.probabilities.values()]
            self._datagrams.send([self._config.wekinator], "/wek/inputs", *(float(v or 0) for v in inputs))

    def repeat(self, space: str) -> None:
        """For a patch that was opened later, or a datagram that was lost."""
        for name, word in self._words.get(space, {}).items():
            if word is not None:
                self._send(space, name, word)

    def close(self) -> None:
        for space in list(self._pulses):
            self._end_pulse(space)
        for space in self._words:
            self._send(space, "status", "offline")

    def _send_reading(self, space: str, reading: Reading) -> None:
        before = self._words.get(space, {})
        self._words[space] = {
            name: getattr(reading, name) for name in ("state", "index", "scene", "place", "status")
        }
        for name, word in self._words[space].items():
            if word != before.get(name):
                self._send(space, name, "" if word is None else word)
        for name, value in numbers(reading, as_part).items():
            self._send(space, name, float(value))
        if reading.state != before.get("state", State.Idle.name):
            self._end_pulse(space)
            self._send(space, "change", 1)
            self._pulses[space] = asyncio.get_running_loop().call_later(_PULSE_S, self._end_pulse, space)

    def _end_pulse(self, space: str) -> None:
        if pulse := self._pulses.pop(space, None):
            pulse.cancel()
            self._send(space, "change", 0)

    def _send(self, space: str, name: str, value: float | str) -> None:
        self._datagrams.send(self._config.osc, f"{osc_root(space)}/{name}", value)
