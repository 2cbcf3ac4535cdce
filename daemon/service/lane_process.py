"""The child process of a slow lane."""

import base64
import sys
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, lru_cache
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from daemon.child import follow_parent, give_way, tell_parent
from fusionnet.errors import SceneError
from fusionnet.places.encoder import PlaceEncoder
from fusionnet.places.map import PlaceMap
from fusionnet.places.tracker import PlaceTracker
from fusionnet.scenes.encoder import SceneEncoder
from fusionnet.scenes.features import Vectors
from fusionnet.scenes.namer import Namer, choose_namer
from fusionnet.scenes.watcher import SceneWatcher
from sensors.payloads.jpeg import read_frame
from sensors.samples import Frame

_PATIENCE_S = 0.05
Fields = dict[str, Any]
Answer = Callable[[Frame, Fields], Fields]


@cache  # each percentage is told once
def _tell_progress(percent: int) -> None:
    tell_parent(percent=percent)


def _path(text: str | None) -> Path | None:
    return Path(text) if text else None


def _scenes(setup: Fields) -> Answer:
    folder = _path(setup["model"])
    encoder = SceneEncoder(folder, _tell_progress)
    watchers: dict[str, SceneWatcher] = defaultdict(lambda: SceneWatcher(encoder.embed, setup["interval_s"]))

    namers: dict[str, Namer] = {}
    in_background = ThreadPoolExecutor(1).submit  # a long list of labels takes a while to encode

    @lru_cache(128)
    def namer(labels: tuple[str, ...]) -> Future[Namer]:
        vectors = Vectors(Path(setup["cache"]) if labels else None)
        return in_background(choose_namer, labels, _path(setup["classifier"]), folder, vectors)

    def answer(frame: Frame, request: Fields) -> Fields:
        """A space keeps its former labels until the new ones can be used."""
        space, wanted, trouble = request["space"], namer(tuple(request["labels"])), None
        try:
            namers[space] = wanted.result(_PATIENCE_S)
        except TimeoutError:
            trouble = "encoding new labels"
        except SceneError as error:
            trouble = f"the labels cannot be used: {error}"
        naming = watchers[space].see(frame, request["t_s"], namers[space]) if space in namers else None
        return (naming.details() if naming else {"scene": None}) | {"trouble": trouble}

    return answer


def _places(setup: Fields) -> Answer:
    place_map, encoder = (
        PlaceMap.load(Path(setup["map"])),
        PlaceEncoder(_path(setup["model"]), _tell_progress),
    )
    trackers: dict[str, PlaceTracker] = defaultdict(lambda: PlaceTracker(encoder.describe, place_map))
    return lambda frame, request: {"place": trackers[request["space"]].see(frame)}


def main(subject: str) -> None:
    requests: SimpleQueue[Fields] = SimpleQueue()  # holds one: the daemon waits for each answer
    follow_parent(requests.put)
    give_way(10)
    try:
        answer = (_scenes if subject == "scene" else _places)(requests.get())
        tell_parent(error=None)
        while request := requests.get():
            tell_parent(**answer(read_frame(base64.b64decode(request["jpeg"])), request))
    except SceneError as error:
        tell_parent(error=str(error))


if __name__ == "__main__":
    main(sys.argv[1])
