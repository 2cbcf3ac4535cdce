import os
import secrets
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from daemon.mqtt.mosquitto_files import find_program
from fusionnet.model import hub
from fusionnet.model.bundle import Bundle
from tests.support.live import BOARD, HUB, Mosquitto, Processes
from tests.support.needs import need
from tests.support.osc import OscDump
from tests.support.recorded import ROUND, cli, write_visit
from tests.support.served import Served

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    for name in list(os.environ):
        if name.startswith("FUSIONNET_") and name != "FUSIONNET_DATA":
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def bundle():
    return Bundle()


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("FUSIONNET_DATA")
    need(folder and Path(folder).is_dir(), "set FUSIONNET_DATA to the public data sets; see docs/training.md")
    return Path(folder)


@pytest.fixture(scope="session")
def scene_weights():
    is_cached = all(file.cached() for file in (hub.SCENE_WEIGHTS, hub.SCENE_WORDS, hub.PLACE_WEIGHTS))
    need(is_cached, "the scene and place models are not downloaded; run `fusionnet models fetch`")


@pytest.fixture(scope="session")
def taught(tmp_path_factory):
    """A folder with two labelled visits, and a model that was taught from the first."""
    folder = tmp_path_factory.mktemp("taught")
    for seed, name in enumerate(("day", "later")):
        write_visit(
            folder / f"{name}.mcap", ROUND * (2 - seed), seed=seed, size_px=(320, 180), frames_per_s=10
        )
    (folder / "site.toml").write_text('installation.folder = "installation"')
    told = cli(
        "train", folder / "day.mcap", "--out", folder / "model", "--config", folder / "site.toml", "--json"
    )
    (folder / "told.json").write_text(told)
    return folder


@pytest.fixture
def mosquitto(tmp_path):
    need(find_program("mosquitto"), "Mosquitto is not installed")
    with Mosquitto(tmp_path) as broker:
        yield broker


@pytest.fixture
def hosts():
    """What to put before a command to run it on the daemon's computer, and on a device."""
    need(os.geteuid() == 0 and shutil.which("ip"), "network namespaces need root and iproute2")
    need(shutil.which("mosquitto_pub"), "Mosquitto's clients are not installed")
    hub, board = (f"fusionnet-{secrets.token_hex(3)}" for _ in range(2))
    steps = [
        f"netns add {hub}",
        f"netns add {board}",
        f"-n {hub} link add lan type veth peer lan netns {board}",
    ]
    for name, address in ((hub, HUB), (board, BOARD)):
        steps += [
            f"-n {name} addr add {address}/24 dev lan",
            f"-n {name} link set lan up",
            f"-n {name} link set lo up",
        ]
    try:
        for step in steps:
            subprocess.run(["ip", *step.split()], check=True)
        yield SimpleNamespace(hub=["ip", "netns", "exec", hub], board=["ip", "netns", "exec", board])
    finally:
        for name in (hub, board):
            subprocess.run(["ip", "netns", "del", name])


@pytest.fixture
def oscdump(tmp_path):
    need(shutil.which("oscdump"), "liblo's tools are not installed")
    with OscDump(tmp_path) as receiver:
        yield receiver


@pytest.fixture
def served(processes):
    """Starts a daemon with its page."""
    return lambda *arguments, **options: Served(processes, *arguments, **options)


@pytest.fixture
def processes(tmp_path):
    with Processes(tmp_path) as started:
        yield started
