"""Carries out what the operator publishes under `cmd/`."""

import asyncio
import logging
from collections.abc import Callable

from pydantic import ValidationError

from daemon.errors import SetupError
from daemon.mqtt.remote import MAX_COMMAND_BYTES, reply_to
from daemon.record.sender import Sender
from daemon.record.wire import Request
from daemon.service.choices import Choices
from daemon.service.roster import Roster
from daemon.service.surroundings import Surroundings
from daemon.service.worker import Worker
from fusionnet.errors import BundleError
from sensors.recordings.labels import LabelError, read_mark

log = logging.getLogger(__name__)

_MOST_WAITING = 8


class Commands:
    def __init__(
        self,
        worker: Worker,
        choices: Choices,
        surroundings: Surroundings,
        sender: Sender,
        roster: Roster,
        on_reply: Callable[[str, str], None],
    ) -> None:
        self._worker, self._choices, self._sender, self._on_reply = worker, choices, sender, on_reply
        self._surroundings, self._roster = surroundings, roster
        self._changes: asyncio.Queue[tuple[str, str, bytes]] = asyncio.Queue(_MOST_WAITING)
        self._switching = asyncio.Lock()

    def receive(self, space: str, name: str, payload: bytes) -> None:
        try:
            if len(payload) > MAX_COMMAND_BYTES:
                raise SetupError(f"a command is at most {MAX_COMMAND_BYTES} bytes")
            match name:
                case "label":
                    self._reply(space, name, payload, self._label(space, read_mark(payload)))
                case "scenes":
                    self._reply(space, name, payload, self._surroundings.set_labels(space, payload))
                case "forget":
                    device = payload.decode(errors="replace").strip()
                    self._reply(space, name, payload, self._roster.forget(space, device))
                case "record":
                    self._sender.request(space, Request.model_validate_json(payload))
                case "model" | "back":
                    self._changes.put_nowait((space, name, payload))
                case _:
                    raise SetupError("the commands are label, model, back, scenes and forget")
        except ValidationError:
            self._reply(
                space,
                name,
                payload,
                "this command is for `fusionnet record`, which writes the file",
                ok=False,
            )
        except asyncio.QueueFull:
            self._reply(space, name, payload, "too many changes of model are waiting", ok=False)
        except (SetupError, LabelError) as error:
            self._reply(space, name, payload, str(error), ok=False)

    async def run(self) -> None:
        while True:
            space, name, payload = await self._changes.get()
            try:
                model = None if name == "back" else payload.decode(errors="replace").strip()
                self._reply(space, name, payload, await self.switch(space, model))
            except SetupError as error:
                self._reply(space, name, payload, str(error), ok=False)

    async def switch(self, space: str, model: str | None) -> str:
        """None goes back. Models are loaded and tried beside the inference thread, one at a time."""
        async with self._switching:
            try:
                if model is None:
                    bundle = await asyncio.to_thread(self._choices.go_back, space)
                else:
                    bundle = await asyncio.to_thread(self._choices.choose, space, model)
            except (SetupError, BundleError) as error:
                raise SetupError(f"{space} keeps its model: {error}") from error
            self._worker.use(space, bundle)
        log.info("%s", text := f"{space} now uses {bundle.folder.name}: {', '.join(bundle.states)}")
        return text

    def _label(self, space: str, label: str) -> str:
        if not self._sender.is_recording(space):
            raise SetupError(f"{space} is not being recorded; start `fusionnet record` first")
        return self._worker.label(space, label)

    def _reply(self, space: str, name: str, payload: bytes, text: str, ok: bool = True) -> None:
        self._on_reply(space, reply_to(name, payload, text, ok))
