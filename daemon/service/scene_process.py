"""The child process of the slow lane."""

import base64
import os
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path
from queue import SimpleQueue

from daemon.child import follow_parent, tell_parent
from fusionnet.errors import SceneError
from fusionnet.scenes.encoder import SceneEncoder
from fusionnet.scenes.hub import find_weights
from fusionnet.scenes.watcher import SceneWatcher
from sensors.payloads.jpeg import read_frame


@cache  # each percentage is told once
def _tell_progress(percent: int) -> None:
    tell_parent(percent=percent)


def main(folder: Path | None) -> None:
    requests: SimpleQueue[dict[str, str]] = SimpleQueue()  # holds one: the daemon waits for each answer
    follow_parent(requests.put)
    os.nice(10)
    try:
        encoder = SceneEncoder(find_weights(folder, _tell_progress))
    except SceneError as error:
        tell_parent(error=str(error))
        return
    tell_parent(error=None)
    watchers: dict[str, SceneWatcher] = defaultdict(lambda: SceneWatcher(encoder))
    while request := requests.get():
        tell_parent(scene=watchers[request["space"]].see(read_frame(base64.b64decode(request["jpeg"]))))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1] else None)
