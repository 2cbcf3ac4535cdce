"""Scene labels in the user's own words."""

import re
from collections.abc import Iterable
from pathlib import Path

from sensors.files.errors import FileError
from sensors.recordings.labels import LabelError, label_of

UNSURE = "unsure"
MAX_LABELS = 1000
_PLACES_LINE = re.compile(r"/[a-z]/(\S+)(?:\s+\d+)?")  # as the Places data sets list their categories
_MAX_BYTES = 200_000


def checked(texts: Iterable[str]) -> list[str]:
    labels = list(dict.fromkeys(label_of(text) for text in texts if text.strip()))
    if not 0 < len(labels) <= MAX_LABELS:
        raise LabelError(f"give 1 to {MAX_LABELS} labels, not {len(labels)}")
    if UNSURE in labels:
        raise LabelError(f"{UNSURE!r} is the answer when no label fits, so it cannot be one")
    return labels


def parse_labels(text: str) -> list[str]:
    """One on each line, or one line with commas between them, less a spreadsheet's quotes and padding."""
    lines = [line for raw in text.splitlines() if (line := raw.strip(" \t,;")) and not line.startswith("#")]
    if len(lines) > 1 and lines[0].strip('"').lower() in ("label", "labels"):
        del lines[0]
    if len(lines) == 1 and not re.fullmatch(r'"[^"]*"', lines[0]):
        lines = re.split(r"[,;]", lines[0])
    plain = (line.strip().strip('"') for line in lines)
    return checked(match[1] if (match := _PLACES_LINE.fullmatch(line)) else line for line in plain)


def read_scene_labels(path: Path) -> list[str]:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise LabelError(f"it is too long for a list of up to {MAX_LABELS} labels")
        return parse_labels(path.read_text("utf-8-sig"))
    except OSError as error:
        raise FileError(f"{path} cannot be read: {error.strerror}") from error
    except UnicodeError as error:
        raise FileError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except LabelError as error:
        raise FileError(f"{path}: {error}") from error
