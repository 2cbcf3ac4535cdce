import logging

from daemon.supervision.logs import Lines, Throttle


def record(text, line=1):
    return logging.LogRecord("daemon", logging.WARNING, "a.py", line, "%s", (text,), None)


def test_a_day_of_one_complaint_is_few_lines_and_crowds_out_no_other():
    now_s, lines = 0, []
    throttle = Throttle(lambda: now_s)
    for now_s in range(86_400):
        for one in [record("a is missing"), *[record(f"b {now_s} is missing")] * (now_s % 3600 == 0)]:
            lines += [Lines(False).format(one)] if throttle.filter(one) else []
    assert [sum(line[0] == name for line in lines) for name in "ab"] == [148, 24]
    assert lines[-1] == "a is missing (599 like it were left out)"


def test_ever_new_texts_are_bounded_too_but_only_for_their_own_statement():
    throttle = Throttle(lambda: 0)
    assert sum(throttle.filter(record(f"name {number}")) for number in range(5000)) == 40
    assert throttle.filter(record("the disk is full", line=2))


def test_a_devices_text_cannot_forge_a_line():
    assert Lines(True).format(record("é\n<0>boom\x1b[2J")) == "<4>é\\n<0>boom\\x1b[2J"
