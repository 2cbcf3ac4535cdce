from daemon.record import tape
from daemon.record.wire import Cutter, Joiner
from sensors.recordings.events import Input, Note, Start
from sensors.routes import Source


def frame(t_ns):
    return Input(t_ns, "a", Source("main", "camera", "a"), bytes(600_000))


def test_after_a_lost_piece_nothing_comes_until_the_next_start():
    cutter, joiner = Cutter("main"), Joiner()
    batches = [[Start(0, {}), frame(1)], [frame(2)], [frame(3)], [frame(4), Start(5, {}), frame(6)]]
    pieces = [piece for batch in batches for piece in cutter.pieces(batch)]
    found = [event for piece in [*pieces[:4], b"junk", *pieces[5:]] for event in joiner.events(piece)]
    assert (found, joiner.is_broken) == (batches[0] + batches[3][1:], False)


def test_a_tape_that_nobody_reads_is_bounded_and_goes_on_with_its_label(monkeypatch):
    monkeypatch.setattr(tape, "MAX_BYTES", 1_000_000)
    own = tape.Tape()
    for event in [Start(0, {}), Note(0, "label", "a"), *map(frame, range(9)), Note(9, "label", "b")]:
        own.add(event)
    assert (own.take(), own.wants_start) == ([], True)
    own.add(Start(10, {}))
    assert own.take() == [Start(10, {}), Note(10, "label", "b")]
