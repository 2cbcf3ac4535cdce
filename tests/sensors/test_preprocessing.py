from dataclasses import replace

import cv2
import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from sensors.preprocessing.blocks import Metronome
from sensors.preprocessing.camera import Flow, levelled_grey, normalised, squared
from sensors.preprocessing.imu import NOTHING, Deglitcher, ImuChain, Regridder, Series, fit_scaling
from sensors.preprocessing.settings import CameraSettings, ImuSettings
from sensors.preprocessing.sound import Contrast, MelStream
from sensors.samples import Sound
from tests.support.made import MS, S

NOISE = np.random.default_rng(0).normal(0, 0.1, 22_050).astype(np.float32)
TEXTURE = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 255, (224, 224, 3), np.uint8), (0, 0), 2)
UNSCALED = np.array([np.zeros(6), np.ones(6)])


def mel_of(bundle, samples, rate_hz=44_100, cuts=()):
    stream = MelStream(bundle.settings.sound, bundle.mel_filterbank)
    return np.concatenate(
        [stream.push(Sound(part, rate_hz), 0) and stream.take() for part in np.split(samples, sorted(cuts))]
    )


def tone(hertz, rate_hz=44_100):
    return np.sin(2 * np.pi * hertz * np.arange(rate_hz) / rate_hz).astype(np.float32)


def resting(count=200):
    return Series(np.arange(count) * 10 * MS, np.random.default_rng(0).normal(0, 0.005, (count, 6)))


def test_our_mel_equals_librosas_after_the_band_pass(bundle):
    power = np.abs(librosa.stft(NOISE, n_fft=2048, hop_length=441, center=False)) ** 2
    band_pass = signal.butter(4, (300, 3400), "bandpass", fs=44_100)
    response = signal.freqz(*band_pass, librosa.fft_frequencies(sr=44_100), fs=44_100)[1]
    passed = power * np.abs(response[:, None]) ** 2
    expected = librosa.feature.melspectrogram(S=passed, sr=44_100, n_mels=128, fmin=300, fmax=3400)
    np.testing.assert_allclose(mel_of(bundle, NOISE), expected.T, rtol=2e-3)


@given(cuts=st.lists(st.integers(0, len(NOISE)), max_size=8))
def test_the_mel_does_not_depend_on_chunking(bundle, cuts):
    np.testing.assert_allclose(mel_of(bundle, NOISE, cuts=cuts), mel_of(bundle, NOISE), rtol=1e-4)


@pytest.mark.parametrize("hertz", [100, 5000])
def test_sound_outside_the_band_is_removed(bundle, hertz):
    assert mel_of(bundle, tone(hertz)).sum() < 1e-5 * mel_of(bundle, tone(1000)).sum()


@pytest.mark.parametrize("rate_hz", [16_000, 48_000])
def test_other_sample_rates_give_the_same_mel(bundle, rate_hz):
    expected = mel_of(bundle, tone(1000))[50]
    np.testing.assert_allclose(
        mel_of(bundle, tone(1000, rate_hz), rate_hz)[50], expected, atol=0.01 * expected.max()
    )


def test_gain_does_not_change_what_the_network_hears(bundle):
    def heard(gain):
        contrast = Contrast(10)
        return [contrast.step(block) for block in mel_of(bundle, gain * NOISE)[:40].reshape(4, 10, 128)]

    np.testing.assert_allclose(heard(0.1), heard(5), atol=0.01)


def test_a_lone_glitch_is_removed_and_a_tap_survives():
    series = resting()
    series.values[80, 1] = 50
    series.values[150:153, 2] = 20, -9, 3
    clean = Deglitcher(3).push(series).values
    assert np.abs(clean[:, 1]).max() < 0.03
    assert clean[150:153, 2].tolist() == [20, -9, 3]


def test_a_gap_is_filled_from_the_five_nearest_samples():
    series = resting(40)
    kept = series[np.r_[0:20, 26:40]]
    filled = Regridder(100, 5).push(kept)
    assert filled.times_ns.tolist() == series.times_ns.tolist()
    expected = np.average(series.values[[19, 18, 17, 16, 15]], 0, [1, 1 / 2, 1 / 3, 1 / 4, 1 / 5])
    assert filled.values[20] == pytest.approx(expected)


def test_the_moving_average_smooths_without_delay():
    step = Series(np.arange(100) * 10 * MS, np.repeat([[0.0], [3.0]], 50, 0) * np.ones(6))
    clean = ImuChain(ImuSettings(), UNSCALED).push(step)
    by_time = dict(zip(clean.times_ns // MS, clean.values[:, 0], strict=True))
    assert [by_time[ms] for ms in (480, 490, 500, 510)] == pytest.approx([0, 1, 2, 3])


def test_scaling_is_by_z_score_or_by_range():
    values = np.random.default_rng(0).normal(0, [4, 4, 4, 2, 2, 2], (20_000, 6))
    centre, spread = fit_scaling(values, ImuSettings())
    assert ((values - centre) / spread).std(0) == pytest.approx(np.ones(6), abs=0.02)
    centre, spread = fit_scaling(values, replace(ImuSettings(), scaling="min-max"))
    assert np.abs((values - centre) / spread).reshape(-1, 2, 3).max((0, 2)) == pytest.approx([1, 1])


@given(st.lists(st.integers(1, 149), unique=True, max_size=30), st.sets(st.integers(0, 199), max_size=50))
def test_the_imu_chain_does_not_depend_on_batching(cuts, lost):
    series = resting()
    series.values[::37] += 5
    series = series[np.array([n for n in range(200) if n not in lost])]
    whole = ImuChain(ImuSettings(), UNSCALED).push(series)
    chain, edges = ImuChain(ImuSettings(), UNSCALED), [0, *sorted(cuts), len(series)]
    pieces = sum((chain.push(series[edges[n] : edges[n + 1]]) for n in range(len(edges) - 1)), NOTHING)
    assert pieces.times_ns.tolist() == whole.times_ns.tolist()
    np.testing.assert_allclose(pieces.values, whole.values, atol=1e-6)


@pytest.mark.parametrize("shape", [(720, 1280, 3), (1, 1, 3), (2000, 10, 3)])
def test_any_picture_becomes_a_square(shape):
    assert squared(np.full(shape, 7, np.uint8), 224).tolist() == np.full((224, 224, 3), 7).tolist()


def test_normalising_undoes_dim_and_coloured_light():
    tinted = (TEXTURE * [0.5, 0.8, 1.0]).round().astype(np.uint8)
    planes = normalised(TEXTURE, CameraSettings())
    assert planes.mean((1, 2)) == pytest.approx([0, 0, 0], abs=1e-3)
    np.testing.assert_allclose(normalised(tinted, CameraSettings()), planes, atol=0.04)


def test_flow_is_in_pictures_a_second():
    flow = Flow()
    flow.step(levelled_grey(TEXTURE), 0.1)
    velocity, _ = flow.step(levelled_grey(np.roll(TEXTURE, (-2, 4), (0, 1))), 0.2)
    assert np.median(velocity, (0, 1)) == pytest.approx([4 / 224 / 0.2, -2 / 224 / 0.2], rel=0.1)


@pytest.mark.parametrize("frames_per_s", [2, 5, 10, 15, 25, 30, 60])
def test_any_frame_rate_gives_ten_steps_a_second(frames_per_s):
    metronome = Metronome(10)
    assert sum(metronome.steps(n * S // frames_per_s) for n in range(10 * frames_per_s + 1)) == 101
