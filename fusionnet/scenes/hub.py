"""Gets the scene model's weights, which are too large to ship."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fusionnet.errors import SceneError

REPOSITORY = "google/siglip-base-patch16-224"
REVISION = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"  # the shipped label vectors fit these weights only
FILE = "model.safetensors"


def find_weights(folder: Path | None = None, on_progress: Callable[[int], None] | None = None) -> Path:
    """From the named folder or the hub's cache. The hub is asked only if neither has them.

    `on_progress` gets whole percentages of a download. Without it, a bar is drawn on standard error.
    """
    if folder:
        if not (folder / FILE).is_file():
            raise SceneError(f"{folder} has no {FILE}; run: fusionnet models fetch --to {folder}")
        return folder / FILE
    # Imported here, as only a process that names scenes should pay for it.
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(REPOSITORY, FILE, revision=REVISION)
    return Path(cached) if isinstance(cached, str) else _download(on_progress)


def _download(on_progress: Callable[[int], None] | None) -> Path:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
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
        get_hf_file_metadata(hf_hub_url(REPOSITORY, FILE, revision=REVISION), token=False)
        bar = Progress if on_progress else None
        return Path(hf_hub_download(REPOSITORY, FILE, revision=REVISION, token=False, tqdm_class=bar))
    except Exception as error:  # the client lets through the errors of whichever HTTP library it is using
        reason = error.strerror if isinstance(error, OSError) and error.strerror else "no answer from the hub"
        raise SceneError(
            f"the scene model could not be downloaded ({reason}); when online, run: fusionnet models fetch"
        ) from error
