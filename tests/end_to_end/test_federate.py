import json

import psutil

from sensors.address import LOOPBACK, free_port
from tests.support.live import Client, eventually
from tests.support.recorded import OWN, ROUND, cli, write_visit


def test_states_are_learned_though_a_site_is_killed_and_the_daemon_runs_the_result(
    processes, served, tmp_path
):
    (labels := tmp_path / "states.txt").write_text("\n".join(OWN.values()))
    names, address, out = ("lyon", "oslo", "riga"), f"{LOOPBACK}:{free_port()}", tmp_path / "model"
    for seed, name in enumerate(names):
        write_visit(tmp_path / f"{name}.mcap", ROUND * 3, seed=seed, kinds=["imu"])
        cli("federate", "invite", name, "--out", tmp_path / name)
    learning = ["--labels", labels, "--only", "imu", "--window", 1, "--rounds", 4]
    coordinator = processes.start(
        "federate", "coordinator", "states", *learning, "--out", out, "--listen", address.split(":")[1]
    )
    sites = [
        processes.start(
            *("federate", "site", tmp_path / f"{name}.mcap", "--invitation", tmp_path / name),
            *("--coordinator", address, "--out", tmp_path / f"{name}-model"),
        )
        for name in names
    ]
    eventually(lambda: "trained in round 2" in sites[2].output() or coordinator.poll() is not None, 180)
    sites[2].kill()
    assert {one.laddr.ip for one in psutil.Process(coordinator.pid).net_connections()} == {LOOPBACK}
    assert (out / "manifest.json").exists()
    assert [process.wait(120) for process in (coordinator, *sites[:2])] == [0, 0, 0], coordinator.output()
    assert "round 4 of 4, with lyon, oslo\n" in coordinator.output()
    assert (out / "lesson.safetensors").read_bytes() == (
        tmp_path / "lyon-model/lesson.safetensors"
    ).read_bytes()
    test = write_visit(tmp_path / "test.mcap", ROUND * 2, seed=7, kinds=["imu"])
    figures = json.loads(cli("evaluate", test, "--model", out, "--json"))
    assert (figures["accuracy"] > 0.85, figures["unfamiliar"] < 0.2) == (True, True), figures
    daemon = served("--model", out)
    processes.start("publish", "--script", "dance:60", "--only", "imu", "--broker", daemon.broker)
    with Client(daemon.port) as client:
        eventually(lambda: client.last("main/state") == "dancing")


def test_the_experiment_gives_every_clients_figures_and_an_ordinary_classifier(data, scene_weights, tmp_path):
    for walk in ("day_left", "night_right"):
        (folder := tmp_path / "photos" / walk).mkdir(parents=True)
        for path in sorted((data / "gardens-point" / walk).glob("*.jpg"))[::14]:
            (folder / path.name).symlink_to(path)
    options = ["--clients", 2, "--method", "lda", "--json", "--out", tmp_path / "model"]
    rows = list(map(json.loads, cli("federate", "experiment", tmp_path / "photos", *options).splitlines()))
    assert [(row["model"], row["test"]) for row in rows] == [
        *(("federated", test) for test in ("client 1", "client 2", "all")),
        *((model, "all") for model in ("centralised", "client 1 alone", "client 2 alone")),
    ]
    assert (rows[2]["accuracy"], rows[3]["agreement"]) == (1, 1)
    assert (
        json.loads(cli("scenes", "classify", path, "--model", tmp_path / "model"))["scene"] == "night_right"
    )
