"""The child process that teaches a model from takes."""

import logging
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from daemon.child import follow_parent, give_way, tell_parent
from daemon.errors import SetupError
from daemon.page.teacher import SCORE, Score
from daemon.store import store
from fusionnet.errors import BundleError, LessonError
from sensors.files.errors import FileError


class _ToParent(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell_parent(doing=record.getMessage())


def _main() -> None:
    requests: SimpleQueue[dict[str, Any]] = SimpleQueue()
    follow_parent(requests.put)
    give_way(19)  # before the slow imports
    from fusionnet.teaching.teach import Plan, teach
    from sensors.recordings.recording import open_recordings

    logging.basicConfig(handlers=[_ToParent()], level=logging.INFO)
    request = requests.get()
    try:
        with redirect_stderr(StringIO()):  # or a bar would be drawn in the daemon's terminal
            recordings, out = open_recordings(map(Path, request["takes"])), Path(request["out"])
            outcome = teach(recordings, [], Plan(), out, Path(request["cache"]))
        if scores := outcome.scores:
            right = {state: own["sensitivity"] for state, own in scores.settled.per_class().items()}
            score = Score(
                accuracy=scores.settled.accuracy,
                unseen_s=scores.labelled_s,
                held_out=outcome.split.by,
                right=right,
            )
            store(out / SCORE, score.model_dump_json(indent=2) + "\n")
    except (LessonError, FileError, BundleError, SetupError) as error:
        tell_parent(error=str(error))
    else:
        tell_parent(error=None)


if __name__ == "__main__":
    _main()
