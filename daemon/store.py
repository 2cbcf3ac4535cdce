"""Writes to the installation's folder, so that a power cut leaves each file old or new but never half."""

from pathlib import Path

from daemon.errors import SetupError
from sensors.files.errors import FileError
from sensors.files.saving import new_file


def store(path: Path, text: str) -> None:
    """Only this account can read the file."""
    try:
        with new_file(path, force=True, private=True) as file:
            file.write(text.encode())
    except FileError as error:
        raise SetupError(f"{error}; name another installation.folder") from error
