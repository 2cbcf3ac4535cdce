"""liblo's receiver, which shares no code with the sender."""

import socket
import subprocess

import psutil

from sensors.address import LOOPBACK
from tests.support.live import eventually


def free_udp_port():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


class OscDump:
    def __init__(self, folder):
        port, self._log = free_udp_port(), folder / "oscdump.log"
        self.target = f"{LOOPBACK}:{port}"
        with self._log.open("w") as file:
            self._process = subprocess.Popen(["oscdump", "-L", str(port)], stdout=file, stderr=file)
        eventually(psutil.Process(self._process.pid).net_connections)

    def lines(self):
        """As (address, types and arguments)."""
        whole = self._log.read_text().rpartition("\n")[0].splitlines()
        return [tuple(part.strip() for part in line.split(" ", 2)[1:]) for line in whole]

    def at(self, address):
        return [rest for own, rest in self.lines() if own == address]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
