"""A map: reference pictures, each with its place, kept as descriptions and never as pixels."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Literal

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, Field
from safetensors import safe_open

from fusionnet.model.stored import opened
from fusionnet.places.encoder import COLUMNS, ROWS, SIZE, overview
from sensors.files.errors import FileError

MANIFEST, ARRAYS = "map.json", "map.safetensors"
UNKNOWN = "unknown"
MAX_REFERENCES = 50_000
_CANDIDATES, _STRANGERS = 18, 4
_USUAL_SCORE = 0.075  # at the most, between pictures of different spots
_LEAST_RATIO, _LEAST_LEAD = 1.8, 0.015  # over that, for a picture to be on the map

# Each number of a description is kept in two bits, which loses next to nothing.
_SHIFTS = np.arange(0, 8, 2, dtype=np.uint8)
_UNPACKED = ((np.arange(256)[:, None] >> _SHIFTS & 3) - 1.5).astype(np.float32) / np.float32(0.94 * SIZE**0.5)
_ROW = np.arange(ROWS * COLUMNS) // COLUMNS
_RISES = np.arange(1 - ROWS, ROWS)
_AGREEMENT = np.exp(-0.5 * ((_RISES[:, None] - np.arange(-4, 4.1, 0.5)) / 0.7) ** 2).astype(np.float32)


class Reference(BaseModel):
    file: str
    place: str


class Manifest(BaseModel):
    format: Literal[1] = 1
    references: list[Reference] = Field(min_length=1)


@dataclass(frozen=True)
class Location:
    place: str | None  # None off the map
    nearest: list[tuple[Reference, float]]  # the best first, with their scores

    def details(self) -> dict[str, object]:
        nearest = [{**one.model_dump(), "score": round(score, 4)} for one, score in self.nearest[:5]]
        return {"match": self.nearest[0][0].file, "place": self.place, "nearest": nearest}


class PlaceMap:
    def __init__(self, references: list[Reference], overviews: np.ndarray, packed: np.ndarray) -> None:
        self.references = references
        self._overviews, self._packed = overviews.astype(np.float32), packed

    @classmethod
    def of(cls, described: Iterable[tuple[Reference, np.ndarray]]) -> "PlaceMap":
        references, overviews, packed = list[Reference](), bytearray(), bytearray()
        for reference, own in described:
            if len(references) == MAX_REFERENCES:
                raise FileError(
                    f"a map holds at most {MAX_REFERENCES} pictures; give fewer, or raise --every"
                )
            levels = (np.floor(own * SIZE**0.5).clip(-2, 1) + 2).astype(np.uint8).reshape(len(own), -1, 4)
            references.append(reference)
            overviews += overview(own).astype(np.float16).tobytes()
            packed += (levels << _SHIFTS).sum(2, dtype=np.uint8).tobytes()
        if not (count := len(references)):
            raise FileError("none of the pictures could be used, so there is nothing to map")
        shaped = np.frombuffer(packed, np.uint8).reshape(count, ROWS * COLUMNS, -1)
        return cls(references, np.frombuffer(overviews, np.float16).reshape(count, -1), shaped)

    @staticmethod
    def check(folder: Path) -> list[Reference]:
        """Reads no more than it must, to tell that the map is whole."""
        with opened(folder, MANIFEST, "places enroll"), safe_open(folder / ARRAYS, "numpy") as file:
            references = Manifest.model_validate_json((folder / MANIFEST).read_bytes()).references
            if {file.get_slice(name).get_shape()[0] for name in ("overviews", "patches")} != {
                len(references)
            }:
                raise ValueError("its two files are of different maps")
        return references

    @classmethod
    def load(cls, folder: Path) -> "PlaceMap":
        references, arrays = cls.check(folder), safetensors.numpy.load_file(folder / ARRAYS)
        return cls(references, arrays["overviews"], arrays["patches"])

    def save(self, folder: Path) -> None:
        arrays = {"overviews": self._overviews.astype(np.float16), "patches": self._packed}
        (folder / ARRAYS).write_bytes(safetensors.numpy.save(arrays))
        (folder / MANIFEST).write_text(
            Manifest(references=self.references).model_dump_json(indent=1) + "\n", "utf-8"
        )

    def locate(self, described: np.ndarray) -> Location:
        """The overviews give a few candidates, and matching their patches ranks them.

        Some references from far down the order show what this picture scores against anywhere at all.
        """
        order = np.argsort(self._overviews @ -overview(described))
        candidates, strangers = order[:_CANDIDATES], order[len(order) // 2 :][:_STRANGERS]
        scores = [self._score(described, index) for index in candidates]
        usual = min(fmean(self._score(described, index) for index in strangers), _USUAL_SCORE)
        nearest = sorted(
            zip((self.references[index] for index in candidates), scores, strict=True),
            key=lambda one: -one[1],
        )
        is_known = nearest[0][1] > _LEAST_RATIO * usual + _LEAST_LEAD
        return Location(nearest[0][0].place if is_known else None, nearest)

    def _score(self, described: np.ndarray, index: int) -> float:
        """Patches count if they rise or fall together. A step to the side moves them only sideways."""
        alike = described @ _UNPACKED.take(self._packed[index], 0).reshape(described.shape).T
        partners = alike.argmax(1)
        best = alike[np.arange(len(alike)), partners]
        weights = best.clip(0) * np.where(best >= alike.max(0)[partners], 1, 0.3)
        votes = np.bincount(_ROW[partners] - _ROW - _RISES[0], weights, len(_RISES))
        return float((votes @ _AGREEMENT).max() / len(alike))
