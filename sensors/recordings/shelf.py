"""The numbered recordings in a folder."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from sensors.files.errors import FileError
from sensors.recordings.codec import DAMAGE
from sensors.recordings.recording import SUFFIX, Recording, StubError
from sensors.recordings.sealing import SEALED

NUMBERED = re.compile(rf"(.+)-(\d+)-\d{{8}}T\d{{6}}Z{re.escape(SUFFIX)}(?:{re.escape(SEALED)})?")


class Shelf:
    """One space's. Numbers and not dates give the order: clocks step."""

    def __init__(self, folder: Path, space: str) -> None:
        self._folder, self._prefix = folder, quote(space, safe="")[:150]
        found = [(NUMBERED.fullmatch(path.name), path) for path in folder.glob("*")]
        own = [(int(match[2]), path) for match, path in found if match and match[1] == self._prefix]
        self.paths = [path for _, path in sorted(own)]
        self._number = max((number for number, _ in own), default=0)

    def next_path(self, t_ns: int, is_sealed: bool) -> Path:
        self._number, when = self._number + 1, datetime.fromtimestamp(t_ns // 10**9, UTC)
        name = f"{self._prefix}-{self._number:06}-{when:%Y%m%dT%H%M%SZ}{SUFFIX}{SEALED * is_sealed}"
        self.paths.append(self._folder / name)
        return self.paths[-1]

    def make_room(self, most_bytes: int) -> bool:
        """Deletes the oldest that have no labels, but never the newest, if the rest then fit."""
        sizes = {}
        for path in self.paths:
            with suppress(FileNotFoundError):  # it has expired, or its owner has moved it
                sizes[path] = path.stat().st_size
        spare, excess = [], sum(sizes.values()) - most_bytes
        for path in list(sizes)[:-1]:
            if excess > 0 and is_spare(path):
                spare.append(path)
                excess -= sizes[path]
        for path in spare if excess <= 0 else ():
            del sizes[path]
            delete(path)
        self.paths = list(sizes)
        return excess <= 0


def unlabelled_mark(path: Path) -> Path:
    """An empty file beside an encrypted recording says that it has no labels, since nothing here can look."""
    return path.with_name(f".{path.name}.unlabelled")


def is_spare(path: Path) -> bool:
    """What cannot be read may have labels."""
    if path.suffix == SEALED:
        return unlabelled_mark(path).exists()
    try:
        return not Recording(path).is_labelled
    except StubError:
        return True
    except (FileError, OSError, *DAMAGE):
        return False


def delete(path: Path) -> None:
    path.unlink(missing_ok=True)
    unlabelled_mark(path).unlink(missing_ok=True)
