"""The docs against the code."""

import asyncio
import json
import re
from pathlib import Path

import numpy as np
import pytest

from daemon.cli import main
from daemon.config.inputs import PRESETS
from daemon.config.load import load_config
from daemon.config.outputs import OutputsConfig
from daemon.config.schema import Config
from daemon.outputs.cues import Cues
from daemon.outputs.datagrams import Datagrams
from daemon.service.worker import Worker
from daemon.tasks import first_of
from fusionnet.offline import classify
from sensors.files.imu import read_imu
from sensors.files.labels import read_labels
from sensors.payloads.decoder import Decoder
from sensors.payloads.imu import read_batch
from sensors.payloads.sound import PcmFormat
from sensors.simulator.installation import simulate
from tests.support.live import eventually
from tests.support.made import jpeg
from tests.support.recorded import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def shape(value):
    return {key: shape(inner) for key, inner in value.items()} if isinstance(value, dict) else None


def test_the_example_inputs_are_accepted(tmp_path):
    assert read_batch(json.loads(examples("topics.md", "json")[0])).stamps_ns == [1_798_898_400_123_000_000]
    (tmp_path / "imu.csv").write_text(examples("commands.md", "csv")[0])
    assert len(read_imu(tmp_path / "imu.csv")) == 2
    (tmp_path / "labels.csv").write_text(examples("recording.md", "csv")[0])
    assert read_labels(tmp_path / "labels.csv")[1].end_s == 64
    (tmp_path / "site.toml").write_text("\n".join(examples("cues.md", "toml")))
    assert len(load_config(tmp_path / "site.toml").cues.when) == 4
    (tmp_path / "site.toml").write_text(examples("rooms.md", "toml")[0])
    assert load_config(tmp_path / "site.toml").pipeline("hall").regions("door").ignore


def test_each_devices_example_is_read_with_its_config(tmp_path):
    (tmp_path / "site.toml").write_text("\n".join(examples("devices.md", "toml")))
    router, decoders, found = load_config(tmp_path / "site.toml").router, {}, {}
    for line in "".join(examples("devices.md", "text")).splitlines():
        topic, payload = line.encode().split(None, 1)
        source = router.source(topic.decode(), payload)
        decoder = decoders.setdefault(source.device, Decoder(source.kind, PcmFormat()))
        for sample in decoder.decode(payload, source.form).samples:
            found[source.device] = np.linalg.norm(sample.axes[:3])
    assert found == pytest.approx(
        dict.fromkeys(["lab-wand-imu", "ball-mpu6050", "lamp", "sensor-logger-d"], 9.8), abs=0.1
    )
    assert [name for name in PRESETS if f"| `{name}` |" not in (ROOT / "docs/devices.md").read_text()] == []


def test_the_example_outputs_have_the_real_fields(bundle):
    _, reading, health = map(json.loads, examples("topics.md", "json"))
    assert shape(reading) == shape(json.loads(next(classify(simulate([("away", 1)]), bundle)).to_json()))
    reports = []
    worker = Worker(Config(), lambda _: bundle, Config().pipeline, print, lambda _, one: reports.append(one))
    worker.put("fusionnet/main/in/camera/door", jpeg())
    asyncio.run(first_of(worker.run(), asyncio.to_thread(eventually, lambda: reports)))
    (datagrams := Datagrams()).close()
    assert shape(health) == shape(reports[0].health) | {
        "scenes": None,
        "places": None,
        "cues": shape(Cues([], OutputsConfig(), datagrams, print).health("main", [])),
        **dict.fromkeys(["outputs_dropped", "served_by", "conflict", "missing"]),
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_options_exist(page):
    text = page.read_text()
    assert [
        link for link in re.findall(r"\]\((?!http)([^)#]+)", text) if not (page.parent / link).exists()
    ] == []
    for line in re.findall(r"fusionnet ([a-z][^#`\n]*)", text):
        check_options(line)


def check_options(line):
    command, words = main, line.split()
    while words and hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    known = {flag for option in command.params for flag in option.opts + option.secondary_opts}
    assert set(re.findall(r"--[\w-]+", line)) <= known


def commands(command=main, path=()):
    yield path
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, (*path, name))


@pytest.mark.parametrize("path", list(commands()), ids=" ".join)
def test_every_command_has_help_with_an_example_of_itself(path):
    example = " ".join(cli(*path, "--help").split()).partition("Example: fusionnet ")[2]
    assert example.split()[: len(path)] == list(path)
    assert example
    check_options(example)
