"""The installation's models, and which of them each space uses."""

import logging
import re
import shutil
from itertools import count
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from daemon.config.schema import Config
from daemon.errors import SetupError
from daemon.store import store, stored_value
from fusionnet.errors import BundleError
from fusionnet.model.bundle import DEFAULT, MANIFEST, Bundle
from fusionnet.model.trial import tried
from fusionnet.replay.setup import Models
from sensors.files.saving import new_folder

log = logging.getLogger(__name__)

SHIPPED = "default"
_REMEMBERED = 20


class _Chosen(BaseModel):
    format: Literal[1] = 1
    over: str | None = None  # the configured model when these were chosen; configuring another ends them
    spaces: dict[str, list[str]] = {}  # names, of which the last is in use


def installed(config: Config) -> dict[str, Path]:
    found = sorted((config.installation.folder / "models").glob(f"[!.]*/{MANIFEST}"))
    return {path.parent.name: path.parent for path in found} | {SHIPPED: DEFAULT}


def install(config: Config, bundle: Bundle) -> str:
    """Copies it among the installation's, and returns its name there. No other model is replaced."""
    known = installed(config)
    stem = re.sub(r"[^\w .-]", "_", bundle.folder.resolve().name).lstrip(". ")[:50].rstrip() or "model"
    for name in (stem if number == 1 else f"{stem}-{number}" for number in count(1)):
        target = known.get(name, config.installation.folder / "models" / name)
        if not target.exists():
            config.installation.folder.mkdir(0o700, parents=True, exist_ok=True)
            with new_folder(target, False, MANIFEST) as folder:
                for file in bundle.files:
                    shutil.copyfile(bundle.folder / file, folder / file)
            break
        if _digest(target, bundle) == bundle.identity.digest:
            break
    return name


def _digest(folder: Path, beside: Bundle) -> str | None:
    try:
        return Bundle(folder, beside).identity.digest
    except BundleError:
        return None


def models_for_replay(config: Config, chosen: Path | None, also: Path | None = None) -> Models:
    return Models(chosen, config.states.model, [*filter(None, [also]), *installed(config).values()])


class Choices:
    """A choice outlasts a restart. Its methods block, and only one may run at a time."""

    def __init__(self, config: Config) -> None:
        self._config, self._path = config, config.installation.folder / "chosen-models.json"
        self._configured = Bundle(config.states.model)
        self._bundles: dict[str, Bundle] = {}
        self._chosen = _Chosen(
            over=None if config.states.model == DEFAULT else str(config.states.model.resolve())
        )
        stored = stored_value(self._path, _Chosen, _Chosen(), "choose the models again")
        for space, names in stored.spaces.items() if stored.over == self._chosen.over else ():
            while names and space not in self._bundles:
                try:
                    self._bundles[space] = self._load(names[-1])
                    log.info("%s uses the model %s; `fusionnet models back` undoes that", space, names[-1])
                except BundleError as error:
                    log.warning("%s goes back from the model %s: %s", space, names.pop(), error)
            self._chosen.spaces[space] = names

    def bundle(self, space: str) -> Bundle:
        return self._bundles.get(space, self._configured)

    def choose(self, space: str, name: str) -> Bundle:
        names = self._chosen.spaces.get(space, [])
        return self._settle(space, names if names[-1:] == [name] else [*names, name][-_REMEMBERED:])

    def go_back(self, space: str) -> Bundle:
        if not (names := self._chosen.spaces.get(space)):
            raise SetupError(f"{space} uses the model that it was configured with, and has no earlier one")
        return self._settle(space, names[:-1])

    def _settle(self, space: str, names: list[str]) -> Bundle:
        bundle = self._load(names[-1]) if names else self._configured
        chosen = self._chosen.model_copy(update={"spaces": self._chosen.spaces | {space: names}})
        store(self._path, chosen.model_dump_json(indent=2) + "\n")
        self._chosen, self._bundles[space] = chosen, bundle
        return bundle

    def _load(self, name: str) -> Bundle:
        if not (folder := (known := installed(self._config)).get(name)):
            raise BundleError(
                f"the daemon's installation has no model named {name!r:.70}, only {', '.join(known)}"
            )
        return tried(folder, self._configured)
