"""Writes to the installation's folder, so that a power cut leaves each file old or new but never half."""

import os
import tempfile
from pathlib import Path

from daemon.errors import SetupError


def store(path: Path, text: str) -> None:
    """Only this account can read the file."""
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        Path(file.name).replace(path)
    except OSError as error:
        raise SetupError(
            f"cannot write {path} ({error.strerror}); name another installation.folder"
        ) from error
