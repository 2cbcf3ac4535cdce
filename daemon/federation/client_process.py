"""One client of the experiment."""

import logging
import os
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from daemon.child import follow_parent


def _main() -> None:
    requests: SimpleQueue[dict[str, Any]] = SimpleQueue()
    follow_parent(requests.put)
    from daemon.config.schema import Config
    from daemon.federation.invitations import Invitation
    from daemon.federation.running import join

    logging.disable()  # the experiment has said what each client leaves out
    os.environ["no_proxy"] = "*"  # the coordinator is on this computer
    told = requests.get()
    images = {Path(path): label for path, label in told["images"].items()}
    config = Config.model_validate({"installation": {"folder": told["folder"]}, "scenes": told["scenes"]})
    join([], told["address"], Invitation.read(Path(told["invitation"])), config, told["least"], 60, images)


if __name__ == "__main__":
    _main()
