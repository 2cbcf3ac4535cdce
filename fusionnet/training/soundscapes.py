"""Labelled sound for the microphone branch: real and synthetic visitors over real and synthetic rooms."""

from dataclasses import dataclass
from pathlib import Path

import librosa
import numpy as np
import soxr
from scipy import signal

from fusionnet.states import State
from fusionnet.training.labels import only, with_grace
from sensors.files.audio import read_sounds
from sensors.preprocessing.blocks import Blocks
from sensors.preprocessing.settings import Preprocessing, SoundSettings
from sensors.preprocessing.sound import Contrast, MelStream
from sensors.samples import Sound
from sensors.simulator import sounds
from sensors.simulator.noise import add_at, band, log_uniform

DURATION_S = 16
_RATE_HZ = 11_025  # holds the whole pass band, at a quarter of the cost of composing at full rate
_ESC_CLASSES = {
    "steady": ("Rain", "Sea waves", "Helicopter", "Clock tick", "Chainsaw"),
    "passing": ("Dog bark", "Person sneeze"),
    "cries": ("Baby cry",),
    "grit": ("Fire crackling", "Rain"),
}


def mel_filterbank(settings: SoundSettings) -> np.ndarray:
    """librosa's mel filters over the pass band, times the power response of a Butterworth band-pass."""
    low_hz, high_hz = settings.band_hz
    rate_hz, size = settings.rate_hz, settings.window_samples
    filters = librosa.filters.mel(sr=rate_hz, n_fft=size, n_mels=settings.mel_bins, fmin=low_hz, fmax=high_hz)
    band_pass = signal.butter(4, settings.band_hz, "bandpass", fs=rate_hz, output="sos")
    response = signal.sosfreqz(band_pass, np.fft.rfftfreq(size, 1 / rate_hz), fs=rate_hz)[1]
    return np.asarray(filters * np.abs(response) ** 2, np.float32)


@dataclass(frozen=True)
class SoundShelf:
    """Real recordings, by the part that they play."""

    readings: list[np.ndarray]
    words: list[np.ndarray]
    music: list[np.ndarray]
    steady: list[np.ndarray]
    passing: list[np.ndarray]
    cries: list[np.ndarray]
    grit: list[np.ndarray]

    @classmethod
    def load(cls, data: Path, held_out: bool) -> "SoundShelf":
        """Validation gets ESC-10's fourth fold and the end of each long file. The fifth is left alone."""

        def read(*patterns: str) -> list[np.ndarray]:
            paths = sorted(path for pattern in patterns for path in data.glob(pattern))
            return [
                np.concatenate([chunk.samples for chunk in read_sounds(path, _RATE_HZ, _RATE_HZ)])
                for path in paths
            ]

        def split(clips: list[np.ndarray]) -> list[np.ndarray]:
            return [np.split(clip, [len(clip) * 4 // 5])[held_out] for clip in clips]

        folds, digits = ("4", "[89]") if held_out else ("[123]", "[0-7]")
        esc = {
            role: read(*(f"esc-10/* - {name}/{folds}-*" for name in names))
            for role, names in _ESC_CLASSES.items()
        }
        return cls(
            readings=split(read("sounds/speech/librispeech-*.ogg")),
            words=read(f"sounds/speech/fsdd-{digits}_*.wav"),
            music=split(read("sounds/music/*.ogg")),
            steady=esc["steady"],
            grit=esc["grit"],
            passing=[librosa.effects.trim(clip, top_db=25)[0] for clip in esc["passing"]],
            cries=[librosa.effects.trim(clip, top_db=20)[0] for clip in esc["cries"]],
        )


def compose_sound(
    rng: np.random.Generator, shelf: SoundShelf, filterbank: np.ndarray, settings: Preprocessing
) -> tuple[np.ndarray, np.ndarray]:
    """Each step's features, and the states that fit it."""
    length, steps = (DURATION_S + 1) * _RATE_HZ, DURATION_S * settings.steps_per_s
    visitors, states = np.zeros(length), np.zeros(steps, int)
    at_s = float(rng.choice([0, rng.uniform(0.5, 5)]))
    while at_s < DURATION_S:
        state = State(rng.choice(len(State), p=[0.28, 0.24, 0.26, 0.22]))
        span_s = rng.uniform(2, 9) if rng.random() < 0.72 else DURATION_S
        if state != State.Idle:
            piece = _visitor(rng, shelf, state, int(span_s * _RATE_HZ))
            span_s = len(piece) / _RATE_HZ
            add_at(visitors, int(at_s * _RATE_HZ), piece)
            states[int(at_s * settings.steps_per_s) : int((at_s + span_s) * settings.steps_per_s) + 1] = state
        at_s += span_s
    if rng.random() < 0.75:
        visitors = sounds.reverberant(rng, visitors, _RATE_HZ, log_uniform(rng, 0.15, 1.5))
    # The paper's shift and Gaussian noise; its pitch change is in `_played`.
    shift = int(rng.choice([-1, 1]) * rng.uniform(0.05, 0.2) * _RATE_HZ)
    mix = np.roll(visitors, shift) + _room(rng, shelf, length) + rng.normal(0, rng.uniform(0, 0.5), length)
    mix = signal.lfilter([1, rng.uniform(-0.8, 0.8)], 1, mix) * log_uniform(rng, 3e-5, 4e-3)
    allowed = with_grace(only(states), 9, 14)
    if rng.random() < 0.3:  # a mute or a jump in gain, after which the same room is as idle as before
        start_s = rng.choice([0, rng.uniform(0, 8)])
        end_s = start_s + log_uniform(rng, 0.1, 4)
        mix[int(start_s * _RATE_HZ) : int(end_s * _RATE_HZ)] *= rng.choice([0, log_uniform(rng, 0.003, 0.3)])
        muted = allowed[int(start_s * settings.steps_per_s) : int((end_s + 0.5) * settings.steps_per_s)]
        muted |= muted[:, State.Exploratory :].any(1, keepdims=True)
    heard = Sound((np.round(mix.clip(-1, 1) * 32768) / 32768).astype(np.float32), _RATE_HZ)

    (stream := MelStream(settings.sound, filterbank)).push(heard, 0)
    mel = stream.take()
    contrast = Contrast(settings.steps_per_s)
    blocks = Blocks(settings.hops_per_step, settings.sound.mel_bins).push(mel)[0][:steps]
    return np.array([contrast.step(block) for block in blocks], np.float16), allowed[:, None]


def _room(rng: np.random.Generator, shelf: SoundShelf, length: int) -> np.ndarray:
    """What is heard with nobody there: room tone, and perhaps a machine, weather or a soundtrack."""
    room = sounds.room_tone(rng, length, _RATE_HZ) * (rng.random() < 0.93)
    if rng.random() < 0.5:
        source = rng.choice(3, p=[0.4, 0.4, 0.2])
        clips = [shelf.steady, shelf.music, [sounds.room_tone(rng, length, _RATE_HZ)]][source]
        extra = _played(rng, clips, length, 0.25) * log_uniform(
            rng, 0.5, 12 if source == 1 or rng.random() < 0.7 else 40
        )
        start = int(rng.integers(length)) if rng.random() < 0.5 else 0
        add_at(room, start, extra[: rng.integers(length)] if rng.random() < 0.2 else extra)
    return np.asarray(room)


def _visitor(rng: np.random.Generator, shelf: SoundShelf, state: State, length: int) -> np.ndarray:
    """Loudness is in units of the room tone's."""
    choice = rng.random()
    if state == State.Exploratory:
        if choice < 0.5:
            return _at_level(rng, sounds.footsteps(rng, length, _RATE_HZ), 2, 200)
        if choice < 0.88:
            return _at_level(rng, _scuffing(rng, shelf, length), 2, 200)
        passing = shelf.passing[rng.integers(len(shelf.passing))][: 2 * _RATE_HZ]
        return _at_level(rng, passing, 3, 20)
    if state == State.Engaged:
        talk = np.sum(
            [
                _talker(rng, shelf, length) * log_uniform(rng, 0.4, 1)
                for _ in range(rng.choice([1, 1, 1, 2, 3, 6, 10, 16]))
            ],
            0,
        )
        return _at_level(rng, talk, 3, 200)
    if choice < 0.5:
        loud = sounds.clapping(rng, length, _RATE_HZ)
    elif choice < 0.65:
        loud = _played(rng, shelf.cries, length, 0.2)
    elif choice < 0.85:
        loud = np.sum(
            [sounds.voice(rng, length, _RATE_HZ, shouting=True) for _ in range(rng.choice([1, 1, 4]))], 0
        )
    else:  # real speech, raised and overdriven
        loud = np.tanh(3 * _played(rng, shelf.readings, length, 0.1, pitch=2.1))
    if rng.random() < 0.25:
        loud = sounds.unit(loud) + 0.4 * _talker(rng, shelf, length)
    return _at_level(rng, loud, 8, 200)


def _scuffing(rng: np.random.Generator, shelf: SoundShelf, length: int) -> np.ndarray:
    """Steps on carpet, grit or a creaking floor: a real texture that swells at a walking pace."""
    step_s, swell = rng.uniform(0.4, 0.95), np.zeros(length)
    rise_s, fall_s = log_uniform(rng, 0.01, 0.15), rng.uniform(0.05, 0.22)
    t_s = np.arange(_RATE_HZ) / _RATE_HZ
    for start_s in np.arange(0, length / _RATE_HZ, step_s):
        for delay_s, level in ((0, 1), (rng.uniform(0.08, 0.25), rng.random())):
            shape = (
                np.minimum(t_s / rise_s, np.exp((rise_s - t_s) / fall_s)) * level * log_uniform(rng, 0.4, 1)
            )
            add_at(swell, int((start_s + delay_s + rng.uniform(0, 0.1)) * _RATE_HZ), shape)
    texture = _played(rng, shelf.grit, length, 0.6).clip(-8, 8)
    creak = np.exp(rng.uniform(0, 1.2) * band(rng, length, _RATE_HZ, log_uniform(rng, 15, 200), 1.5))
    return np.asarray(texture * creak.clip(0, 10) * (swell + rng.uniform(0, 0.08)))


def _coloured(rng: np.random.Generator, sound: np.ndarray) -> np.ndarray:
    """As heard through some microphone, from some corner."""
    bands = np.geomspace(150, _RATE_HZ / 2, 8)
    gains = 10 ** (rng.normal(0, rng.uniform(0, 5), len(bands)) / 20)
    return np.asarray(
        signal.oaconvolve(sound, signal.firwin2(65, [0, *bands[1:]], gains, fs=_RATE_HZ), "same")
    )


def _at_level(rng: np.random.Generator, sound: np.ndarray, least: float, most: float) -> np.ndarray:
    return np.asarray(sounds.unit(_coloured(rng, sound)) * log_uniform(rng, least, most))


def _talker(rng: np.random.Generator, shelf: SoundShelf, length: int) -> np.ndarray:
    choice = rng.random()
    if choice < 0.25:
        return sounds.voice(rng, length, _RATE_HZ)
    if choice < 0.7:
        return _played(rng, shelf.readings, length, 0.22)
    words = [sounds.unit(shelf.words[index]) for index in rng.integers(len(shelf.words), size=30)]
    return _played(rng, [np.concatenate(words)], length, 0.2, pitch=1.15)


def _played(
    rng: np.random.Generator, clips: list[np.ndarray], length: int, vary: float, pitch: float = 1.0
) -> np.ndarray:
    """One of the clips, looped from a random point, with its pitch moved by up to `vary`."""
    clip = clips[rng.integers(len(clips))]
    pitch *= np.exp(rng.uniform(-vary, vary))
    looped = np.resize(np.roll(clip, rng.integers(len(clip))), int(length * pitch) + 16)
    return sounds.unit(soxr.resample(looped, _RATE_HZ * pitch, _RATE_HZ, "LQ")[:length])
