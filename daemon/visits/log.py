"""Keeps the visit log while the daemon runs. A disk that fails never stops a state."""

import asyncio
import logging
import threading
import time
from collections import deque
from datetime import datetime

from daemon.config.schema import Config
from daemon.errors import SetupError
from daemon.visits.ledger import Ledger
from daemon.visits.tally import Changes, Tally
from fusionnet.inference.reading import Reading

log = logging.getLogger(__name__)

_SAVE_S = 10  # what a power cut may cost
_MOST_UNSAVED = 8640  # a day of them, while the disk is full


class VisitLog:
    def __init__(self, config: Config) -> None:
        self.ledger, self.is_on = Ledger(config.installation.folder), config.visits.enabled
        self.error: str | None = None
        self._tally, self._lock = Tally(), threading.Lock()
        self._unsaved: deque[Changes] = deque()

    def reading(self, space: str, reading: Reading) -> None:
        if self.is_on:
            self._tally.add(space, reading.activity, time.monotonic(), datetime.now().astimezone())

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_SAVE_S)
            await self.save()

    async def save(self) -> None:
        if (changes := self._tally.take()).visits and len(self._unsaved) < _MOST_UNSAVED:
            self._unsaved.append(changes)
        if self._unsaved:
            await asyncio.to_thread(self._write)

    def _write(self) -> None:
        with self._lock:
            try:
                while self._unsaved:
                    self.ledger.write(self._unsaved[0])
                    self._unsaved.popleft()
                self.error = None
            except SetupError as error:
                if not self.error:
                    log.warning("%s; keeping the visits in memory meanwhile", error)
                self.error = str(error)
