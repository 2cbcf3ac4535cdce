"""Which pictures go on a map, and what each one's place is called."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from fusionnet.places.encoder import PlaceEncoder
from fusionnet.places.map import UNKNOWN, Location, PlaceMap, Reference
from fusionnet.scenes.features import in_parallel
from fusionnet.teaching.jobs import counted
from sensors.files.clips import is_video
from sensors.files.errors import FileError
from sensors.files.images import find_images, read_image
from sensors.files.video import read_pictures
from sensors.recordings.labels import MAX_LABEL_LENGTH, Span, label_of
from sensors.samples import SECOND_NS

log = logging.getLogger(__name__)

_SAME_PICTURE = 0.85  # a score that only a copy reaches
View = tuple[Reference, Callable[[], np.ndarray]]


def image_views(source: Path, is_one_place: bool = False) -> Iterator[View]:
    """An image's place is the folder that it has under `source`, or else its own name or that of `source`."""
    for path in find_images([source]):
        folders = path.relative_to(source).parts[:-1] or (
            source.resolve().name if is_one_place else path.stem,
        )
        yield _reference(path, folders[0]), partial(read_image, path)


def video_views(video: Path, every_s: float, spans: Sequence[Span]) -> Iterator[View]:
    """A frame's place is its span's label, or with no spans at all, its time."""
    due_s = 0.0
    for t_ns, picture in read_pictures(video):
        if (t_s := t_ns / SECOND_NS) >= due_s - 1e-3:
            due_s = t_s + every_s
            labels = [span.label for span in spans if span.start_s <= t_s < span.end_s]
            for place in labels if spans else [f"{video.stem[:40]} {t_s:.1f} s"]:
                yield _reference(f"{video}#t={t_s:.2f}", place), picture.view


def views_of(sources: Sequence[Path], every_s: float, spans: Sequence[Span]) -> Iterator[View]:
    """Several folders are each one place, as when a shell has expanded site/*."""
    are_places = sum(source.is_dir() for source in sources) > 1
    stills = [
        view for one in sources if not is_video(one) for view in image_views(one, are_places and one.is_dir())
    ]
    videos = (video_views(one, every_s, spans) for one in sources if is_video(one))
    for view in chain(counted("enrolling", stills), *videos):
        if view[0].place == UNKNOWN:
            raise FileError(f"{view[0].file}: {UNKNOWN!r} is the answer off the map, so it cannot be a place")
        yield view


def enrolled(views: Iterator[View], encoder: PlaceEncoder) -> PlaceMap:
    return PlaceMap.of(
        (view[0], own) for view, own in in_parallel(lambda view: encoder.describe(view[1]()), views)
    )


def located_apart(
    folder: Path, place_map: PlaceMap, encoder: PlaceEncoder
) -> list[tuple[Reference, Location]]:
    """Each image's own place, and where the map puts it. The map's own images are left out."""
    views = counted("locating", list(image_views(folder)))
    found = [
        (view[0], own)
        for view, own in in_parallel(lambda view: place_map.locate(encoder.describe(view[1]())), views)
    ]
    apart = [one for one in found if one[1].nearest[0][1] < _SAME_PICTURE]
    if found and not apart:
        raise FileError(f"the images of {folder} are the map's own, so a score would be false; give others")
    if len(apart) < len(found):
        log.warning("leaving out %d images that are the map's own", len(found) - len(apart))
    return apart


def _reference(file: object, name: str) -> Reference:
    """A file's name may hold any bytes, and a place's is printable text."""
    plain = "".join(letter if letter.isprintable() else "?" for letter in name).strip() or "?"
    return Reference(
        file=str(file).encode(errors="replace").decode(), place=label_of(plain[:MAX_LABEL_LENGTH])
    )
