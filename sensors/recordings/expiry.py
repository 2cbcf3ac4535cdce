"""Deletes a folder's old recordings. Their ages are counted, and not read off a clock that may step."""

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
_BELIEVED_S = 31 * 86_400  # a longer gap between two dates is more likely a wrong date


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

    def since(self, earlier: "Moment") -> float:
        if self.boot == earlier.boot:
            return max(self.uptime_s - earlier.uptime_s, 0)
        return self.since_date(earlier.unix_s)

    def since_date(self, unix_s: float) -> float:
        return gap_s if 0 <= (gap_s := self.unix_s - unix_s) <= _BELIEVED_S else 0


@cache
def _boot() -> str:
    """Where the system names none, this process stands for one."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text("ascii").strip()
    return secrets.token_hex(8)


class _Ages(BaseModel):
    format: Literal[1] = 1
    at: Moment
    files: dict[str, tuple[int, float]]  # each one's bytes, and the seconds since it last grew


@dataclass
class Swept:
    deleted: list[Path] = field(default_factory=list)
    spared: list[Path] = field(default_factory=list)  # overdue, but labelled


def sweep(folder: Path, expiry: Expiry, now: Moment) -> Swept:
    """Only numbered recordings are touched."""
    try:
        before = _Ages.model_validate_json((folder / AGES).read_bytes())
    except (OSError, ValidationError):
        before = None
    passed_s, files, swept = now.since(before.at) if before else _BELIEVED_S, {}, Swept()
    for path in sorted(path for path in folder.glob("*") if NUMBERED.fullmatch(path.name)):
        try:
            found = path.stat()
            size, age_s = before.files.get(path.name, (None, 0)) if before else (None, 0)
            age_s = (
                age_s + passed_s if size == found.st_size else min(now.since_date(found.st_mtime), passed_s)
            )
            if age_s > expiry.after_s and (expiry.labelled_too or is_spare(path)):
                delete(path)
                swept.deleted.append(path)
                continue
            swept.spared += [path] * (age_s > expiry.after_s)
            files[path.name] = found.st_size, age_s
        except FileNotFoundError:
            continue
        except OSError as error:
            raise FileError(f"cannot delete {path}: {error.strerror}") from error
    with new_file(folder / AGES, force=True, private=True) as file:
        file.write(_Ages(at=now, files=files).model_dump_json().encode())
    return swept
