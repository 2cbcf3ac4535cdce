"""Takes up the cues whenever the config file is saved."""

import asyncio
import logging
from collections.abc import Callable
from pathlib import Path

from daemon.config.schema import Config
from daemon.config.watch import edits
from daemon.errors import SetupError
from daemon.service.service import Service

log = logging.getLogger(__name__)


async def reload_cues(service: Service, config: Config, path: Path, load: Callable[[], Config]) -> None:
    cues = service.outputs.cues
    async for _ in edits(path):
        try:
            edited = await asyncio.to_thread(load)
            if repr(edited.cues) != repr(config.cues) or cues.error:  # 1 and 1.0 differ in OSC
                await service.take_cues(edited)
                log.info("took up %d cues from %s", len(edited.cues.when), path)
        except SetupError as error:
            cues.error = str(error)
            log.warning("%s; the cues go on as they were", error)
            continue
        if others := [
            name for name, section in edited if name != "cues" and section != getattr(config, name)
        ]:
            log.warning("the change under [%s] takes effect when the daemon starts again", others[0])
        config = edited
