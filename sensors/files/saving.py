"""Writes a file whole or not at all, and over another only when asked."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import BinaryIO

from sensors.files.errors import FileError


def check_new(path: Path, force: bool) -> None:
    if os.path.lexists(path) and not force:
        raise FileError(f"{path} already exists; choose another name, or give --force to replace it")


def create(path: Path, private: bool) -> BinaryIO:
    """Fails if the file exists. A private one is never readable by another account, even for a moment."""
    path.parent.mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)
    mode = 0o600 if private else 0o666
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode))


def sync_folder(path: Path) -> None:
    """Or the name of a new file in it may not survive a power cut. Not every system can."""
    with suppress(OSError):
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def beside(path: Path) -> Path:
    """A hidden name on the same disk, from which renaming is atomic."""
    return path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}.partial")


@contextmanager
def new_file(path: Path, force: bool = False, private: bool = False) -> Iterator[BinaryIO]:
    check_new(path, force)
    target = path.resolve()  # through a link, which would otherwise be replaced in its file's stead
    if target.exists() and not target.is_file():
        raise FileError(f"{path} is not a file")
    partial = beside(target)
    try:
        file = create(partial, private)
        try:
            with file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            check_new(path, force)
            partial.replace(target)
            sync_folder(target.parent)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(f"cannot write {path}: {error.strerror}") from error


def check_folder(path: Path, force: bool, sign: str) -> None:
    if not path.is_dir() or any(path.glob("*")):
        check_new(path, force)
        if path.exists() and not (path / sign).is_file():
            raise FileError(f"{path} has no {sign}, so not even --force replaces it; choose another name")


@contextmanager
def new_folder(path: Path, force: bool, sign: str, stale: str = "") -> Iterator[Path]:
    """Only a folder of the same sort, which holds a file named `sign`, is ever replaced.

    Its other files stay, such as its owner's recordings, except those whose names match `stale`.
    """
    target = path.resolve()
    partial, former = beside(target), beside(target)

    try:
        check_folder(path, force, sign)
        partial.mkdir(parents=True)
        try:
            yield partial
            for file in partial.iterdir():
                with file.open("r+b") as opened:
                    os.fsync(opened.fileno())
            check_folder(path, force, sign)
            if target.exists():
                target.rename(former)
            partial.rename(target)
            sync_folder(target.parent)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        for own in former.glob("*"):
            if not fnmatch(own.name, stale) and not (target / own.name).exists():
                own.rename(target / own.name)
        shutil.rmtree(former, ignore_errors=True)
    except OSError as error:
        raise FileError(f"cannot write {path}: {error.strerror}") from error
