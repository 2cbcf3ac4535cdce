"""Where each space's camera is: its scene and its place, and the words that scenes are named in."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from daemon.config.fields import SceneLabels
from daemon.config.schema import Config
from daemon.errors import SetupError
from daemon.service.slow_lane import SlowLane
from daemon.service.worker import Worker
from daemon.store import store, stored_value
from daemon.tasks import first_of
from fusionnet.places.map import PlaceMap
from fusionnet.scenes.namer import Namer
from fusionnet.scenes.words import checked, parse_labels
from sensors.samples import Frame

_LIST = TypeAdapter(list[str])


class Surroundings:
    def __init__(self, config: Config, worker: Worker, on_details: Callable[[str, str], None]) -> None:
        """A map or a classifier that cannot be used is an error now, and not when the first camera comes."""
        self._config, self._worker, self._on_details = config, worker, on_details
        scenes, places, self._path = (
            config.scenes,
            config.places,
            config.installation.folder / "scene-labels.json",
        )
        if scenes.enabled and scenes.classifier:
            Namer.load(scenes.classifier)
        if places.map:
            PlaceMap.check(places.map)
        self._labels = stored_value(self._path, dict[str, SceneLabels], {}, "set the labels again")
        setup = (
            scenes.model_dump(mode="json")
            | places.model_dump(mode="json")
            | {"cache": str(config.installation.cache)}
        )
        self._scenes = SlowLane("scene", setup if scenes.enabled else None, self._on_scene)
        self._places = SlowLane("place", setup if places.map else None, self._on_place)

    def health(self, space: str) -> dict[str, str]:
        return {"scenes": self._scenes.status(space), "places": self._places.status(space)}

    async def run(self) -> None:
        await first_of(self._scenes.run(), self._places.run())

    def offer(self, space: str, frames: Mapping[str, Frame]) -> None:
        """Each lane takes the first camera, unless the config names the one that is carried."""
        if frames:
            first, places = next(iter(frames)), self._config.places
            self._scenes.offer(
                space, frames[first], labels=self._labels.get(space) or self._config.scenes.labels
            )
            if places.space in (None, space) and (frame := frames.get(places.camera or first)):
                self._places.offer(space, frame)

    def set_labels(self, space: str, payload: bytes) -> str:
        """Returns what it did, in words. No labels at all go back to those of the config."""
        if not self._config.scenes.enabled:
            raise SetupError("scenes are switched off in this daemon")
        try:
            text = payload.decode("utf-8-sig").strip()
            texts = _LIST.validate_json(text) if text.startswith("[") else text and parse_labels(text)
        except (UnicodeError, ValidationError):
            raise SetupError(
                "send UTF-8 labels with commas or lines between them, or a JSON list of them"
            ) from None
        labels = {name: own for name, own in self._labels.items() if name != space} | (
            {space: checked(texts)} if texts else {}
        )
        store(self._path, json.dumps(labels, indent=2, ensure_ascii=False) + "\n")
        self._labels = labels
        return f"{space} has {len(labels[space])} scene labels" if texts else f"{space} has its usual labels"

    def _on_scene(self, space: str, answer: dict[str, Any]) -> None:
        self._worker.describe(space, "scene", answer["scene"])
        if answer["scene"]:
            self._on_details(space, json.dumps(answer, ensure_ascii=False))

    def _on_place(self, space: str, answer: dict[str, Any]) -> None:
        self._worker.describe(space, "place", answer["place"])
