import os
import ssl
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from daemon.mqtt.authority import Authority
from sensors.capture import Capture, CaptureError, default_name
from sensors.payloads.decoder import Decoder
from sensors.payloads.format import NATIVE
from sensors.payloads.jpeg import decode_frame
from sensors.payloads.sound import PcmFormat
from tests.support import streams
from tests.support.live import Client, eventually
from tests.support.needs import need


def decoded(client, kind):
    """As (seconds, sample)."""
    each = (
        Decoder(kind, PcmFormat()).decode(payload, NATIVE)
        for payload in client.payloads(f"main/in/{kind}/pi")
    )
    return [(one.stamps_ns[0] / 1e9, one.samples[0]) for one in each]


@pytest.mark.parametrize("handler", [streams.Mjpeg, streams.Rtsp])
def test_a_network_camera_is_stamped_at_capture_and_called_again_when_it_hangs_up(
    mosquitto, processes, handler
):
    with streams.camera(handler, frames=35) as url, Client(mosquitto.port, ["in/#"]) as client:
        bridge = processes.start("publish", "--camera", url, "--device", "pi", "--broker", mosquitto.url)
        eventually(lambda: bridge.output().count("reading") == 2)
        bridge.terminate()
        assert bridge.wait(15) == 0
        frames = decoded(client, "camera")
    assert (len(frames) >= 20, frames[0][1].width_px) == (True, 640)
    assert time.time() - 30 < frames[0][0] < time.time()
    errors_s = [(t_s - streams.taken_s(decode_frame(frame, 8)) + 1) % 2 - 1 for t_s, frame in frames]
    assert -0.03 < np.median(errors_s) < 0.3  # an H.264 frame is known to be whole only when the next begins
    assert "trying again" in bridge.output()
    assert "secret" not in bridge.output()


def test_virtual_devices_wait_for_the_broker_and_leave_no_backlog(mosquitto, processes):
    mosquitto.stop()
    sources = ["--camera", "lavfi:testsrc=rate=30", "--microphone", "lavfi:sine=440:sample_rate=48000"]
    bridge = processes.start("publish", *sources, "--device", "pi", "--broker", mosquitto.url)
    eventually(lambda: "cannot reach" in bridge.output() and bridge.output().count("reading") == 2)
    time.sleep(2)
    mosquitto.start()
    back_s = time.time()
    with Client(mosquitto.port, ["in/#"]) as client:
        eventually(lambda: len(client.payloads("main/in/camera/pi")) > 45)
        frames, sounds = decoded(client, "camera"), decoded(client, "mic")
    assert min(frames[0][0], sounds[0][0]) > back_s - 1.5
    assert np.diff([t_s for t_s, _ in frames]).mean() == pytest.approx(1 / 15, rel=0.1)
    assert np.median(np.diff([t_s for t_s, _ in sounds])) == pytest.approx(0.04, abs=0.001)
    samples = np.concatenate([sound.samples for _, sound in sounds])[:16_000]
    assert np.abs(np.fft.rfft(samples)).argmax() == 440


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://cam/user=me&password=secret",
        "http://cam/x?user=me@x.org&pwd=secret",
        "rtsp://me:secret/1@cam/a",
        "rtsp://me:a@secret@cam",
    ],
)
def test_a_password_anywhere_in_an_address_is_not_shown(url):
    assert "secret" not in str(Capture.parse("camera", url))
    with pytest.raises(ValueError, match="rtsp://"):
        Capture.parse("camera", url.partition("://")[2])


def test_two_cameras_on_one_computer_get_names_of_their_own():
    first, again, second = (
        default_name([Capture.parse("camera", f"rtsp://recorder/{n}")]) for n in (1, 1, 2)
    )
    assert first == again != second


def test_a_sound_card_is_opened_through_the_systems_alsa():
    need(Path("/usr/share/alsa/alsa.conf").exists(), "ALSA is not installed")
    assert next(Capture.parse("mic", "null").messages(15)).data.startswith(b"RIFF")


def test_a_missing_webcam_is_named_once(mosquitto, processes):
    bridge = processes.start("publish", "--camera", "77", "--broker", mosquitto.url)
    eventually(bridge.output)
    time.sleep(1.5)
    assert (
        bridge.output()
        == "cannot read /dev/video77 (No such file or directory); check that a camera is plugged in, "
        "and that no other program is using it; trying again until it answers\n"
    )


@pytest.mark.parametrize("kind", ["camera", "mic"])
def test_a_denied_permission_is_explained(kind, tmp_path):
    (device := tmp_path / "pcmC0D0c").touch(0)
    source = (str(device), "v4l2") if kind == "camera" else ("plughw:77", "alsa")
    script = f"""
import pathlib
from sensors import capture
capture._SOUND_CARDS = pathlib.Path("{tmp_path}")
next(capture.Capture("{kind}", *{source}).messages(15))
"""
    # Root may open anything, so its exemptions are taken away, and it asks as anyone would.
    plain = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    error = subprocess.run([*plain, sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert f"usermod -aG {'video' if kind == 'camera' else 'audio'}" in error.splitlines()[-1]


def test_a_cameras_certificate_is_verified(tmp_path, monkeypatch):
    authority, tls = Authority(tmp_path), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    (tmp_path / "ca.pem").write_text(authority.public_pem)
    (tmp_path / "camera.pem").write_text(authority.for_broker([]))
    tls.load_cert_chain(tmp_path / "camera.pem")
    with streams.camera(streams.Mjpeg, 20, tls) as url:
        capture = Capture.parse("camera", url.replace("http", "https"))
        with pytest.raises(CaptureError):
            next(capture.messages(10))
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert next(capture.messages(10)).kind == "camera"
