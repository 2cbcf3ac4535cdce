"""Each example, in the program that it is for. Only its port is changed."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil

from sensors.address import free_port
from sensors.payloads.jpeg import decode_frame, read_frame
from sensors.simulator.installation import simulate
from tests.support.live import Client, eventually
from tests.support.made import write_video
from tests.support.needs import need
from tests.support.osc import free_udp_port

ROOT = Path(__file__).parents[2]
EXAMPLES, MODULES = ROOT / "examples", ROOT / "build/npm/node_modules"
NO_MODULES = "run: npm install --prefix build/npm node-red@5 p5@2"


def copied(name, folder, usual, port):
    text = (EXAMPLES / name).read_text()
    assert str(usual) in text
    (path := folder / Path(name).name).write_text(text.replace(str(usual), str(port)))
    return path


@contextmanager
def running(log, *command):
    with (
        log.open("w") as file,
        subprocess.Popen(list(map(str, command)), stdout=file, stderr=file) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def test_p5(served, browse, site, tmp_path):
    need((MODULES / "p5").exists(), NO_MODULES)
    daemon, page = served(), browse()
    copied("p5/sketch.js", tmp_path, 8420, daemon.page_port)
    page.route("**/p5.min.js", lambda route: route.fulfill(path=MODULES / "p5/lib/p5.min.js"))
    shutil.copy(EXAMPLES / "p5/index.html", tmp_path)
    page.goto(site)
    daemon.force("Engaged")
    eventually(lambda: page.evaluate("window.get?.(width / 2, height / 2)") == [0x44, 0xEE, 0x99, 255])


def test_python_to_pure_data(served, tmp_path):
    need(shutil.which("pd"), "Pure Data is not installed")
    patch = copied("pure-data/audience.pd", tmp_path, 9000, port := free_udp_port())
    daemon, pd_log, log = served("--osc", port), tmp_path / "pd.log", tmp_path / "react.log"
    with (
        running(
            pd_log, "pd", "-nogui", "-noaudio", "-nomidi", "-nrt", "-stderr", "-send", "pd dsp 1", patch
        ) as pd,
        running(log, sys.executable, EXAMPLES / "python/react.py", daemon.broker),
    ):
        eventually(lambda: log.read_text() and psutil.Process(pd.pid).net_connections())
        subprocess.run([sys.executable, EXAMPLES / "python/shake.py", daemon.broker], check=True)
        eventually(lambda: "Active" in log.read_text() and "state: symbol Active" in pd_log.read_text())
    assert [line for line in pd_log.read_text().splitlines() if not line.startswith("state: ")] == []


def test_python_in_process(tmp_path):
    frames = simulate([("away", 1), ("walk", 3), ("stay", 0.5)], kinds=["camera"], frames_per_s=10)
    video = write_video(tmp_path / "v.mp4", [decode_frame(read_frame(one.data), 999) for one in frames])
    lines = subprocess.check_output([sys.executable, EXAMPLES / "python/in_process.py", video], text=True)
    assert lines.split()[::2] == ["Idle", "Exploratory"]


def test_node_red(served, tmp_path):
    need((MODULES / "node-red").exists(), NO_MODULES)
    daemon = served()
    flows = copied("node-red/flows.json", tmp_path, 1883, daemon.port)
    command = ["node", MODULES / "node-red/red.js", "-u", tmp_path, "-p", free_port(), "--no-telemetry"]
    with (
        Client(daemon.port, [], ["lamp/#"]) as lamp,
        running(tmp_path / "log", *command, "-D", "uiHost=127.0.0.1", flows),
    ):
        eventually(lambda: lamp.last("lamp/colour") == "off", 90)
        daemon.force("Engaged")
        eventually(lambda: (lamp.last("lamp/colour"), lamp.last("lamp/brightness")) == ("green", "255"))
