"""What goes wrong in real rooms, on real pixels and real sound."""

from itertools import islice

import cv2
import numpy as np
import pytest

from fusionnet.evaluation.spans import changes
from fusionnet.inference.pipeline import Pipeline
from fusionnet.inference.settings import PipelineSettings, Region
from fusionnet.offline import classify
from fusionnet.states import STATES
from sensors.feed import merged, mic_feed
from sensors.files.audio import read_sounds
from sensors.files.feed import read_files
from sensors.files.video import read_pictures
from sensors.payloads.jpeg import encode_frame
from sensors.samples import Sound
from tests.support import footage
from tests.support.footage import EMPTY, STANDING, between, filmed, grainy, heard, hung, to_and_fro
from tests.support.made import MS
from tests.support.needs import known_failure

IDLE, EXPLORATORY, ENGAGED, ACTIVE = STATES
WALL = (0.18, 0.05, 0.38, 0.62)
LIGHTS = [footage.colour_fades, footage.flashes, footage.projection, footage.dim, footage.infrared]


@pytest.fixture
def frames(data):
    return footage.gallery(data)


@pytest.fixture
def portrayed(data, frames):
    """The same room with a portrait on its wall."""
    portrait = footage.portrait(data)
    return [hung(frame, portrait, WALL) for frame in frames]


def speech(data):
    return islice(read_files(audio=next(iter(sorted(data.glob("sounds/speech/librispeech-*"))))), 700)


def watched(bundle, messages):
    """The readings, and each device's health at the end."""
    pipeline, readings = Pipeline(bundle, PipelineSettings()), []
    for message in messages:
        readings += pipeline.receive(message.kind, "a", message.payload(), message.sent_ns)
    return readings, pipeline.health(message.sent_ns)


def is_one_visit(moments):
    found = [between(moments, *span_s) for span_s in ((0, 5.5), (11, 17.5), (21.3, 99))]
    return found == [{IDLE}, {ENGAGED}, {IDLE}]


def test_a_visitor_is_noticed_at_once_and_missed_soon_after(bundle, frames):
    _, (arrived_s, _), *_, (left_s, last) = changes(heard(bundle, filmed(frames)))
    assert 5.5 < arrived_s <= 6.5
    assert (last, 19.3 < left_s <= 21.3) == (IDLE, True)


@pytest.mark.parametrize(("first", "last"), [(62, 76), (184, 196)])
def test_real_walking_played_to_and_fro_stays_exploratory(bundle, frames, first, last):
    moments = heard(bundle, filmed(frames[:EMPTY] + to_and_fro(frames[first:last], 200)))
    assert between(moments, 4.5, 23) == {EXPLORATORY}


@pytest.mark.parametrize("light", LIGHTS)
def test_light_is_no_visitor_even_on_a_portrait(bundle, portrayed, light):
    assert between(heard(bundle, filmed(to_and_fro(portrayed[:50], 200), effect=light)), 0, 99) == {IDLE}


@pytest.mark.parametrize("light", [*LIGHTS, footage.backlit])
def test_a_visitor_is_found_in_any_light(bundle, frames, light):
    assert is_one_visit(heard(bundle, filmed(frames, effect=light)))


def test_lights_that_follow_the_state_do_not_hold_it(bundle, frames):
    gains = {
        IDLE: (0.25, 0.25, 0.5),
        EXPLORATORY: (0.6, 1, 0.6),
        ENGAGED: (1.3, 0.9, 0.5),
        ACTIVE: (1.5, 0.3, 0.3),
    }
    pipeline, moments = Pipeline(bundle, PipelineSettings()), [(0, IDLE)]
    for n, frame in enumerate(frames + frames[200:] * 2):
        jpeg = encode_frame(grainy(frame, n / 10, gains[moments[-1][1]]))
        moments += [(r.t, r.state) for r in pipeline.receive("camera", "a", jpeg, n * 100 * MS)]
    assert is_one_visit(moments)


@pytest.mark.parametrize("gain", [0, 0.03, 0.07])
def test_the_noise_of_a_dark_room_is_no_visitor(bundle, frames, gain):
    messages = filmed([frames[EMPTY]] * 150, effect=lambda picture, t_s: grainy(picture, t_s, gain, 12))
    assert between(heard(bundle, messages), 0, 99) == {IDLE}


def test_a_visitor_who_does_not_stir_for_ten_minutes_stays_engaged_and_leaves_no_ghost(bundle, frames):
    pictures = frames[:STANDING:5] + [frames[STANDING]] * 1200 + frames[STANDING::5]
    moments = heard(bundle, filmed(pictures, 2, grainy))
    assert between(moments, 12, 612) == {ENGAGED}
    assert between(moments, 622, 999) == {IDLE}


def test_a_mannequin_is_no_visitor(bundle, frames):
    messages = filmed([frames[STANDING]] * 200, effect=footage.colour_fades)
    assert between(heard(bundle, messages), 0, 99) == {IDLE}


def test_a_portrait_is_no_visitor_before_or_after_a_real_one(bundle, portrayed):
    assert is_one_visit(heard(bundle, filmed(portrayed)))


@known_failure("a black shadow on a portrait can pass for a visitor")
def test_a_portrait_is_known_again_after_minutes_in_shadow(bundle, frames, portrayed):
    shadowed = hung(frames[EMPTY], np.full((8, 8, 3), 6, np.uint8), WALL)
    pictures = [portrayed[EMPTY]] * 10 + [shadowed] * 120 + [portrayed[EMPTY]] * 20
    assert between(heard(bundle, filmed(pictures, 1, grainy)), 0, 999) == {IDLE}


def test_furniture_that_someone_left_is_no_visitor(bundle, frames):
    table = frames[EMPTY][40:200, 215:315]
    pictures = frames[:STANDING] + [
        hung(frame, table, (0.12, 0.3, 0.34, 0.93)) for frame in frames[STANDING:]
    ]
    assert is_one_visit(heard(bundle, filmed(pictures + pictures[-1:] * 50, effect=grainy)))


def test_people_on_a_screen_count_unless_it_is_ignored(bundle, data, frames):
    screen, shown = (
        (0.05, 0.05, 0.45, 0.55),
        islice(read_pictures(data / "people-clips/rooms/humanbody2.mp4"), 0, None, 3),
    )
    pictures = [hung(frame, picture, screen) for frame, (_, picture) in zip(frames, shown, strict=False)]
    assert between(heard(bundle, filmed(pictures[:50])), 2, 5) != {IDLE}
    for settings in ({"ignore": (Region(screen),)}, {"watch": (Region((0.5, 0, 1, 1), "file"),)}):
        moments = heard(bundle, filmed(pictures), PipelineSettings(**settings))
        assert is_one_visit(moments)


def test_a_visitor_who_was_there_at_the_start_is_found_on_moving_and_leaves_no_ghost(bundle, frames):
    moments = heard(bundle, filmed(frames[STANDING:] + to_and_fro(frames[205:], 100)))
    assert IDLE not in between(moments, 6.8, 7.6)  # she walks off at 6.3 s
    assert between(moments, 9.3, 99) == {IDLE}


@pytest.mark.parametrize(("shift", "turn_deg"), [((0.005, 0), 0), ((0.03, 0.02), 1), ((-0.08, 0.04), -4)])
@pytest.mark.parametrize("knock_s", [2, 13])
def test_a_nudged_camera_recovers_whether_or_not_a_visitor_is_there(
    bundle, portrayed, shift, turn_deg, knock_s
):
    def knocked(picture, t_s):
        return footage.nudged(picture, np.multiply(shift, t_s > knock_s), turn_deg * (t_s > knock_s))

    moments = heard(bundle, filmed(portrayed, effect=knocked))
    assert between(moments, 0, 5.5) == between(moments, 21.5, 99) == {IDLE}
    assert IDLE not in between(moments, 7, 19)


def test_a_camera_turned_to_another_wall_learns_it(bundle, data, portrayed):
    elsewhere = cv2.resize(next(read_pictures(data / "people-clips/rooms/hallandmonitor.mp4"))[1], (448, 252))
    moments = heard(bundle, filmed([elsewhere] * 30 + portrayed, effect=grainy))
    assert is_one_visit([(t - 3, state) for t, state in moments if t > 4.5])


@pytest.mark.parametrize("pattern", ["music/*Vibe*.ogg", "speech/librispeech-*"])
def test_the_works_own_sound_does_not_wake_an_empty_room(bundle, data, frames, pattern):
    sound = islice(read_files(audio=min(data.glob(f"sounds/{pattern}"))), 700)
    assert between(heard(bundle, merged([filmed([frames[EMPTY]] * 140, effect=grainy), sound])), 0, 99) == {
        IDLE
    }


@pytest.mark.parametrize(
    ("blind", "condition"),
    [
        (lambda frame, t_s: grainy(frame, t_s, 0, 3), "dark"),
        (lambda frame, t_s: grainy(cv2.blur(frame, (301, 301)), t_s, (0.8, 0.3, 0.2)), "covered"),
        (lambda frame, _: frame, "frozen"),
    ],
)
def test_a_blind_camera_is_named_and_is_no_evidence_of_an_empty_room(bundle, data, frames, blind, condition):
    pictures = frames[:10] + [blind(frames[EMPTY], n / 10) for n in range(130)]
    readings, health = watched(bundle, filmed(pictures))
    assert (health["camera/a"].condition, readings[-1].confidence) == (condition, 0)
    assert (health["camera/a"].last_error is None) == (condition == "dark")
    readings, _ = watched(bundle, merged([filmed(pictures), speech(data)]))
    assert {reading.state for reading in readings if reading.t < 4} == {IDLE}
    assert next(reading for reading in readings if reading.t > 13).state == ENGAGED


@pytest.mark.parametrize("value", [0, 0.25])
def test_a_dead_microphone_is_named_and_is_no_evidence(bundle, frames, value):
    dead = list(mic_feed([Sound(np.full(4410, value, np.float32), 44_100)] * 140))
    readings, health = watched(bundle, dead[:20])
    assert (health["mic/a"].condition, readings[-1].confidence) == ("silent", 0)
    assert "wiring" in health["mic/a"].last_error
    assert watched(bundle, merged([filmed(frames[:140]), dead]))[0][-1].state == ENGAGED


def test_a_microphones_gain_makes_no_difference(bundle, data):
    chunks = list(islice(read_sounds(min(data.glob("sounds/speech/librispeech-*")), 44_100, 4410), 120))
    for gain in (1, 0.1, 0.01):
        moments = heard(bundle, mic_feed(Sound(gain * chunk.samples, 44_100) for chunk in chunks))
        assert between(moments, 3, 12) == {ENGAGED}


@pytest.mark.parametrize("after_s", [1, 5])
def test_how_long_engaged_takes_can_be_set(bundle, frames, after_s):
    usual_s, set_s = (
        next(t for t, state in heard(bundle, filmed(frames[:170]), settings) if state == ENGAGED)
        for settings in (None, PipelineSettings(engaged_after_s=after_s))
    )
    assert set_s - usual_s == pytest.approx(after_s - 2, abs=0.45)


def test_the_continuous_values_follow_a_visitor_smoothly(bundle, frames):
    readings = list(classify(filmed([frame for frame in frames for _ in range(3)], 30), bundle))
    empty, walking, standing = (next(r for r in readings if r.t >= t_s) for t_s in (4, 7, 15))
    assert (empty.presence < 0.05, empty.x, empty.motion, empty.dwell) == (True, None, 0, 0)
    assert (standing.x, standing.y) == pytest.approx((0.59, 0.42), abs=0.08)
    assert (standing.presence > 0.95, standing.dwell) == (True, pytest.approx(8.7, abs=0.5))
    assert standing.motion < 0.1 < 0.2 < walking.motion
    steps = np.abs(np.diff([(r.x, r.y, r.motion) for r in readings if 7 < r.t < 19], axis=0))
    assert (steps.max(0) < (0.03, 0.03, 0.12)).all()


@pytest.mark.parametrize(
    "lit", [(0.1, 0.1, 0.16, 0.14), (0.02, 0.02, 0.3, 0.5)], ids=["an exit sign", "a window"]
)
def test_a_still_visitor_outlasts_a_blackout_with_one_light_in_it(bundle, frames, lit):
    night = hung(0 * frames[0], frames[EMPTY][170:, :120], lit)
    pictures = frames[:STANDING:2] + [night] * 300 + [frames[STANDING]] * 50 + frames[STANDING::2]
    moments = heard(bundle, filmed(pictures, 5, grainy))
    assert (between(moments, 76, 82), between(moments, 92, 99)) == ({ENGAGED}, {IDLE})
