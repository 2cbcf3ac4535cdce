from daemon.config.outputs import Cue
from daemon.outputs.triggers import GRACE_S, Triggers
from tests.support.made import reading


def cue(**fields):
    return Cue(topic="t", **fields)


def fired(one, moments):
    """One moment a second: a state, the fields of a reading, or which devices are live."""
    triggers, found = Triggers("main", [one], 0), []
    for t_s, moment in enumerate(moments):
        if isinstance(moment, str):
            firings = triggers.reading(reading(moment), t_s)
        elif "state" in moment:
            firings = triggers.reading(reading(**moment), t_s)
        else:
            firings = triggers.devices(moment, t_s)
        found += [(t_s, subject) for _, subject in firings]
    return found


VISITS = ["Idle", "Engaged", "Engaged", "Idle", "Engaged", "Active", "Idle", "Engaged"]


def test_a_state_fires_once_on_each_edge_and_not_for_how_things_start():
    assert fired(cue(enter="engaged"), VISITS) == [(1, "Engaged"), (4, "Engaged"), (7, "Engaged")]
    assert fired(cue(leave="Engaged"), VISITS) == [(3, "Engaged"), (5, "Engaged")]
    assert fired(cue(enter="Idle"), VISITS) == [(3, "Idle"), (6, "Idle")]
    assert fired(cue(enter="Engaged", space="annex"), VISITS) == []


def test_a_cool_down_drops_a_firing_and_a_wait_needs_the_state_to_last():
    assert [t for t, _ in fired(cue(enter="Engaged", cooldown_s=5), VISITS)] == [1, 7]
    assert [t for t, _ in fired(cue(enter="Engaged", after_s=1), VISITS)] == [2]


def test_scenes_and_dwell():
    scenes = [{"state": "Idle", "scene": name} for name in (None, "cafe", "cafe", "beach")]
    assert fired(cue(scene="cafe"), scenes) == [(1, "cafe")]
    assert fired(cue(leave_scene="cafe"), scenes) == [(3, "cafe")]
    dwells = [{"state": "Engaged", "dwell": s} for s in (1, 9, 10, 11, 0, 12)]
    assert fired(cue(dwell_s=10), dwells) == [(2, "10"), (5, "10")]


def test_a_device_is_missing_when_it_stops_or_never_comes():
    lives = [{}, *({"camera/a": a, "camera/b": b} for a, b in [(1, 1), (0, 1), (0, 0), (1, 0), (0, 0)])]
    assert fired(cue(missing="camera/a"), lives) == [(2, "camera/a"), (5, "camera/a")]
    assert fired(cue(missing="camera"), lives) == [(3, "camera"), (5, "camera")]
    assert fired(cue(missing="any"), lives) == [(2, "camera/a"), (3, "camera/b"), (5, "camera/a")]
    assert fired(cue(missing="mic/m"), [{}] * 100) == [(GRACE_S, "mic/m")]


def test_leaving_comes_before_entering():
    triggers = Triggers("main", [on := cue(enter="Active"), off := cue(leave="Idle")], 0)
    assert [one for one, _ in triggers.reading(reading("Active"), 0)] == [off, on]


def test_a_stop_does_not_wait_to_turn_the_lights_off():
    triggers = Triggers("main", [off := cue(leave="Active", after_s=60), cue(enter="Active", after_s=60)], 0)
    assert triggers.reading(reading("Active"), 0) == triggers.reading(reading("Idle"), 1) == []
    assert triggers.hurry(1) == [(off, "Active")]


def test_an_edit_from_an_integer_to_a_float_is_taken_up():
    triggers = Triggers("main", [cue(enter="Active", osc="/a", args=[1])], 0)
    triggers.take_up([cue(enter="Active", osc="/a", args=[1.0])], 0)
    assert repr(triggers.reading(reading("Active"), 0)[0][0].args) == "[1.0]"


def test_a_reload_keeps_cool_downs_and_fires_nothing_itself():
    triggers = Triggers("main", [cue(enter="Active", cooldown_s=60)], 0)
    assert triggers.reading(reading("Active"), 0)
    triggers.take_up([new := cue(enter="Active"), cue(enter="Active", cooldown_s=60)], 1)
    assert triggers.reading(reading("Active"), 2) == triggers.reading(reading("Idle"), 3) == []
    assert triggers.reading(reading("Active"), 4) == [(new, "Active")]
