"""Sends the messages of the cues that fire."""

import json
import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping

from daemon.config.outputs import SPACE_MARK, Cue, OutputsConfig
from daemon.errors import SetupError
from daemon.outputs.datagrams import Datagrams, as_part
from daemon.outputs.triggers import Firing, Triggers
from fusionnet.inference.reading import Reading
from fusionnet.states import State
from sensors.alignment.health import DeviceHealth

log = logging.getLogger(__name__)


class Cues:
    def __init__(
        self,
        cues: list[Cue],
        outputs: OutputsConfig,
        datagrams: Datagrams,
        publish: Callable[[str, str, str, bool], None],
    ) -> None:
        """`publish` takes the space, the topic, the payload and whether to retain it."""
        self.error: str | None = None  # why the last edit was not taken up
        self.recent: deque[tuple[float, str, str]] = deque(maxlen=50)  # when, where and what was sent
        self._outputs, self._datagrams, self._publish = outputs, datagrams, publish
        self._triggers: dict[str, Triggers] = {}
        self.take_up(cues)

    def take_up(self, cues: list[Cue]) -> None:
        outputs = self._outputs
        if aimless := next((cue for cue in cues if cue.osc and not (cue.to or outputs.osc)), None):
            raise SetupError(
                f'the cue for {aimless.osc} has nowhere to go; give it to = "HOST:PORT", or use --osc'
            )
        self._cues, self.error = cues, None
        self._warned: set[str] = set()
        targets = [*outputs.osc, outputs.wekinator, *(target for cue in cues for target in cue.to)]
        self._datagrams.aim_at(filter(None, targets))
        for triggers in self._triggers.values():
            triggers.take_up(cues, time.monotonic())

    def reading(self, space: str, reading: Reading) -> None:
        self._send(space, self._of(space).reading(reading, time.monotonic()))

    def devices(self, space: str, devices: Mapping[str, DeviceHealth], overdue: Iterable[str]) -> None:
        live = dict.fromkeys(overdue, False) | {name: device.live for name, device in devices.items()}
        self._send(space, self._of(space).devices(live, time.monotonic()))

    def close(self) -> None:
        for space, triggers in self._triggers.items():
            self._send(space, triggers.hurry(time.monotonic()))

    def health(self, space: str, states: Iterable[str]) -> dict[str, object]:
        """A state that the model lacks is no error, since the next model may have it."""
        cues = [cue for cue in self._cues if cue.space in (None, space)]
        known = {state.casefold() for state in (*states, State.Idle.name)}
        named = dict.fromkeys(filter(None, (cue.enter or cue.leave for cue in cues)))
        unknown = [state for state in named if state.casefold() not in known]
        for state in set(unknown) - self._warned:
            log.warning("a cue waits for %r, which is no state of the model in %s", state, space)
            self._warned.add(state)
        return {"count": len(cues), "unknown_states": unknown, "error": self.error}

    def _of(self, space: str) -> Triggers:
        if space not in self._triggers:
            self._triggers[space] = Triggers(space, self._cues, time.monotonic())
        return self._triggers[space]

    def _send(self, space: str, firings: list[Firing]) -> None:
        for cue, subject in firings:
            if cue.topic:
                payload = subject if cue.payload is None else cue.payload
                text = payload if isinstance(payload, str) else json.dumps(payload, ensure_ascii=False)
                self._publish(space, topic := cue.topic.replace(SPACE_MARK, space), text, cue.retain)
                self.recent.append((time.monotonic(), space, f"{topic} {text[:100]}"))
            if cue.osc:
                address = cue.osc.replace(SPACE_MARK, as_part(space))
                self._datagrams.send(cue.to or self._outputs.osc, address, *cue.args)
                self.recent.append((time.monotonic(), space, " ".join(map(str, [address, *cue.args]))[:200]))
