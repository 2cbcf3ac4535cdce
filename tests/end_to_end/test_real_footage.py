"""A clip of six visitors that the model was never trained on."""

import json
import subprocess

from fusionnet.evaluation.spans import accuracy, changes
from sensors.files.feed import read_files
from sensors.files.labels import read_labels
from tests.support.live import FUSIONNET, Client
from tests.support.made import moments


def check(heard, data):
    assert accuracy(heard, read_labels(data / "visitors/one-by-one.labels.csv")) >= 0.9
    visits = " ".join(state for _, state in changes(heard)).split("Idle")
    assert visits[0] == visits[-1] == ""
    assert [visit.split()[:2] for visit in visits[1:-1]] == [["Exploratory", "Engaged"]] * 6


def test_through_classify(data):
    command = [FUSIONNET, "classify", "--no-scenes", "--video", data / "visitors/one-by-one.mp4"]
    check(moments(map(json.loads, subprocess.check_output(command).splitlines())), data)


def test_live_through_mosquitto_as_bare_jpegs(data, mosquitto, processes):
    processes.daemon("--broker", mosquitto.url)
    with Client(mosquitto.port) as client:
        start_s = client.play(read_files(data / "visitors/one-by-one.mp4"), bare=True)
        check(moments(client.json("main/reading"), start_s), data)
