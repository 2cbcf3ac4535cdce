"""A clip of six visitors that the model was never trained on."""

import json
import subprocess

from fusionnet.evaluation.spans import accuracy, changes
from fusionnet.states import State
from sensors.files.feed import read_files
from tests.support.live import FUSIONNET, Client
from tests.support.made import moments, read_spans


def check(heard, data):
    assert accuracy(heard, read_spans(data / "visitors/one-by-one.labels.csv")) >= 0.9
    visits = "".join("." if state == State.Idle else str(state.value) for _, state in changes(heard)).split(
        "."
    )
    assert visits[0] == visits[-1] == ""
    assert [visit[:2] for visit in visits[1:-1]] == [f"{State.Exploratory:d}{State.Engaged:d}"] * 6


def test_through_classify(data):
    command = [FUSIONNET, "classify", "--no-scenes", "--video", data / "visitors/one-by-one.mp4"]
    check(moments(map(json.loads, subprocess.check_output(command).splitlines())), data)


def test_live_through_mosquitto_as_bare_jpegs(data, mosquitto, processes):
    processes.daemon("--broker", mosquitto.url)
    with Client(mosquitto.port) as client:
        start_s = client.play(read_files(data / "visitors/one-by-one.mp4"), bare=True)
        check(moments(client.json("main/reading"), start_s), data)
