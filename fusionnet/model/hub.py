"""Gets the scene and place models' files, which are too large to ship."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from fusionnet.errors import SceneError
from fusionnet.model.bundle import DAMAGE
from fusionnet.model.transformer import Weights

OnProgress = Callable[[int], None]


@dataclass(frozen=True)
class HubFile:
    repository: str
    revision: str  # what is shipped and what users have stored fit these weights only
    name: str
    local_name: str  # in a folder that `models fetch --to` makes

    def cached(self) -> Path | None:
        # Imported here, as only a process that needs these models should pay for it.
        from huggingface_hub import try_to_load_from_cache

        found = try_to_load_from_cache(self.repository, self.name, revision=self.revision)
        return Path(found) if isinstance(found, str) else None

    def find(self, folder: Path | None = None, on_progress: OnProgress | None = None) -> Path:
        """From the named folder, or else the hub's cache. The hub is asked only if that lacks it.

        `on_progress` gets whole percentages of a download. Without it, a bar is drawn on standard error.
        """
        if not folder:
            return self.cached() or self._download(on_progress)
        if not (folder / self.local_name).is_file():
            raise SceneError(f"{folder} has no {self.local_name}; run: fusionnet models fetch --to {folder}")
        return folder / self.local_name

    @contextmanager
    def reading(self, path: Path, prefix: str = "") -> Iterator[Weights]:
        """The file is opened anew for each weight, or all that was read would stay in memory."""

        def weight(name: str) -> np.ndarray:
            with safe_open(path, "numpy") as file:
                return np.asarray(file.get_tensor(prefix + name))

        try:
            yield weight
        except DAMAGE as error:
            fix = "delete it, and run: fusionnet models fetch"
            raise SceneError(f"{path.resolve()} is not {self.repository}; {fix}") from error

    def _download(self, on_progress: OnProgress | None) -> Path:
        from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
        from huggingface_hub.errors import HfHubHTTPError
        from huggingface_hub.utils.tqdm import tqdm

        class Progress(tqdm):
            def __init__(self, *args: Any, total: int | None = None, initial: int = 0, **_: Any) -> None:
                super().__init__(disable=True)  # type: ignore[no-untyped-call]
                self._total, self._done = total or 0, initial

            def update(self, n: float | None = 1) -> None:
                self._done += int(n or 0)
                if on_progress and self._total:
                    on_progress(100 * self._done // self._total)

        logging.getLogger("huggingface_hub").setLevel(logging.CRITICAL)  # it logs every retry
        try:
            # One attempt first: offline, the download would spend half a minute on retries.
            get_hf_file_metadata(hf_hub_url(self.repository, self.name, revision=self.revision), token=False)
            bar = Progress if on_progress else None
            return Path(
                hf_hub_download(
                    self.repository, self.name, revision=self.revision, token=False, tqdm_class=bar
                )
            )
        except Exception as error:  # the client lets through the errors of whichever HTTP library it is using
            if isinstance(error, HfHubHTTPError):
                reason = f"the hub answered {error.response.status_code}"
            else:
                reason = getattr(error, "strerror", None) or "no answer from the hub"
            raise SceneError(
                f"{self.repository} was not downloaded ({reason}); when online, run: fusionnet models fetch"
            ) from error


_SIGLIP = "google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
SCENE_WEIGHTS = HubFile(*_SIGLIP, "model.safetensors", "model.safetensors")
SCENE_WORDS = HubFile(*_SIGLIP, "spiece.model", "spiece.model")
PLACE_WEIGHTS = HubFile(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "model.safetensors",
    "places.safetensors",
)
