"""A folder of labelled clips: a folder for each label, in which files with one name are one clip."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sensors.files.errors import FileError
from sensors.files.media import open_media
from sensors.recordings.labels import LabelError, label_of

log = logging.getLogger(__name__)

_SUFFIXES = {
    "video": "mp4 m4v mov avi mkv webm mpg mpeg mts ts wmv ogv 3gp mjpeg gif",
    "audio": "wav flac ogg oga opus mp3 m4a aac aif aiff caf wma",
    "imu": "csv tsv json jsonl zip",
}
_ROLES = {f".{suffix}": role for role, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_LITTER = ("thumbs.db", "desktop.ini", "__macosx")


@dataclass(frozen=True)
class Clip:
    """Files that start together."""

    video: Path | None = None
    audio: Path | None = None
    imu: Path | None = None
    label: str = ""


def is_video(path: Path) -> bool:
    return path.is_file() and _ROLES.get(path.suffix.lower()) == "video"


def find_clips(folder: Path) -> list[Clip]:
    """A video's own sound is used, unless the clip has an audio file."""
    try:
        clips = [clip for one in _entries(folder) if one.is_dir() for clip in _clips(one, label_of(one.name))]
    except OSError as error:
        raise FileError(f"{error.filename} cannot be read: {error.strerror}") from error
    except LabelError as error:
        raise FileError(f"{folder}: {error}") from error
    if not clips:
        raise FileError(
            f"{folder} holds no clips; it needs a folder for each label, such as bowing/take1.mp4"
        )
    if loose := [one.name for one in _entries(folder) if one.is_file() and one.suffix.lower() in _ROLES]:
        log.warning("skipping %s in %s, which is in no label's folder", ", ".join(loose[:5]), folder)
    return clips


def _entries(folder: Path) -> list[Path]:
    return sorted(one for one in folder.iterdir() if one.name[0] != "." and one.name.lower() not in _LITTER)


def _clips(folder: Path, label: str) -> Iterator[Clip]:
    parts: dict[str, dict[str, Path]] = {}
    for path in _entries(folder):
        role = "imu" if _is_export(path) else _ROLES.get(path.suffix.lower())
        if path.is_dir() and not role:
            yield from _clips(path, label)
        elif not role or _is_sidecar(path):
            log.warning("skipping %s, which is no video, audio or IMU file", path)
        elif (other := parts.setdefault(path.stem, {}).setdefault(role, path)) != path:
            raise FileError(f"{other} and {path.name} are both one clip's {role}; rename or remove one")
    for files in parts.values():
        if "video" in files:
            with open_media(files["video"]) as container:
                if container.streams.audio:
                    files.setdefault("audio", files["video"])
                if not container.streams.video:  # a voice recorder's .mp4 or .webm
                    files.setdefault("audio", files.pop("video"))
        yield Clip(files.get("video"), files.get("audio"), files.get("imu"), label)


def _is_sidecar(path: Path) -> bool:
    """Photo libraries and editors keep notes in JSON beside each video."""
    if path.suffix.lower() != ".json":
        return False
    with path.open("rb") as file:
        start = file.read(100_000)
    return b'"ax"' not in start and b'"seconds_elapsed"' not in start


def _is_export(path: Path) -> bool:
    """As Sensor Logger and phyphox write them."""
    return path.is_dir() and any((path / name).exists() for name in ("Accelerometer.csv", "meta"))
