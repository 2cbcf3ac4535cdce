import re
from pathlib import Path

import pytest

from daemon.config.inputs import MqttInput, UdpInput
from daemon.config.load import KEYS, load_config
from daemon.config.outputs import Cue
from daemon.config.schema import Config, RegionConfig
from daemon.errors import SetupError
from sensors.address import Address
from sensors.preprocessing.regions import Regions

EXAMPLE = Path(__file__).parents[2] / "configs/fusionnet.toml"
HERMES = "[[inputs.mqtt]]\npreset = 'hermes'\n"
CUE = "[[cues.when]]\nenter = 'Active'\n"
OSC = "[[inputs.udp]]\npreset = 'osc'\nport = 9000\n"


def load(tmp_path, text, **options):
    (tmp_path / "c.toml").write_bytes(text.encode())
    return load_config(tmp_path / "c.toml", options)


def test_the_example_shows_every_setting_at_its_default():
    assert load_config(EXAMPLE).model_dump() == Config().model_dump()
    shown = re.findall(r"^(?:# )?(\w+) = ", EXAMPLE.read_text(), re.MULTILINE)
    blocks = {*MqttInput.model_fields, *UdpInput.model_fields, *RegionConfig.model_fields}
    blocks |= set(Cue.model_fields) - {"leave", "scene", "leave_scene", "dwell_s", "missing"}
    assert (
        set(shown)
        == {key.split(".")[1] for key in KEYS if not key.startswith(("regions", "inputs", "cues"))} | blocks
    )


def test_the_examples_commented_settings_are_valid(tmp_path):
    text = re.sub(r"^# (?=\[|\w+ = )", "", EXAMPLE.read_text(), flags=re.MULTILINE)
    with pytest.raises(SetupError, match=r"leave out scenes\.labels"):
        load(tmp_path, text)
    config = load(tmp_path, text.replace("\nclassifier = ", "\n# "))
    assert (len(config.inputs.mqtt), len(config.inputs.udp), len(config.regions.watch)) == (2, 1, 1)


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
        ("[camera]", "the sections are broker, installation"),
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
            "c.toml:1: regions.ignore.box: a box is .* as fractions",
        ),
        (
            "[[regions.watch]]\nbox = [0.5, 0, 0.2, 1]",
            r"regions.watch.box: a box is \[left, top, right, bottom",
        ),
        ("[regions]\nignore = [0, 0, 1, 1]", r"c.toml:2: regions.ignore: write each as \[\[regions.ignore"),
        ("[[regions.ignore]]\nbox = [0, 0, 1, 1]", "regions.ignore: these boxes leave nothing"),
        ("[regions]\nignore = [{box = [0, 0, 1, 0.6]}]\nwatch = [{box = [0, 0, 1, 0.5]}]", "leave nothing"),
        (
            f"{HERMES}[[inputs.mqtt]]\npreset = 'csv'",
            'c.toml:3: inputs.mqtt: preset "csv" needs accel_unit: "m/s2"',
        ),
        ("[[inputs.mqtt]]\npreset = 'pcm'\ntopic = 'a'\nrate_hz = 8000", "needs bits"),
        ("[[inputs.mqtt]]\npreset = 'jpeg'", "needs the topic"),
        ("[[inputs.mqtt]]\npreset = 'zigsim'", "inputs.mqtt.preset: the presets are jpeg, wav"),
        (f"{HERMES}rate_hz = 8000", "has no use for rate_hz"),
        (f"{HERMES}lag = 5", r"inputs.mqtt.lag: no such setting; .* takes preset, space, device, lag_ms"),
        (f"{HERMES}topic = 'a/#/b'", "inputs.mqtt.topic: write a topic"),
        (f'{HERMES}topic = "a\\nuser operator"', "inputs.mqtt.topic: write a topic"),
        ("[[inputs.mqtt]]\npreset = 'tasmota'\naccel_unit = 'raw'", "accel_unit: use .* the counts in 1 g"),
        ("[[inputs.mqtt]]\npreset = 'csv'\ncolumns = ['x', 'y', 'z']", "columns: use a list such as"),
        ("[inputs.mqtt]\npreset = 'hermes'", r"write each as \[\[inputs.mqtt"),
        (OSC, "inputs.udp.senders: this must be given"),
        (f"{OSC}senders = ['phone.local']", "by its IPv4 address"),
        (f"{OSC}senders = ['0.0.0.0/0']", "would let anyone in"),
        (f"{OSC}senders = ['10.0.0.1']\n" * 2, "a port of its own"),
        (CUE, "c.toml:1: cues.when: give the cue something to send"),
        (f"{CUE}leave = 'Idle'\ntopic = 'a'", "exactly one of enter, leave"),
        (f"{CUE}topic = 'a/#'", r"cues.when.topic: .* without \+ or #"),
        (f"{CUE}topic = 'fusionnet/main/state'", "start it with a word of your own"),
        (f"{CUE}osc = 'go now'", "an OSC address starts with /"),
        (f"{CUE}osc = '/go'\nargs = [1e50]", "numbers that fit 32 bits"),
        (f"{CUE}osc = '/go'\npayload = 1", "need a topic"),
        (f"{CUE}topic = 'a'\ncooldown = 1", r"cues.when.cooldown: no such setting; .* cooldown_s"),
        ("[[cues.when]]\nmissing = 'door'\ntopic = 'a'", 'as in "camera/door"'),
        pytest.param("a = " + "[" * 2000, "settings look like", id="nested"),
        ("outputs.osc = ['host:99999']", "write HOST:PORT"),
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


def test_a_password_file_may_have_blank_lines_and_a_stray_space_is_named(tmp_path):
    (config := tmp_path / "a.toml").write_text("broker.password_file = 'secret'")

    def read(text):
        (tmp_path / "secret").write_bytes(text.encode())
        return load_config(config).broker.address.password

    assert read("\ufeff\r\nsé cret\r\n  \r\n") == "sé cret"
    for text, cause in (("secret \r\n", "with a space"), ("user\nsecret", "one line"), ("", "one line")):
        with pytest.raises(SetupError, match=cause):
            read(text)
