"""Holds Mosquitto in a child process, so that it ends with the daemon however that ends."""

import ctypes
import signal
import subprocess
import sys
import time

from daemon.child import follow_parent, tell_parent

_WILLS_S = 0.5  # for the broker to tell subscribers that the daemon has gone
_PR_SET_PDEATHSIG = 1


def _die_with_parent() -> None:
    """For when this process is killed together with the daemon."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, 9)


def _hold(program: str, config: str) -> None:
    tie = _die_with_parent if sys.platform == "linux" else None
    # Its output must not be ours, or the daemon would not see that close.
    broker = subprocess.Popen(
        [program, "-c", config],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        preexec_fn=tie,
    )
    assert broker.stderr

    def end() -> None:
        time.sleep(_WILLS_S)
        broker.kill()

    def read_again(_request: object) -> None:
        if sys.platform == "win32":  # it has no signal for that, and the daemon starts it again
            broker.kill()
        else:
            broker.send_signal(signal.SIGHUP)

    follow_parent(read_again, end)
    error, is_running = None, False
    for line in broker.stderr:
        if not is_running and line.startswith("mosquitto version") and line.endswith("running\n"):
            is_running = True
            tell_parent(error=None)
        elif is_running:
            if not line.startswith(("Reloading", "mosquitto version")):
                tell_parent(error=line.strip())
        elif line.startswith("Error") and not line.startswith("Error found at"):
            error = error or line.strip()
    if not is_running:
        tell_parent(error=error or "it gave no reason")
    sys.exit(broker.wait())


if __name__ == "__main__":
    _hold(*sys.argv[1:])
