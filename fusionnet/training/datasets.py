"""Finds and reads the public data sets. Only those that may be trained on are named here."""

import csv
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

NEEDED = (
    "coco-people/images",
    "coco-people/images.csv",
    "coco-people/people.csv",
    "people-clips/home",
    "people-clips/signing",
    "caviar-tracks.zip",
    "sounds/speech",
    "sounds/music",
    "esc-10",
)
CAVIAR_RATE_HZ = 25


@dataclass(frozen=True)
class Photo:
    path: Path
    boxes: np.ndarray  # (people, 4): left, top, right, bottom, as fractions


def missing(data: Path) -> list[str]:
    return [name for name in NEEDED if not (data / name).exists()]


def photos(data: Path, held_out: bool) -> list[Photo]:
    """COCO photos whose licence is known. Every twelfth is held out for validation."""
    folder = data / "coco-people"
    with (folder / "images.csv").open() as file:
        names = sorted(row["file"] for row in csv.DictReader(file) if row["licence_id"])
    boxes = defaultdict(list)
    with (folder / "people.csv").open() as file:
        for row in csv.DictReader(file):
            if row["x0"]:
                boxes[row["file"]].append([float(row[key]) for key in ("x0", "y0", "x1", "y1")])
    return [
        Photo(folder / "images" / name, np.array(boxes[name]).reshape(-1, 4))
        for index, name in enumerate(names)
        if (index % 12 == 0) == held_out
    ]


def clips(data: Path, held_out: bool) -> list[Path]:
    """Fixed cameras' views of one person. The fourth subject at home and the last two signs are held out."""
    home, signing = (sorted(data.glob(f"people-clips/{name}/*")) for name in ("home", "signing"))
    return [
        *(path for path in home if path.name.startswith("subject4") == held_out),
        *(signing[-2:] if held_out else signing[:-2]),
    ]


@cache
def lobby_paths(data: Path) -> list[np.ndarray]:
    """The paths of real people through CAVIAR's lobby: (n, 2) pixels at CAVIAR_RATE_HZ, 4 s or longer."""
    paths = defaultdict(list)
    with zipfile.ZipFile(data / "caviar-tracks.zip") as archive:
        for name in archive.namelist():
            for person in ElementTree.fromstring(archive.read(name)).iterfind("frame/objectlist/object"):
                for box in person.iterfind("box"):
                    paths[name, person.get("id")].append([float(box.attrib["xc"]), float(box.attrib["yc"])])
    return [np.array(path) for path in paths.values() if len(path) >= 4 * CAVIAR_RATE_HZ]
