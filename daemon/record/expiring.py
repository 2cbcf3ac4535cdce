"""Keeps a folder's recordings from outliving their time."""

import asyncio
import logging
from pathlib import Path

from sensors.files.errors import FileError
from sensors.recordings.expiry import Expiry, Moment, sweep

log = logging.getLogger(__name__)

_SWEEP_S = (0.5, 60)


async def keep_expiring(folder: Path, expiry: Expiry) -> None:
    spared = 0
    while True:
        try:
            swept = await asyncio.to_thread(sweep, folder, expiry, Moment.now())
        except FileError as error:
            log.warning("%s, so recordings may be kept too long", error)
        else:
            if swept.deleted:
                log.info("%d expired in %s, up to %s", len(swept.deleted), folder, swept.deleted[-1].name)
            if len(swept.spared) > spared:
                fix = "recordings.expire_labelled deletes them too"
                log.warning(
                    "%d in %s are overdue, and kept for their labels; %s", len(swept.spared), folder, fix
                )
            spared = len(swept.spared)
        await asyncio.sleep(min(max(expiry.after_s / 10, _SWEEP_S[0]), _SWEEP_S[1]))
