import os
from pathlib import Path

import pytest
from hypothesis import settings

from daemon.mqtt.mosquitto import find_program
from fusionnet.model import hub
from fusionnet.model.bundle import Bundle
from tests.support.live import Mosquitto, Processes
from tests.support.needs import need
from tests.support.recorded import ROUND, cli, write_visit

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
def processes(tmp_path):
    with Processes(tmp_path) as started:
        yield started
