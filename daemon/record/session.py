"""The recorder's end: takes batches from a source, and puts them on the disk."""

import asyncio
import logging
import time
from collections.abc import Iterator
from dataclasses import replace

from daemon.config.schema import Config
from daemon.errors import SetupError
from daemon.mqtt.logins import broker_address
from daemon.mqtt.remote import is_served
from daemon.record.expiring import keep_expiring
from daemon.record.sources import FromDaemon, FromInputs, Source
from daemon.record.tape import BATCH_S, has_ended
from daemon.tasks import first_of
from fusionnet.replay.anonymising import Anonymiser
from fusionnet.replay.setup import Setup
from sensors.recordings.events import Event, Input, Start
from sensors.recordings.recorder import Recorder

log = logging.getLogger(__name__)

_ANSWER_S, _GOODBYE_S, _QUIET_S = 8, 2, 5
_SEALED_BATCH_S = 0.5  # each is padded by up to 64 kB


class Dates:
    """Moves events from a pipeline's clock to Unix time, which is kept from going back."""

    def __init__(self) -> None:
        self._offset_ns = self._last_ns = 0

    def of(self, events: list[Event]) -> Iterator[Event]:
        for event in events:
            if isinstance(event, Start):
                self._offset_ns = max(Setup.of(event).epoch_ns, self._last_ns - event.t_ns)
            self._last_ns = event.t_ns + self._offset_ns
            yield replace(event, t_ns=self._last_ns)


async def record(
    config: Config, space: str, recorder: Recorder, seconds: float | None, stop: asyncio.Event
) -> None:
    address, wishes = broker_address(config, "recorder"), config.recordings
    if wishes.expiry and not recorder.folder:
        raise SetupError("only a folder's recordings can expire, so give --out a folder")
    is_daemon = await is_served(config, "recorder", space)
    if not is_daemon:
        log.info("no daemon serves %s, so the readings are the recorder's own", space)
    source: Source = FromDaemon(address, space) if is_daemon else FromInputs(config, address, space)

    dates, anonymiser = Dates(), Anonymiser() if wishes.anonymise else None

    def store(events: list[Event]) -> None:
        if kept := list(anonymiser.of(dates.of(events)) if anonymiser else dates.of(events)):
            recorder.write(kept)

    async def write() -> None:
        path, heard_s, is_quiet, until_s = None, time.monotonic(), False, None
        while until_s is None or time.monotonic() < until_s:
            await asyncio.sleep(_SEALED_BATCH_S if wishes.encrypt_to else BATCH_S / 2)
            if events := source.take():
                await asyncio.to_thread(store, events)
                if has_ended(events) and until_s:
                    return
            now_s = time.monotonic()
            if recorder.path != path:
                if not path and seconds:
                    asyncio.get_running_loop().call_later(seconds, stop.set)
                log.info("recording %s to %s", space, path := recorder.path)
            if not path and now_s > heard_s + _ANSWER_S:
                raise SetupError(
                    f"the daemon of {space} sends nothing; use the recorder's login, and the same version"
                )
            if any(isinstance(event, Input) for event in events):
                heard_s, is_quiet = now_s, False
            elif path and not is_quiet and now_s > heard_s + _QUIET_S:
                log.warning("no input has come for %d s; `fusionnet doctor` may say why", _QUIET_S)
                is_quiet = True
            if recorder.is_full:
                source.ask_for_start()
            if stop.is_set() and until_s is None:
                source.end()
                until_s = now_s + _GOODBYE_S

    expiring = [keep_expiring(recorder.folder, wishes.expiry)] if recorder.folder and wishes.expiry else []
    await first_of(write(), source.run(), *expiring)
