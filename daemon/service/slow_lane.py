"""A slow lane. Scenes and places are each found in a child process, so that they can never delay a state."""

import asyncio
import base64
import logging
import time
from collections.abc import Callable
from typing import Any, Literal

from daemon.child import Child, ChildEndedError, Revival, child
from sensors.samples import Frame

log = logging.getLogger(__name__)

Subject = Literal["scene", "place"]
_RETRY_S = 300  # for a model that cannot be had
_HUNG_S = 120  # for one answer, which takes a second or two on a small computer
# Or glibc would keep the 50 MB that loading a model has used and freed.
_THRIFTY = {"MALLOC_MMAP_THRESHOLD_": "500000", "MALLOC_ARENA_MAX": "1"}


class SlowLane:
    """Holds one frame for each space, the newest, and answers them in turn. With no `setup` it is off."""

    def __init__(
        self, subject: Subject, setup: dict[str, Any] | None, on_answer: Callable[[str, dict[str, Any]], None]
    ) -> None:
        self._status = "waiting for a camera" if setup else "off"
        self._subject, self._setup, self._on_answer = subject, setup, on_answer
        self._requests: dict[str, tuple[Frame, dict[str, Any]]] = {}
        self._troubles: dict[str, str | None] = {}
        self._offered = asyncio.Event()

    def status(self, space: str) -> str:
        return (self._status == "ready" and self._troubles.get(space)) or self._status

    def offer(self, space: str, frame: Frame, **more: Any) -> None:
        if self._setup:
            self._requests[space] = frame, {"space": space, "t_s": time.monotonic(), **more}
            self._offered.set()

    async def run(self) -> None:
        await self._offered.wait()  # an installation with no camera never loads the model
        logged, revival, subject = None, Revival(self._subject), self._subject
        while True:
            self._status = f"loading the {subject} model"
            try:
                async with child("daemon.service.lane_process", subject, **_THRIFTY) as process:
                    process.send(**self._setup or {})
                    self._status = await self._load(process) or await self._serve(process)
            except (ChildEndedError, OSError) as error:
                why = "it gave no answer" if isinstance(error, TimeoutError) else error
                self._status = f"the {subject} process stopped ({why}), and is started again"
                log.warning("%s", self._status)
                await revival.pause()
                continue
            if self._status != logged:
                log.warning("no %s labels: %s", subject, logged := self._status)
            await asyncio.sleep(_RETRY_S)

    async def _load(self, process: Child) -> str | None:
        """Why the model cannot be had, or None once it is ready."""
        shown = None
        while "percent" in (news := await process.receive()):
            tenths = news["percent"] // 10
            self._status = f"downloading the {self._subject} model [{'#' * tenths:<10}] {news['percent']}%"
            if tenths != shown:
                log.info("%s", self._status)
            shown = tenths
        return str(news["error"]) if news["error"] else None

    async def _serve(self, process: Child) -> str:
        self._status = "ready"
        while True:
            await self._offered.wait()
            space = next(iter(self._requests))
            frame, request = self._requests.pop(space)
            if not self._requests:
                self._offered.clear()
            process.send(jpeg=base64.b64encode(frame.jpeg).decode(), **request)
            if "error" in (answer := await asyncio.wait_for(process.receive(), _HUNG_S)):
                return str(answer["error"])
            self._troubles[space] = answer.pop("trouble", None)
            self._on_answer(space, answer)
