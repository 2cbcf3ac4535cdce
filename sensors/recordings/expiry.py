"""Deletes a folder's old recordings. Their ages are counted, and not read off a clock that may step."""

import os
import secrets
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from sensors.files.errors import FileError
from sensors.files.saving import new_file
from sensors.recordings.shelf import NUMBERED, delete, is_spare

AGES = ".ages.json"
_SETTLED_S = 900  # after a boot, by which NTP has had its chance
# A longer gap between two dates is more likely a wrong date: with the power off, and since a file's writing.
_LONGEST_OFF_S, _LONGEST_AGE_S = 31 * 86_400, 730 * 86_400


@dataclass(frozen=True)
class Expiry:
    after_s: float
    labelled_too: bool = False


@dataclass(frozen=True)
class Moment:
    boot: str  # two moments with the same are on one `uptime_s`
    uptime_s: float
    unix_s: float

    @classmethod
    def now(cls) -> "Moment":
        if sys.platform == "linux":
            return cls(_boot(), time.clock_gettime(time.CLOCK_BOOTTIME), time.time())
        return cls(_boot(), time.monotonic(), time.time())

    def since(self, unix_s: float, most_s: float) -> float:
        return gap_s if 0 <= (gap_s := self.unix_s - unix_s) <= most_s else 0


@cache
def _boot() -> str:
    """Where the system names none, this process stands for one."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text("ascii").strip()
    return secrets.token_hex(8)


class _Age(BaseModel):
    size: int
    age_s: float  # since it last grew
    dated_age_s: float | None = None  # what that was at the moment `dated`


class _Ages(BaseModel):
    format: Literal[1] = 1
    at: Moment
    dated: Moment | None = None  # the last whose date was believed
    files: dict[str, _Age] = {}

    def advanced(self, now: Moment, found: dict[str, os.stat_result], is_first: bool) -> "_Ages":
        """Time with the power on is counted. Only time with it off is taken from dates."""
        passed_s = max(now.uptime_s - self.at.uptime_s, 0) if now.boot == self.at.boot else 0
        dated = self.dated
        is_stale = dated and 0 < dated.unix_s - now.unix_s < _LONGEST_AGE_S
        is_believed = now.uptime_s >= _SETTLED_S and not is_stale
        off_s = (
            now.since(dated.unix_s, _LONGEST_OFF_S) if is_believed and dated and dated.boot != now.boot else 0
        )
        files = {}
        for name, stat in found.items():
            if (known := self.files.get(name)) and known.size == stat.st_size:
                then_s = known.dated_age_s
                age_s = max(known.age_s + passed_s, 0 if then_s is None else then_s + off_s)
            else:
                then_s, age_s = None, now.since(stat.st_mtime, _LONGEST_AGE_S)
                age_s = age_s if is_first else min(age_s, passed_s)
            files[name] = _Age(size=stat.st_size, age_s=age_s, dated_age_s=age_s if is_believed else then_s)
        return _Ages(at=now, dated=now if is_believed else dated, files=files)


@dataclass
class Swept:
    deleted: list[Path] = field(default_factory=list)
    spared: list[Path] = field(default_factory=list)  # overdue, but labelled


def sweep(folder: Path, expiry: Expiry, now: Moment) -> Swept:
    """Only numbered recordings are touched. One that cannot be deleted is an error, after all the others."""
    try:
        before = _Ages.model_validate_json((folder / AGES).read_bytes())
    except (OSError, ValidationError):
        before = None
    found, swept, errors = {}, Swept(), []
    for path in sorted(path for path in folder.glob("*") if NUMBERED.fullmatch(path.name)):
        with suppress(OSError):
            found[path.name] = path.stat()
    ages = (before or _Ages(at=now)).advanced(now, found, is_first=not before)
    for path in (folder / name for name, own in ages.files.items() if own.age_s > expiry.after_s):
        try:
            if is_due := expiry.labelled_too or is_spare(path):
                delete(path)
            (swept.deleted if is_due else swept.spared).append(path)
        except OSError as error:
            errors.append(f"cannot delete {path}: {error.strerror}")
    with new_file(folder / AGES, force=True, private=True) as file:
        file.write(ages.model_dump_json(exclude={"files": {path.name for path in swept.deleted}}).encode())
    if errors:
        raise FileError(errors[0])
    return swept
