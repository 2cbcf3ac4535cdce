"""The slow lane. Scenes are named in a child process, so that they can never delay a state."""

import asyncio
import base64
import logging
import time
from collections.abc import Callable

from daemon.child import Child, ChildEndedError, child
from daemon.config.schema import ScenesConfig
from sensors.samples import Frame

log = logging.getLogger(__name__)

_RETRY_S = 300


class SceneLane:
    """Holds one frame for each space, the newest, and names them in turn."""

    def __init__(self, config: ScenesConfig, on_label: Callable[[str, str | None], None]) -> None:
        self.status = "waiting for a camera" if config.enabled else "off"
        self._config = config
        self._on_label = on_label
        self._frames: dict[str, Frame] = {}
        self._due_s: dict[str, float] = {}
        self._offered = asyncio.Event()

    def offer(self, space: str, frame: Frame) -> None:
        if self._config.enabled and time.monotonic() >= self._due_s.get(space, 0):
            self._frames[space] = frame
            self._offered.set()

    async def run(self) -> None:
        await self._offered.wait()  # an installation with no camera never loads the model
        logged = None
        while True:
            self.status = "loading the scene model"
            try:
                async with child("daemon.service.scene_process", str(self._config.model or "")) as process:
                    self.status = await self._load(process) or await self._serve(process)
            except ChildEndedError as error:
                self.status = f"the scene process stopped ({error}), and will be started again"
            if self.status != logged:
                log.warning("no scene labels: %s", logged := self.status)
            await asyncio.sleep(_RETRY_S)

    async def _load(self, process: Child) -> str | None:
        """Why the model cannot be had, or None once it is ready."""
        shown = None
        while "percent" in (news := await process.receive()):
            tenths = news["percent"] // 10
            self.status = f"downloading the scene model [{'#' * tenths:<10}] {news['percent']}%"
            if tenths != shown:
                log.info("%s", self.status)
            shown = tenths
        return str(news["error"]) if news["error"] else None

    async def _serve(self, process: Child) -> str:
        self.status = "ready"
        while True:
            await self._offered.wait()
            space = next(iter(self._frames))
            frame = self._frames.pop(space)
            if not self._frames:
                self._offered.clear()
            self._due_s[space] = time.monotonic() + self._config.interval_s - 0.1  # offers come each second
            process.send(space=space, jpeg=base64.b64encode(frame.jpeg).decode())
            self._on_label(space, (await process.receive())["scene"])
