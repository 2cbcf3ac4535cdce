"""Labelled images: a folder for each class, or lists of files as MIT Indoor-67 has them."""

import logging
from pathlib import Path

from sensors.files.errors import FileError
from sensors.files.images import find_images
from sensors.recordings.labels import LabelError, label_of

log = logging.getLogger(__name__)

_SPLITS = {"train", "val", "valid", "validation", "test"}
Labelled = dict[Path, str]


def labelled_images(folder: Path, listing: Path | None = None) -> Labelled:
    """A class's own folders are all of that class, except in Places' layout of a/abbey and b/bakery/shop."""
    files = _listed(folder, listing) if listing else find_images([folder])
    inside = {path: parts for path in files if (parts := path.relative_to(folder).parts[:-1])}
    if not inside:
        raise FileError(f"{folder} needs a folder of images for each class, such as kitchen/1.jpg")
    if loose := [path for path in files if path not in inside]:
        log.warning("skipping %d in no class's folder, such as %s", len(loose), loose[0])
    if (tops := {parts[0].lower() for parts in inside.values()}) <= _SPLITS and "train" in tops:
        raise FileError(
            f"{folder} holds splits, and not classes; give its train folder, and another as --test"
        )
    lettered = {path: parts for path, parts in inside.items() if len(parts) > 1 and parts[0] == parts[1][0]}
    if is_lettered := len(lettered) > len(inside) / 2:
        inside = {path: parts for path, parts in inside.items() if len(parts) > 1}
    try:
        return {
            path: label_of("/".join(parts[1:]) if is_lettered else parts[0]) for path, parts in inside.items()
        }
    except LabelError as error:
        raise FileError(f"{folder}: {error}") from error


def _listed(folder: Path, listing: Path) -> list[Path]:
    try:
        lines = [line.strip().replace("\\", "/") for line in listing.read_text("utf-8-sig").splitlines()]
    except OSError as error:
        raise FileError(f"{listing} cannot be read: {error.strerror}") from error
    except UnicodeError as error:
        raise FileError(f"{listing} is not UTF-8 text; save it as UTF-8") from error
    files = [folder / line.lstrip("/") for line in lines if line and not line.startswith("#")]
    if not any(path.is_file() for path in files):
        raise FileError(f"{listing} names no file that is in {folder}; each line is like kitchen/int474.jpg")
    return files
