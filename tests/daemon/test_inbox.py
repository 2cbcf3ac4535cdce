import time

from daemon.service import inbox
from sensors.routes import Router
from tests.support.made import MS

CAMERA, MIC = "fusionnet/main/in/camera/a", "fusionnet/main/in/mic/a"


def test_a_backlog_drops_old_frames_first_and_counts_them(monkeypatch):
    box = inbox.Inbox(Router())
    for n in range(30):
        monkeypatch.setattr(time, "monotonic_ns", lambda n=n: n * 100 * MS)
        box.put(CAMERA, bytes([n]))
        box.put(MIC, bytes([n]))
    deliveries, _ = box.take(0)
    assert [one.t_ns for one in deliveries] == sorted(one.t_ns for one in deliveries)
    for kind, oldest in (("camera", 24), ("mic", 9)):
        kept = [one for one in deliveries if one.source.kind == kind]
        assert [one.payload[0] for one in kept] == list(range(oldest, 30))
        assert sum(one.lost for one in kept) == oldest


def test_a_flood_is_bounded_in_messages_bytes_and_topics():
    box = inbox.Inbox(Router())
    for _ in range(100):
        box.put(CAMERA, b"x")
        box.put(MIC, bytes(1_000_000))
    assert len(box.take(0)[0]) == inbox.MAX_FRAMES + 16
    for n in range(inbox.MAX_TOPICS + 5):
        box.put(f"{MIC}{n}", b"x")
    assert (len(box.take(0)[0]), box.overflow) == (inbox.MAX_TOPICS, 5)
