"""Holds Mosquitto in a child process, so that it ends with the daemon however that ends."""

import signal
import subprocess
import sys
import time

from daemon.child import follow_parent, tell_parent

_WILLS_S = 0.5  # for the broker to tell subscribers that the daemon has gone


def _hold(program: str, config: str) -> None:
    broker = subprocess.Popen([program, "-c", config], stderr=subprocess.PIPE, text=True, errors="replace")
    assert broker.stderr

    def end() -> None:
        time.sleep(_WILLS_S)
        broker.kill()

    follow_parent(lambda _: broker.send_signal(signal.SIGHUP), end)  # any request is to read the ACL again
    error, is_running = "it gave no reason", False
    for line in broker.stderr:
        if not is_running and line.startswith("mosquitto version") and line.endswith("running\n"):
            is_running = True
            tell_parent(error=None)
        elif line.startswith("Error") and not line.startswith("Error found at"):
            error = line.strip()
    if not is_running:
        tell_parent(error=error)
    sys.exit(broker.wait())


if __name__ == "__main__":
    _hold(*sys.argv[1:])
