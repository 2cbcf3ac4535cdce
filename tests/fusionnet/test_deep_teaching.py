import json

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from fusionnet.inference.sight import Map
from fusionnet.lessons.describers import ImuDescriber
from fusionnet.model.bundle import Bundle
from fusionnet.model.graph import Graph
from fusionnet.network.branches import ImuBranch
from fusionnet.teaching.deep import augment, loop
from fusionnet.teaching.deep.network import Learner
from tests.support.recorded import cli, write_visit

SCRIPT = [("away", 4), ("dance", 4)] * 2


def train(tmp_path, path, name, *arguments):
    told = cli("train", path, "--out", tmp_path / name, "--window", 0.6, "--json", *arguments)
    return json.loads(told), load_file(tmp_path / name / "lesson.safetensors")


def test_fine_tuning_moves_the_whole_network_and_is_served_without_torch(bundle, tmp_path):
    path = write_visit(tmp_path / "a.mcap", SCRIPT, size_px=(320, 180), frames_per_s=10)
    told, tuned = train(tmp_path, path, "model", "--method", "fine-tune", "--epochs", 2)
    assert told["accuracy"] > 0.9  # which comes from the daemon's own pipeline, on the exported graphs
    start = load_file(bundle.folder / "weights.safetensors")
    for own, name in {
        "camera.cnn.0.0.weight": "cnn.to_stride_8.0.weight",
        "mic.branch.lstm.weight_ih": "mic.lstm.weight_ih",
        "imu.branch.gru.weight_hh": "imu.gru.weight_hh",
    }.items():
        assert 0 < np.abs(tuned[own] - start[name]).max() < 0.02
    assert list((tmp_path / "fusionnet/cache").iterdir()) == []


def test_a_search_from_scratch_depends_on_the_seed_alone_and_is_served_as_trained(bundle, tmp_path):
    path = write_visit(tmp_path / "a.mcap", SCRIPT, kinds=["imu"])
    arguments = "--method", "scratch", "--epochs", 2, "--search", 2, "--seed", 7
    (told, first), (_, second) = (train(tmp_path, path, name, *arguments) for name in "ab")
    assert (told["accuracy"] > 0.9, len(Bundle(tmp_path / "a").manifest.lesson.curve)) == (True, 2)
    assert all((first[name] == second[name]).all() for name in first)

    learner = Learner(ImuBranch(bundle.settings), np.zeros((1, ImuDescriber.SIGNAL)), 6, 0, None).eval()
    learner.load_state_dict({name: torch.tensor(first[f"imu.{name}"]) for name in learner.state_dict()})
    steps, signals = torch.randn(1, 9, 10, 6), torch.randn(1, 9, ImuDescriber.SIGNAL)
    graph, memory = Graph(tmp_path / "a/lesson-imu.onnx"), np.zeros((1, learner.memory_size), np.float32)
    trained = learner(steps, signals, torch.tensor(memory))[0].detach()
    for step, signal in zip(steps.split(1, 1), signals.split(1, 1), strict=True):
        served, memory = graph(step.numpy(), signal.numpy(), memory)
    np.testing.assert_allclose(served, trained, atol=1e-4)


def test_batches_are_balanced_and_training_stops_early_with_its_best_weights():
    """The validation block says the opposite of the rest, so every epoch after the first is worse."""
    examples = [
        loop.Case({"x": float(state)}, state ^ (fold == 2), fold == 2)
        for fold in range(3)
        for state in [0] * 90 + [1] * 10
    ]
    model, drawn = torch.nn.Linear(1, 2), []
    torch.nn.init.zeros_(model.weight), torch.nn.init.zeros_(model.bias)

    def forward(moments, rng):
        drawn.extend(one["x"] for one in moments if rng)
        return model(torch.tensor([[one["x"] - 0.5] for one in moments]))[None], torch.ones(1, len(moments))

    run = loop.fit(model, torch.optim.SGD(model.parameters(), 0.5), forward, examples, epochs=50, seed=0)
    assert (len(run.curve), np.mean(drawn)) == (7, pytest.approx(0.5, abs=0.05))
    assert -np.log(
        loop.probabilities(model, forward, [{"x": 0.0}, {"x": 1.0}])[[0, 1], [1, 0]]
    ).mean() == pytest.approx(run.loss, abs=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_flow_turns_and_flips_with_the_picture(seed):
    maps = np.zeros((2, len(Map), 28, 28), np.float32)
    maps[0, Map.PERSON, 12:16, 6:10] = maps[1, Map.PERSON, 12:16, 16:20] = maps[:, Map.RIGHTWARD] = 1
    varied = augment.vary_camera(
        np.random.default_rng(seed), augment.Steps(maps, np.zeros((112, 112, 3), np.uint8)), True
    ).branch
    before, after = (
        (np.indices((28, 28))[::-1] * one).sum((1, 2)) / one.sum() for one in varied[:, Map.PERSON]
    )
    np.testing.assert_allclose(
        varied[0, Map.RIGHTWARD : Map.DOWNWARD + 1, 14, 14], (after - before) / 10, atol=0.02
    )
