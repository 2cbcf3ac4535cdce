"""The shipped Mosquitto config on a real Mosquitto, with its ports moved to loopback."""

import re
import ssl
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from urllib.request import urlopen

import paho.mqtt.client as paho
import pytest

import fusionnet
from daemon.config.load import load_config
from daemon.config.schema import Config
from daemon.mqtt.logins import LOGINS, logins_of
from daemon.mqtt.mosquitto_files import acl, find_program, settings
from sensors.address import LOOPBACK, free_port
from tests.support.live import eventually, is_listening
from tests.support.needs import need
from tests.support.recorded import cli

SHIPPED = Path(__file__).parents[2] / "configs/mosquitto"
INPUTS = {"fusionnet/main/in/camera/a", "fusionnet/hall/in/mic/a", "hermes/audioServer/a/audioFrame"}
OUTPUTS = {f"fusionnet/main/{name}" for name in ("state", "status", "reading", "health", "value/x", "cue/a")}
LABEL, MODEL, RECORD, REPLY, TAPE = (
    f"fusionnet/main/{name}" for name in ("cmd/label", "cmd/model", "cmd/record", "reply", "tape/ab")
)
TOPICS = {*INPUTS, *OUTPUTS, LABEL, MODEL, RECORD, REPLY, TAPE, "lights/hall"}


class Site:
    def __init__(self, folder, require):
        self.plain, self.tls, self.websocket = free_port(), free_port(), free_port()
        self.config, self.ca = folder / "site.toml", folder / "exported/ca.pem"
        self.config.write_text(
            f"[broker]\nrequire = '{require}'\nembedded_port = {self.plain}\ntls_port = {self.tls}\n"
            f"websocket_port = {self.websocket}"
        )
        cli("broker", "export", self.ca.parent, "--config", self.config)
        self.passwords = logins_of(load_config(self.config))

    def url(self, login, host=LOOPBACK):
        return f"mqtts://{login}:{self.passwords[login]}@{host}:{self.tls}"

    def trust(self, certificate=None):
        context = ssl.create_default_context(cafile=self.ca)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        if certificate:
            context.load_cert_chain(certificate)
        return context

    def client(self, login, port, tls=None, password=None):
        """None if it is not let in."""
        transport = "websockets" if port == self.websocket else "tcp"
        client, answers = paho.Client(paho.CallbackAPIVersion.VERSION2, transport=transport), []
        client.heard = []
        client.username_pw_set(login, password or self.passwords.get(login))
        client.on_connect = client.on_disconnect = lambda *given: answers.append(given[3])
        client.on_message = lambda _client, _data, message: client.heard.append(
            (message.topic, message.payload)
        )
        if tls:
            client.tls_set_context(tls)
        try:
            client.connect(LOOPBACK, port)
        except OSError:
            return None
        eventually(lambda: client.loop(0.05) or answers)
        return client if client.is_connected() else None


@pytest.fixture
def site(tmp_path):
    need(find_program("mosquitto"), "Mosquitto is not installed")

    @contextmanager
    def running(require="password"):
        site = Site(tmp_path, require)
        file = tmp_path / "exported/mosquitto.conf"
        site.settings = file.read_text()
        file.write_text("user root\n" + site.settings.replace("0.0.0.0", LOOPBACK))
        with subprocess.Popen([find_program("mosquitto"), "-c", file], stderr=subprocess.DEVNULL) as broker:
            try:
                eventually(lambda: is_listening(site.websocket))
                yield site
            finally:
                broker.kill()

    return running


def test_the_shipped_config_is_the_one_that_is_generated():
    assert (SHIPPED / "acl").read_text() == acl(Config())
    assert (SHIPPED / "mosquitto.conf").read_text() == settings(
        Config(), PurePosixPath("/etc/mosquitto/fusionnet")
    )


@pytest.mark.parametrize("port", ["plain", "tls", "websocket"])
def test_each_login_reads_and_writes_only_its_own(site, port):
    with site() as own:
        way = getattr(own, port), own.trust() if port == "tls" else None
        assert [
            own.client(login, *way, password) for login, password in ((None, None), ("device", "guessed"))
        ] == [None] * 2
        clients = {login: own.client(login, *way) for login in LOGINS}

        def settle():
            for client in clients.values():
                sent = client.publish("fusionnet/main/state", "settled", qos=1)
                eventually(lambda client=client, sent=sent: client.loop(0.01) or sent.is_published())

        for client in clients.values():
            client.subscribe("#")
        settle()
        for login, client in clients.items():
            for topic in TOPICS:
                client.publish(topic, login)
        settle()
        end_s = time.monotonic() + 0.5
        while time.monotonic() < end_s or len(clients["daemon"].heard) < len(TOPICS):
            for client in clients.values():
                client.loop(0)

    def passed(writer, reader):
        return {topic for topic, payload in clients[reader].heard if payload == writer.encode()}

    assert {login: passed(login, "daemon") for login in LOGINS} == {
        "device": INPUTS,
        "artwork": set(),
        "operator": {LABEL, MODEL, RECORD},
        "recorder": {RECORD, REPLY},
        "daemon": TOPICS,
    }
    assert {login: passed("daemon", login) for login in LOGINS} == {
        "device": set(),
        "artwork": OUTPUTS,
        "operator": {*OUTPUTS, REPLY},
        "recorder": {*INPUTS, TAPE, LABEL, "fusionnet/main/status"},
        "daemon": TOPICS,
    }


def test_a_certificate_is_demanded_and_a_strangers_is_refused(site, tmp_path, monkeypatch):
    with site("certificate") as own:
        cli("broker", "certificate", "door", "--out", ours := tmp_path / "door.pem")
        monkeypatch.setenv("FUSIONNET_INSTALLATION__FOLDER", str(tmp_path / "another"))
        cli("broker", "certificate", "door", "--out", strangers := tmp_path / "other.pem")
        for port in (own.tls, own.websocket):
            ways = [own.trust(ours), own.trust(strangers), own.trust()]
            assert [bool(own.client("device", port, way)) for way in ways] == [True, False, False]
            assert not own.client("device", port, own.trust(ours), "guessed")
        assert re.findall(rf"listener {own.plain} (.*)", own.settings) == [LOOPBACK]


def test_a_whole_installation_runs_on_tls_and_tells_no_secret(site, processes, tmp_path):
    with site("certificate") as own:
        cli("broker", "certificate", "all", "--out", certificate := tmp_path / "all.pem")
        (tmp_path / "password").write_text(f"\ufeff{own.passwords['daemon']}\r\n")
        (config := tmp_path / "daemon.toml").write_text(
            f"[broker]\nurl = 'mqtts://localhost:{own.tls}'\nusername = 'daemon'\n"
            "password_file = 'password'\nca_file = 'exported/ca.pem'\ncert_file = 'all.pem'"
        )
        files = {"FUSIONNET_BROKER__CA_FILE": str(own.ca), "FUSIONNET_BROKER__CERT_FILE": str(certificate)}
        daemon = processes.daemon("--config", config, "--page-port", page := free_port())
        device = processes.start("publish", "--script", "dance:60", "--broker", own.url("device"), **files)
        with fusionnet.subscribe(own.url("artwork"), tls=own.trust(certificate)) as audience:
            assert any(reading.state == "Active" for reading in audience.changes(30))
        out = tmp_path / "a.mcap"
        recorder = processes.start(
            "record", "--out", out, "--seconds", 1, "--broker", own.url("recorder"), **files
        )
        assert recorder.wait(30) == 0
        assert "readings are the same" in cli("replay", out, "--check")
        cli("models", "use", "default", "--broker", own.url("operator"), env=files)

        said = [process.output() for process in (daemon, device, recorder)] + [out.read_text("latin-1")]
        for path in ("health", "metrics", "api/connections", "api/details?space=main"):
            with urlopen(f"http://{LOOPBACK}:{page}/{path}") as answer:
                said.append(answer.read().decode())
        assert [login for login, password in own.passwords.items() if password in "".join(said)] == []


def test_a_broker_that_cannot_be_verified_gets_no_password(site, tmp_path):
    def refusal(url, cause, **files):
        named = {f"FUSIONNET_BROKER__{name.upper()}": str(path) for name, path in files.items()}
        cli("doctor", "--broker", url, env=named, fails=cause)

    with site("certificate") as own:
        cli("broker", "certificate", "all", "--out", certificate := tmp_path / "all.pem")
        refusal(own.url("daemon"), "is not trusted (self-signed certificate in certificate chain)")
        refusal(own.url("daemon", "127.1"), "is not trusted (Hostname mismatch", ca_file=own.ca)
        refusal(own.url("daemon"), "broker.cert_file", ca_file=own.ca)
        refusal(f"mqtts://{LOOPBACK}:{own.plain}", "check that it is a port for TLS", ca_file=own.ca)
        refusal(
            f"mqtts://a:b@{LOOPBACK}:{own.tls}", "refused the login", ca_file=own.ca, cert_file=certificate
        )
        refusal(f"mqtt://{LOOPBACK}:{own.plain}", "start the broker's address with mqtts://", ca_file=own.ca)
        refusal(own.url("daemon"), "holds no certificate", ca_file=own.config)
        refusal(own.url("daemon"), "not a certificate with its key", cert_file=own.ca)
        with pytest.raises(ConnectionError, match="CERTIFICATE_VERIFY_FAILED"):
            fusionnet.Publisher(own.url("device"))
