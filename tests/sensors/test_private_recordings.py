import os
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from mcap.reader import make_reader

from fusionnet.inference.settings import PipelineSettings
from fusionnet.replay.anonymising import Anonymiser
from fusionnet.replay.setup import Setup
from sensors.files.errors import FileError
from sensors.payloads.jpeg import decode_frame, encode_frame, read_frame
from sensors.payloads.sound import PcmFormat, read_sound
from sensors.recordings.events import Input, Start
from sensors.recordings.expiry import Expiry, Moment, sweep
from sensors.recordings.recorder import Limits, Recorder
from sensors.recordings.recording import Recording, open_recordings
from sensors.routes import Source
from tests.sensors.test_recordings import HEADING, ROOMY, inputs, record
from tests.support import devices
from tests.support.made import S, pcm
from tests.support.needs import need
from tests.support.recorded import cli

DAY_S, NOW_S = 86_400, 1_800_000_000


@pytest.fixture
def key(tmp_path):
    """The public one, whose secret is in key.txt."""
    return cli("keygen", "--out", tmp_path / "key.txt").strip()


def decrypt(path, fails=None, key="key.txt"):
    out = path.with_name("opened" + ".mcap" * path.is_file())
    cli("decrypt", path, "--key", path.with_name(key), "--out", out, "--force", fails=fails)
    return out


def test_the_age_program_opens_it_as_ordinary_mcap_and_its_keys_work(tmp_path, key):
    need(shutil.which("age"), "age is not installed")
    subprocess.run(["age-keygen", "-o", tmp_path / "theirs.txt"], check=True)
    theirs = subprocess.check_output(["age-keygen", "-y", tmp_path / "theirs.txt"], text=True).strip()
    record(Recorder(tmp_path / "a.mcap", HEADING, ROOMY, keys=[key, theirs]), 2)
    sealed, sent = tmp_path / "a.mcap.age", [one.payload for one in inputs(0, 1) + inputs(1, 2)]
    assert not any(secret in sealed.read_bytes() for secret in (*sent, b"fusionnet"))
    plain = subprocess.check_output(["age", "-d", "-i", tmp_path / "key.txt", sealed])
    with decrypt(sealed, key="theirs.txt").open("rb") as file:
        assert [message.data for *_, message in make_reader(file, True).iter_messages(["esp/mic"])] == sent
    assert plain == (tmp_path / "opened.mcap").read_bytes()


@pytest.mark.parametrize("tail", [b"", b"torn" * 5000, bytes(300_000)], ids=["nothing", "torn", "zeros"])
def test_whatever_was_synced_survives_a_power_cut(tmp_path, key, tail):
    recorder, written = Recorder(tmp_path / "a.mcap", HEADING, ROOMY, keys=[key]), []
    large = [replace(inputs(1, 2)[0], payload=os.urandom(size)) for size in range(64_700, 65_600, 90)]
    for batch in ([Start(0, {})], inputs(0, 1), *([one] for one in large)):
        recorder.write(batch)
        written += batch
        (tmp_path / "cut.age").write_bytes(recorder.path.read_bytes() + tail)
        assert list(Recording(decrypt(tmp_path / "cut.age")).events()) == written
    recorder.close()


def test_what_cannot_be_decrypted_is_explained(tmp_path, key):
    record(Recorder(sealed := tmp_path / "a.mcap.age", HEADING, ROOMY, keys=[key]), 4)
    cli("replay", sealed, fails="fusionnet decrypt")
    cli("keygen", "--out", tmp_path / "key.txt", fails="never replaced")
    (tmp_path / "public.txt").write_text(cli("keygen", "--out", tmp_path / "other.txt"))
    decrypt(sealed, "encrypted to another key", "other.txt")
    decrypt(sealed, "holds no line that starts with", "public.txt")
    secret = (tmp_path / "key.txt").read_text().split()[-1]
    cli("record", "--out", tmp_path / "b.mcap", "--encrypt-to", secret, fails="that is the secret key")
    with pytest.raises(FileError, match="named as if encrypted"):
        Recorder(tmp_path / "b.mcap.age", HEADING, ROOMY)
    sealed.write_bytes((data := sealed.read_bytes())[:600_000] + b"x" + data[600_001:])
    assert Recording(decrypt(sealed, "is damaged")).survey.duration_s > 1


def test_the_quota_spares_labels_that_it_cannot_read(tmp_path, key):
    record(
        Recorder(tmp_path / "shelf", HEADING, Limits(1, 10**9, 5_000_000), keys=[key]), 30, {4: "bow", 5: ""}
    )
    kept = open_recordings([decrypt(tmp_path / "shelf")])
    assert [one.start_ns // S for one in kept if one.is_labelled or one.start_ns < 10 * S] == [4]


def anonymised(*sent):
    start = Setup(0, 0, PipelineSettings()).start(0, b"the room")
    first, *rest = Anonymiser().of(
        [start, *(Input(0, "t", Source("main", kind, "a"), data) for kind, data in sent)]
    )
    assert first.snapshot == b""
    return [one.payload for one in rest]


def test_anonymising_keeps_no_detail_no_metadata_and_nothing_unread():
    picture = np.random.default_rng(0).integers(0, 256, (360, 640, 3), np.uint8)
    picture[:, :320] //= 4
    jpeg = encode_frame(picture)
    tagged = jpeg[:2] + b"\xff\xfe\0\x0asecret!!" + jpeg[2:] + b"secret"
    (*_, phone), *_ = devices.sensor_logger(devices.motion()[:5], phone="secret")
    unread = [("camera", jpeg[:-100]), ("imu", jpeg), ("mic", jpeg), ("video", jpeg)]
    shown, motion = anonymised(("camera", tagged), *unread, ("imu", phone))
    blocks = decode_frame(read_frame(shown), 999).reshape(14, 16, 24, 16, 3).mean(-1)
    assert (blocks.std((1, 3)).max() < 1.5, b"secret" in shown + motion) == (True, False)
    assert (blocks[:, :, :12].mean(), blocks[:, :, 12:].mean()) == pytest.approx((32, 128), abs=2)


def test_anonymised_sound_has_its_loudness_and_none_of_its_spectrum():
    tone = np.sin(2 * np.pi * 441 * np.arange(44_100) / 44_100) * np.repeat([0.2, 0.02], 22_050)
    heard = read_sound(anonymised(("mic", pcm(tone)))[0], PcmFormat()).samples
    assert heard.reshape(2, -1).std(1) == pytest.approx(tone.reshape(2, -1).std(1), rel=0.05)
    power = np.abs(np.fft.rfft(heard)) ** 2
    assert power[431:452].mean() < 3 * power.mean()


class Folder:
    def __init__(self, path):
        self.path = path

    def add(self, unix_s, label=""):
        record(recorder := Recorder(self.path, HEADING, ROOMY, label), 1)
        os.utime(recorder.path, (unix_s, unix_s))
        return recorder.path

    def expired(self, boot, uptime_s, unix_s, labelled_too=False):
        return sweep(self.path, Expiry(7 * DAY_S, labelled_too), Moment(boot, uptime_s, unix_s)).deleted


def test_recordings_expire_on_time_through_nights_without_power(tmp_path):
    folder = Folder(tmp_path)
    old, labelled, new = folder.add(NOW_S - 300 * DAY_S), folder.add(NOW_S, "bow"), folder.add(NOW_S)
    (stranger := tmp_path / "mine.mcap").touch()
    os.utime(stranger, (NOW_S - 9 * DAY_S,) * 2)
    gone = [folder.expired(f"boot {day}", 1000, NOW_S + day * DAY_S + day) for day in range(9)]
    assert gone == [[old], [], [], [], [], [], [], [new], []]
    assert (folder.expired("boot 8", 1001, 0, labelled_too=True), stranger.exists()) == ([labelled], True)


@pytest.mark.parametrize("days_wrong", [-NOW_S // DAY_S, -10, 10, 400])
@pytest.mark.parametrize("is_seen_corrected", [True, False])
def test_neither_a_wrong_date_nor_its_correction_expires_anything(tmp_path, days_wrong, is_seen_corrected):
    folder, wrong_s = Folder(tmp_path), NOW_S + (1 + days_wrong) * DAY_S
    before = folder.add(NOW_S - 60)
    assert folder.expired("monday", 9000, NOW_S) == folder.expired("tuesday", 30, wrong_s) == []
    during = folder.add(wrong_s + 10)
    if is_seen_corrected:
        assert folder.expired("tuesday", 1000, NOW_S + DAY_S) == []
    elif days_wrong != 10:  # which cannot be told from ten days without power
        assert folder.expired("tuesday", 1000, wrong_s + 970) == []
    assert folder.expired("wednesday", 1000, NOW_S + 2 * DAY_S) == []
    assert folder.expired("wednesday", 1001 + 7 * DAY_S, NOW_S + 9 * DAY_S) == [before, during]


def test_a_file_that_cannot_be_deleted_holds_up_no_other(tmp_path):
    (stuck := tmp_path / "a-000001-20270101T000000Z.mcap").mkdir()
    os.utime(stuck, (NOW_S - 9 * DAY_S,) * 2)
    other = (folder := Folder(tmp_path)).add(NOW_S - 9 * DAY_S)
    with pytest.raises(FileError, match="cannot delete"):
        folder.expired("monday", 9000, NOW_S, labelled_too=True)
    assert not other.exists()
