"""Explains why a scene classifier's or a map's folder cannot be used."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from fusionnet.errors import SceneError
from fusionnet.model.bundle import DAMAGE


@contextmanager
def opened(folder: Path, manifest: str, maker: str) -> Iterator[None]:
    if not (folder / manifest).is_file():
        raise SceneError(f"{folder} has no {manifest}; `fusionnet {maker}` makes such a folder")
    try:
        yield
    except DAMAGE as error:
        is_newer = isinstance(error, ValidationError) and error.errors()[0]["loc"] == ("format",)
        cause = "in a later format; upgrade DeepFusionNet" if is_newer else "damaged; copy it again"
        raise SceneError(f"{folder} is {cause}") from error
