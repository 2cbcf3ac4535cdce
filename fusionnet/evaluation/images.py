"""Scores and reports for whatever gives each picture one answer: scenes and places."""

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from pathlib import Path
from statistics import fmean

import numpy as np

from fusionnet.errors import LessonError
from fusionnet.evaluation import page
from fusionnet.evaluation.guesses import NO_CHOICE, Guesses
from fusionnet.places.map import UNKNOWN, Location, PlaceMap, Reference
from fusionnet.scenes.folders import Labelled
from fusionnet.scenes.namer import Naming
from sensors.files.errors import FileError
from sensors.files.images import read_image
from sensors.payloads.jpeg import encode_frame
from sensors.preprocessing.camera import resized

_MOST_MISTAKES, _TILE_PX = 24, 160
_ROW = ("accuracy", "mean_per_class", "top5", "f1", "mcc", "auc", "training_s")
Figures = dict[str, float | None]


@dataclass(frozen=True, order=True)
class Mistake:
    sureness: float
    path: Path
    caption: str


@dataclass(frozen=True)
class Marked:
    """One set of pictures, as one model answered them."""

    figures: Figures
    mistakes: list[Mistake]
    guesses: Guesses | None = None

    @classmethod
    def of(cls, paths: Sequence[Path], guesses: Guesses) -> "Marked":
        figures, names, odds = guesses.figures(), [*guesses.classes, "unsure"], guesses.probabilities
        own = odds[np.arange(len(odds)), guesses.truth]
        figures |= {
            "images": len(paths),
            "mean_per_class": figures["sensitivity"],
            "top5": float(((odds >= own[:, None]).sum(1) <= 5).mean()),  # a tie counts against it
            "zero_one_loss": 1 - guesses.accuracy,
            "unsure": float((guesses.chosen == NO_CHOICE).mean()),
        }
        mistakes = [
            Mistake(float(row.max() - row[truth]), path, f"{names[truth]}, taken for {names[chosen]}")
            for path, row, truth, chosen in zip(paths, odds, guesses.truth, guesses.chosen, strict=True)
            if truth != chosen
        ]
        return cls(figures, mistakes, guesses)


def mark_scenes(images: Labelled, namings: Mapping[Path, Naming], labels: Sequence[str]) -> Marked:
    if not namings:
        raise LessonError("none of the images could be read")
    places = {label: index for index, label in enumerate(labels)}
    truth = [places[images[path]] for path in namings]
    chosen = [places.get(one.scene, NO_CHOICE) for one in namings.values()]
    odds = [[one.scores[label] for label in labels] for one in namings.values()]
    return Marked.of(
        list(namings),
        Guesses(list(labels), np.array(truth), np.array(chosen), np.array(odds), np.ones(len(truth))),
    )


def mark_places(
    place_map: PlaceMap, located: Sequence[tuple[Reference, Location]], within: int | None
) -> Marked:
    """A reference is right if it has the picture's place, or a number in its name that is `within` of it."""

    def key(one: Reference) -> int | str:
        if within is None:
            return one.place
        if "#t=" in one.file or not (numbers := re.findall(r"\d+", Path(one.file).stem)):
            raise FileError(f"{one.file} has no frame number in its name, which --within needs")
        return int(numbers[-1])

    mapped, ranks, answers, refusals, mistakes = set(map(key, place_map.references)), [], [], [], []
    for query, location in located:
        own = key(query)
        right = mapped.intersection(
            [own] if isinstance(own, str) else range(own - (within or 0), own + (within or 0) + 1)
        )
        hits, (best, score) = [key(one) in right for one, _ in location.nearest], location.nearest[0]
        if right:
            ranks.append(hits)
            answers.append(hits[0] and location.place is not None)
        else:
            refusals.append(location.place is None)
        if not (answers if right else refusals)[-1]:
            said = f"{location.place or UNKNOWN} (nearest: {Path(best.file).name})"
            mistakes.append(Mistake(score, Path(query.file), f"{query.place}, taken for {said}"))
    if not ranks:
        raise LessonError(
            "no picture is of a place on the map; name their folders alike, or give --within for frames"
        )
    figures: Figures = {f"recall{n}": fmean(any(hits[:n]) for hits in ranks) for n in (1, 5)}
    return Marked(
        figures
        | {
            "images": len(located),
            "placed": fmean(answers),
            "refused": fmean(refusals) if refusals else None,
        },
        mistakes,
    )


def report(
    title: str, marked: Marked, rows: Mapping[str, Marked] | None = None, notes: Sequence[str] = ()
) -> str:
    """With `rows`, it compares them, and `marked` is the best."""

    def sections() -> Iterator[str]:
        yield from (f"<p>{escape(note)}</p>" for note in notes)
        if rows:
            yield page.by_row({name: own.figures for name, own in rows.items()}, _ROW)
            yield f"<h2>{escape(next(name for name, own in rows.items() if own is marked))}</h2>"
        yield page.figure_tables(marked.figures)
        if marked.guesses:
            yield from page.class_sections(marked.guesses, "class", "images")
        if worst := sorted(marked.mistakes, reverse=True)[:_MOST_MISTAKES]:
            yield f"<h2>The worst mistakes</h2><div class=sheet>{''.join(map(_tile, worst))}</div>"

    return page.document(title, sections())


def _tile(mistake: Mistake) -> str:
    jpeg = ""
    with suppress(FileError):  # it has gone since, or its name is not text
        jpeg = base64.b64encode(encode_frame(resized(read_image(mistake.path), _TILE_PX, _TILE_PX))).decode()
    image = f'<img alt="" src="data:image/jpeg;base64,{jpeg}">'
    caption = f"{escape(mistake.caption)}<br><small>{escape(mistake.path.name)}</small>"
    return f"<figure>{image}<figcaption>{caption}</figcaption></figure>"
