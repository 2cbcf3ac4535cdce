import re
from pathlib import Path

import pytest

from daemon.config import KEYS, Config, load_config
from daemon.errors import SetupError
from daemon.mqtt.address import Address
from sensors.preprocessing.regions import Regions

EXAMPLE = Path(__file__).parents[2] / "configs/fusionnet.toml"


def load(tmp_path, text, **options):
    (tmp_path / "c.toml").write_bytes(text.encode())
    return load_config(tmp_path / "c.toml", options)


def test_the_example_shows_every_setting_at_its_default():
    assert load_config(EXAMPLE).model_dump() == Config().model_dump()
    shown = re.findall(r"^(?:# )?(\w+) = ", EXAMPLE.read_text(), re.MULTILINE)
    assert sorted(shown) == sorted(
        [*(key.split(".")[1] for key in KEYS if "regions" not in key), "box", "box", "camera", "space"]
    )


def test_options_beat_the_environment_which_beats_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv("FUSIONNET_MIC__RATE_HZ", "16000")
    monkeypatch.setenv("FUSIONNET_MIC__BITS", "24")
    monkeypatch.setenv("FUSIONNET_SPACES__ANNOUNCE", '["a", "b"]')
    config = load(tmp_path, "\ufeff[mic]\r\nrate_hz = 8000\r\nchannels = 2\r\nbits = 8", **{"mic.bits": 32})
    assert (config.mic.rate_hz, config.mic.channels, config.mic.bits) == (16_000, 2, 32)
    assert config.spaces.announce == ["a", "b"]


def test_folders_are_relative_to_the_file(tmp_path):
    assert load(tmp_path, 'states.model = "mine"').states.model == tmp_path / "mine"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[states]\n\nstedy_s = 1",
            r"c.toml:3: states.stedy_s: no such setting; did you mean states.steady_s\?",
        ),
        ("buffer_ms = 5", "c.toml:1: buffer_ms: no such setting; did you mean alignment.buffer_ms"),
        ("[brokr]", "c.toml:1: brokr: no such setting; did you mean broker"),
        ("[broker]\nhost = 'x'", r"broker.host: no such setting; \[broker\] takes url, username"),
        ("[camera]", "the sections are broker, alignment"),
        ("broker = 'mqtt://x'", r"broker: this is a section; write \[broker\]"),
        (
            "[alignment]\nbuffer_ms = -1",
            "c.toml:2: alignment.buffer_ms: it should be greater than or equal to 0",
        ),
        ("[alignment]\nbuffer_ms = 'fast'", "alignment.buffer_ms: it should be a valid number"),
        ("[broker]\nurl = 'http://x'", "broker.url: .*write mqtt://HOST"),
        ("[spaces]\nannounce = ['a/b']", "spaces.announce: a name is"),
        (
            "[[regions.ignore]]\nbox = [100, 50, 300, 200]",
            "c.toml:1: regions.ignore: a box is .* as fractions",
        ),
        ("[[regions.watch]]\nbox = [0.5, 0, 0.2, 1]", r"regions.watch: a box is \[left, top, right, bottom"),
        ("[regions]\nignore = [0, 0, 1, 1]", r"c.toml:2: regions.ignore: write each as \[\[regions.ignore"),
        ("[[regions.ignore]]\nbox = [0, 0, 1, 1]", "regions.ignore: these boxes leave nothing"),
        ("[regions]\nignore = [{box = [0, 0, 1, 0.6]}]\nwatch = [{box = [0, 0, 1, 0.5]}]", "leave nothing"),
        ("[mic]\nbits = 12", "mic.bits: use 8, 16"),
        ("[broker]\nurl = mqtt://x", "line 2"),
    ],
)
def test_a_bad_file_names_the_key_and_the_fix(tmp_path, text, message):
    with pytest.raises(SetupError, match=message):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("name", "value"),
    [("MIC__RATE_HZ", "5"), ("MIC__RATE", "8000"), ("BROKR__URL", "mqtt://x"), ("BROKER_URL", "mqtt://x")],
)
def test_a_bad_variable_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"FUSIONNET_{name}", value)
    with pytest.raises(SetupError, match=f"FUSIONNET_{name}: "):
        load_config()


def test_a_password_is_used_but_never_shown(tmp_path):
    config = load(tmp_path, "[broker]\nurl = 'mqtt://me:s%40cret@host'")
    assert config.broker.address == Address("host", 1883, "me", "s@cret")
    assert load(tmp_path, "broker.password = 's@cret'").broker.address.password == "s@cret"
    with pytest.raises(SetupError) as caught:
        load(tmp_path, "[broker]\nurl = 'mqtt://me:s%40cret@host:port'")
    assert "cret" not in f"{config!r} {config.broker.address!r} {config.broker.address} {caught.value}"


def test_regions_apply_to_their_own_camera_and_space(tmp_path):
    config = load(
        tmp_path,
        """
        [[regions.ignore]]
        box = [0, 0, 0.5, 0.5]
        [[regions.watch]]
        box = [0.5, 0, 1, 1]
        camera = "door"
        space = "hall"
        """,
    )
    everywhere = ((0, 0, 0.5, 0.5),)
    assert config.pipeline("hall").regions("door") == Regions(everywhere, ((0.5, 0, 1, 1),))
    assert (
        config.pipeline("hall").regions("desk")
        == config.pipeline("main").regions("door")
        == Regions(everywhere)
    )
