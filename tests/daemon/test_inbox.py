import time

from daemon.service import inbox
from sensors.routes import Router
from tests.support.made import MS

CAMERA, MIC = "fusionnet/main/in/camera/a", "fusionnet/main/in/mic/a"


def put(box, topic, payload):
    box.put(topic, Router().source(topic, payload), payload)


def test_a_thread_that_is_behind_gets_each_cameras_newest_frame_and_all_the_sound():
    (box := inbox.Inbox()).is_behind = True
    for n in range(5):
        put(box, CAMERA, bytes([n]))
        put(box, MIC, bytes([n]))
    taken = box.take(0)[0]
    assert ([(one.payload[0], one.lost) for one in taken if one.topic == CAMERA], len(taken)) == ([(4, 4)], 6)


def test_a_backlog_drops_old_frames_first_and_counts_them(monkeypatch):
    box = inbox.Inbox()
    for n in range(30):
        monkeypatch.setattr(time, "monotonic_ns", lambda n=n: n * 100 * MS)
        put(box, CAMERA, bytes([n]))
        put(box, MIC, bytes([n]))
    deliveries, _ = box.take(0)
    assert [one.t_ns for one in deliveries] == sorted(one.t_ns for one in deliveries)
    for kind, oldest in (("camera", 24), ("mic", 9)):
        kept = [one for one in deliveries if one.source.kind == kind]
        assert [one.payload[0] for one in kept] == list(range(oldest, 30))
        assert sum(one.lost for one in kept) == oldest


def test_a_flood_is_bounded_in_messages_bytes_and_topics():
    box = inbox.Inbox()
    for _ in range(100):
        put(box, CAMERA, b"x")
        put(box, MIC, bytes(1_000_000))
    assert len(box.take(0)[0]) == inbox.MAX_FRAMES + 16
    for n in range(inbox.MAX_TOPICS + 5):
        put(box, f"{MIC}{n}", b"x")
    assert (len(box.take(0)[0]), box.overflow) == (inbox.MAX_TOPICS, 5)
