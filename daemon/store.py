"""Files in the installation's folder, which a power cut leaves old or new but never half."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from daemon.errors import SetupError
from sensors.files.errors import FileError
from sensors.files.saving import new_file

Value = TypeVar("Value")
Model = TypeVar("Model", bound=BaseModel)


def store(path: Path, text: str) -> None:
    """Only this account can read the file."""
    try:
        with new_file(path, force=True, private=True) as file:
            file.write(text.encode())
    except FileError as error:
        raise SetupError(f"{error}; name another installation.folder") from error


def stored_value(path: Path, form: type[Value], missing: Value, again: str) -> Value:
    """`again` says what to do once a damaged file is deleted."""
    try:
        return TypeAdapter(form).validate_json(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return missing
    except (OSError, ValidationError):
        raise SetupError(f"{path} cannot be read; delete it, and {again}") from None  # it may hold secrets


class Kept(Generic[Model]):
    """A value that outlasts a restart, and is written without holding up the event loop."""

    def __init__(self, path: Path, form: type[Model], again: str) -> None:
        self._path, self._form, self._again = path, form, again
        self._lock = asyncio.Lock()
        self.value = stored_value(path, form, form(), again)

    async def change(self, changed: Callable[[Model], Model]) -> None:
        """Nothing changes unless it is stored."""

        def write() -> Model:
            # Read again, since another daemon may share the folder.
            value = changed(stored_value(self._path, self._form, self.value, self._again))
            store(self._path, value.model_dump_json(indent=2) + "\n")
            return value

        async with self._lock:
            self.value = await asyncio.to_thread(write)
