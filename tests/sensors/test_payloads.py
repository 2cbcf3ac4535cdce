import base64
import contextlib
import json
import struct

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensors.payloads.decoder import Decoder
from sensors.payloads.envelope import PayloadError, stamped, unwrap
from sensors.payloads.format import NATIVE
from sensors.payloads.jpeg import decode_frame, encode_frame, read_frame
from sensors.payloads.sound import PcmFormat, encode_sound, read_sound
from sensors.samples import Sound
from tests.support.made import AT_REST, imu, jpeg, pcm, wav

STAMP_NS = 1_798_898_400_123_456_000
TONE = 0.5 * np.sin(np.arange(300) / 5)


def read_motion(payload):
    decoded = Decoder("imu", PcmFormat()).decode(payload, NATIVE)
    return decoded.stamps_ns, decoded.samples


def test_binary_data_may_be_bare_prefixed_or_wrapped():
    wrapped = json.dumps({"t": 1798898400.123456, "data": base64.encodebytes(jpeg()).decode()}, indent=2)
    assert unwrap(jpeg()) == (None, jpeg())
    assert unwrap(b"FNT1" + struct.pack("<Q", STAMP_NS // 1000) + jpeg()) == (STAMP_NS, jpeg())
    assert unwrap(stamped(jpeg(), STAMP_NS)) == (STAMP_NS, jpeg())
    assert unwrap(wrapped.encode()) == (STAMP_NS, jpeg())


@pytest.mark.parametrize("prefix", [b"", b"data:image/jpeg;base64,"])
@pytest.mark.parametrize(
    "encode", [base64.b64encode, base64.encodebytes, lambda data: base64.b64encode(data).rstrip(b"=") + b"\0"]
)
def test_an_esp32_cameras_base64_needs_no_config(prefix, encode):
    assert unwrap(prefix + encode(jpeg())) == (None, jpeg())
    assert unwrap(json.dumps({"data": (prefix + encode(jpeg())).decode()}).encode()) == (None, jpeg())


def test_pcm_that_starts_like_json_is_still_pcm():
    data = b'{"' + pcm(TONE)
    assert unwrap(data) == (None, data)
    assert len(read_sound(data, PcmFormat()).samples) == 301


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b"FNT1abc", "8 bytes"),
        (b"FNT1" + struct.pack("<Q", STAMP_NS), "microseconds"),
        (b'{"data": "!!"}', "not base64"),
        (b'{"data": 5}', "base64 string"),
        (b'{"data": "', "not valid JSON"),
        (b'{"t": NaN, "data": ""}', "number of seconds"),
        (b'{"t": "noon", "data": ""}', "number of seconds"),
        (b'{"t": 1798898400123, "data": ""}', "too large"),
    ],
)
def test_a_bad_envelope_is_explained(payload, cause):
    with pytest.raises(PayloadError, match=cause):
        unwrap(payload)


@pytest.mark.parametrize("flags", [[], [cv2.IMWRITE_JPEG_PROGRESSIVE, 1]])
@pytest.mark.parametrize("padding", [b"", b"\0" * 100])
def test_a_frame_is_measured_and_decoded_at_a_reduced_scale(flags, padding):
    red = np.full((720, 1280, 3), (0, 0, 255), np.uint8)
    frame = read_frame(cv2.imencode(".jpg", red, flags)[1].tobytes() + padding)
    assert (frame.width_px, frame.height_px) == (1280, 720)
    picture = decode_frame(frame, 224)
    assert picture.shape == (360, 640, 3)
    assert picture[0, 0] == pytest.approx((255, 0, 0), abs=2)


def test_a_jpeg_cut_anywhere_is_refused():
    whole = jpeg()
    for length in range(2, len(whole)):
        with pytest.raises(PayloadError, match="cut short"):
            read_frame(whole[:length])


def test_a_jpeg_that_was_cut_and_given_a_new_end_is_refused_but_padding_is_not():
    whole = encode_frame(np.random.default_rng(0).integers(255, size=(48, 64, 3), dtype=np.uint8))
    with pytest.raises(PayloadError, match="damaged"):
        decode_frame(read_frame(whole[: len(whole) // 2] + whole[-2:]), 48)
    with pytest.raises(PayloadError, match="damaged"):
        decode_frame(read_frame(whole[:1500] + whole[1000:]), 48)
    padded = decode_frame(read_frame(whole[:-2] + bytes(40) + whole[-2:]), 48)
    assert (padded == decode_frame(read_frame(whole), 48)).all()


@pytest.mark.parametrize(("order", "mark"), [("<", b"II"), (">", b"MM")])
@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
def test_a_phones_photo_is_turned_as_opencv_turns_it(order, mark, orientation):
    plain = encode_frame(np.random.default_rng(0).integers(255, size=(48, 64, 3), dtype=np.uint8))
    exif = b"Exif\0\0" + mark + struct.pack(f"{order}HIHHHIHHI", 42, 8, 1, 0x112, 3, 1, orientation, 0, 0)
    photo = plain[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + plain[2:]
    expected = cv2.imdecode(np.frombuffer(photo, np.uint8), cv2.IMREAD_COLOR_RGB)
    assert decode_frame(read_frame(photo), 48) == pytest.approx(expected.astype(int), abs=3)


def test_a_jpeg_that_claims_a_huge_size_is_refused_undecoded():
    lying = jpeg().replace(struct.pack(">HH", 48, 64), struct.pack(">HH", 60_000, 60_000), 1)
    with pytest.raises(PayloadError, match="60000×60000"):
        read_frame(lying)


@pytest.mark.parametrize(
    ("payload", "rate_hz"),
    [
        (pcm(TONE), 44_100),
        (encode_sound(Sound(TONE, 16_000)), 16_000),
        (wav(1, 2, 48_000, 16, pcm(np.repeat(TONE, 2))), 48_000),
        (wav(1, 1, 8000, 8, (TONE * 128 + 128).astype(np.uint8).tobytes()), 8000),
        (
            wav(1, 1, 8000, 24, b"".join(int(x * 2**23).to_bytes(3, "little", signed=True) for x in TONE)),
            8000,
        ),
        (wav(1, 1, 8000, 32, (TONE * 2**31).astype("<i4").tobytes()), 8000),
        (wav(3, 1, 8000, 32, TONE.astype("<f4").tobytes(), extra=b"LIST\3\0\0\0abc\0"), 8000),
        (wav(1, 1, 16_000, 16, bytes(900), extra=b"time\x08\0\0\0" + bytes(8))[:-900] + pcm(TONE), 16_000),
        (wav(1, 1, 16_000, 16, b"") + pcm(TONE), 16_000),
    ],
    ids=[
        "bare",
        "ours",
        "stereo",
        "8-bit",
        "24-bit",
        "32-bit",
        "float with an extra chunk",
        "Hermes",
        "streamed",
    ],
)
def test_every_sound_format_gives_the_same_samples(payload, rate_hz):
    sound = read_sound(payload, PcmFormat())
    assert sound.rate_hz == rate_hz
    assert sound.samples == pytest.approx(TONE, abs=0.01)


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b"\0\1\2", "whole number"),
        (b"RIFF\0\0\0\0WAVE", "cut short"),
        (wav(1, 1, 0, 16, b"\0\0"), "rate of 0"),
        (wav(1, 0, 8000, 16, b"\0\0"), "0 channels"),
        (wav(7, 1, 8000, 8, b"\0\0"), "format 7"),
        (wav(1, 1, 8000, 16, b""), "no sound"),
        (wav(3, 1, 8000, 32, struct.pack("<f", np.nan)), "not numbers"),
        (bytes(2 * 44_100 * 11), "longer than"),
        (jpeg(), "a JPEG"),
        (base64.encodebytes(pcm(TONE)), "text"),
        (b"54.2", "text"),
        (((TONE * 2**24).astype("<i4") | 1).tobytes(), "inmp441"),
        (((TONE * 2**23).astype("<i4") << 8).tobytes(), "inmp441"),
        (b'{"level": 0.5}', "text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_sound_is_explained(payload, cause):
    with pytest.raises(PayloadError, match=cause):
        read_sound(payload, PcmFormat())


def test_eight_bit_sound_shifted_up_to_sixteen_is_no_i2s_word():
    shifted = (TONE * 127).astype("<i2") << 8
    np.testing.assert_array_equal(read_sound(shifted.tobytes(), PcmFormat()).samples, shifted / 32768)


def test_imu_samples_come_alone_or_in_batches():
    assert read_motion(imu(gz=1.5))[0] is None
    assert read_motion(imu(gz=1.5))[1][0].axes == (0, 0, 9.81, 0, 0, 1.5)
    assert read_motion(imu(1.0, 1.01))[0] == [1_000_000_000, 1_010_000_000]


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b"1,2,3", "do not say their units"),
        (b"\xff\xd8\xff", "not valid JSON"),
        (b"[]", "1 to 2000"),
        (b"[" * 100_000, "nested"),
        (b"[1]", "JSON object"),
        (b'{"ax": 1}', '"ay" is missing'),
        (imu(ax="1"), "must be a number"),
        (imu(ax=True), "must be a number"),
        (imu(ax=float("nan")), "must be a number"),
        (imu(ax=float("inf")), "must be a number"),
        (imu(az=16_300), "m/s²"),
        (imu(0, 10, 20), "in seconds"),
        (json.dumps([AT_REST, AT_REST | {"t": 1}]).encode(), "only some"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_motion_is_explained(payload, cause):
    with pytest.raises(PayloadError, match=cause):
        read_motion(payload)


@pytest.mark.parametrize(
    ("good", "numbers_in"),
    [
        (stamped(jpeg(), STAMP_NS), lambda data: decode_frame(read_frame(unwrap(data)[1]), 8)),
        (encode_sound(Sound(TONE[:20], 8000)), lambda data: read_sound(data, PcmFormat()).samples),
        (imu(1.0, 1.01), lambda data: [sample.axes for sample in read_motion(data)[1]]),
    ],
    ids=["camera", "mic", "imu"],
)
@given(edits=st.lists(st.tuples(st.integers(0, 700), st.binary(max_size=4)), min_size=1, max_size=4))
def test_damage_gives_finite_numbers_or_a_payload_error(good, numbers_in, edits):
    damaged = bytearray(good)
    for at, new in edits:
        damaged[at % len(good) : at % len(good) + 2] = new
    with contextlib.suppress(PayloadError):
        assert np.isfinite(numbers_in(bytes(damaged))).all()
