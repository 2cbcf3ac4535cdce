import os
import re
import shutil
import subprocess
import sys

from sensors.address import LOOPBACK, free_port
from tests.support.needs import need

WATCH_IMPORTS = """
import os, sys
switches = {"onnxruntime": "ORT_DISABLE_TELEMETRY", "huggingface_hub": "HF_HUB_DISABLE_TELEMETRY"}
def watch(event, arguments):
    if event == "import" and arguments[0] in switches:
        print(arguments[0], os.environ[switches[arguments[0]]])
sys.addaudithook(watch)
import daemon.service.service, daemon.service.lane_process, huggingface_hub.constants
print(huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY, "torch" in sys.modules)
"""


def test_telemetry_is_off_before_each_library_is_imported_and_torch_never_is():
    asked_for = os.environ | {"ORT_DISABLE_TELEMETRY": "0", "HF_HUB_DISABLE_TELEMETRY": "0"}
    lines = subprocess.check_output(
        [sys.executable, "-c", WATCH_IMPORTS], env=asked_for, text=True
    ).splitlines()
    assert set(lines) == {"onnxruntime 1", "huggingface_hub 1", "True False"}


def test_no_process_addresses_anything_but_the_broker(processes, scene_weights, tmp_path, monkeypatch):
    """Watched at the level of system calls, so that native libraries are seen too."""
    need(shutil.which("strace"), "strace is not installed")
    for switch in ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"):
        monkeypatch.delenv(switch)
    trace, port = tmp_path / "trace", free_port()
    strace = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=connect,sendto,sendmsg,sendmmsg",
        "-s",
        "0",
        "-o",
        trace,
    ]
    demo = processes.start("demo", "--port", port, "--seconds", 20, under=strace)
    assert demo.wait(90) == 0
    assert "scene: art gallery" in demo.output()
    addressed = set(re.findall(r'port=htons\((\d+)\)[^"]*"([^"]+)"', trace.read_text()))
    assert {host for _, host in addressed} == {LOOPBACK}
    assert {int(number) for number, _ in addressed} == {port}
    assert "AF_UNIX" not in trace.read_text()  # as a look-up through nscd or resolved would be
    assert {path.name for path in (tmp_path / "fusionnet").rglob("*.*")} <= {"visits.sqlite3"}
