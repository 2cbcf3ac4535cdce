"""The shipped graphs against the torch network that they came from."""

import numpy as np
import pytest
import torch

from fusionnet.network.export import read_network
from sensors.samples import KINDS


@pytest.fixture(scope="module")
def network(bundle):
    return read_network(bundle).requires_grad_(False)


def noise(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def test_the_cnn_in_onnx_equals_torch(bundle, network):
    picture = 4 * noise(1, 3, 224, 224) - 2
    for served, trained in zip(bundle.cnn(picture), network.cnn(torch.from_numpy(picture)), strict=True):
        np.testing.assert_allclose(served, trained, atol=1e-3)


def test_fusion_in_onnx_equals_torch(bundle, network):
    inputs = [noise(*shape) for shape in bundle.fusion.input_shapes]
    np.testing.assert_allclose(
        bundle.fusion(*inputs)[0], network.fusion(*map(torch.from_numpy, inputs)), atol=1e-4
    )


@pytest.mark.parametrize("kind", KINDS)
def test_onnx_step_by_step_equals_torch_on_the_whole_sequence(bundle, network, kind):
    branch = network.branches[kind]
    steps = noise(1, 60, *branch.step_shape) * np.linspace(0, 1, 60, dtype=np.float32).reshape(
        -1, *[1] * len(branch.step_shape)
    )
    embeddings, logits, final = branch(torch.from_numpy(steps), torch.zeros(1, branch.memory_size))
    memory = np.zeros((1, branch.memory_size), np.float32)
    for index in range(60):
        embedding, opinion, memory = bundle.branches[kind](steps[:, index : index + 1], memory)
        np.testing.assert_allclose(embedding[0, 0], embeddings[0, index], atol=1e-3)
        np.testing.assert_allclose(opinion[0, 0], logits[0, index], atol=1e-3)
    np.testing.assert_allclose(memory, final, atol=1e-3)
    assert embeddings.std(1).max() > 0.1


def test_an_absent_sensor_has_no_say(bundle):
    embeddings, present, alone = noise(1, 3, 64), np.float32([[1, 0, 1]]), np.float32([[0]])
    changed = embeddings * np.float32([1, -5, 1])[:, None]
    np.testing.assert_array_equal(
        bundle.fusion(embeddings, present, alone), bundle.fusion(changed, present, alone)
    )
