import copy

import numpy as np
import onnxruntime
import pytest

from fusionnet.errors import BundleError
from fusionnet.evaluation.spans import changes
from fusionnet.inference.pipeline import Pipeline
from fusionnet.inference.settings import PipelineSettings
from fusionnet.model import graph, providers
from fusionnet.model.bundle import DEFAULT
from fusionnet.offline import classify
from sensors.simulator.installation import simulate
from tests.support import footage


def counting(bundle):
    own, runs = copy.copy(bundle), []
    own.cnn = lambda picture: runs.append(1) or bundle.cnn(picture)
    return own, runs


def test_skipping_unchanged_pictures_halves_the_work_and_delays_no_change(bundle, data):
    messages, found = list(footage.filmed(footage.gallery(data), 10, footage.grainy)), []
    for skip in (True, False):
        own, runs = counting(bundle)
        readings = classify(messages, own, PipelineSettings(skip_unchanged=skip))
        found.append((changes((one.t, one.state) for one in readings), len(runs)))
    (thrifty, few), (thorough, every) = found
    assert (every, few < every / 2) == (len(messages), True)
    assert [state for _, state in thrifty] == [state for _, state in thorough]
    assert [t for t, _ in thrifty] == pytest.approx([t for t, _ in thorough], abs=0.11)


def test_work_done_while_a_frame_waits_is_done_once_and_changes_nothing(bundle):
    messages = list(simulate([("away", 1), ("walk", 2), ("stay", 1)], size_px=(320, 180)))
    (own, runs), (other, usual_runs) = counting(bundle), counting(bundle)
    pipeline, readings, early = Pipeline(own, PipelineSettings()), [], 0
    for one in messages:
        readings += pipeline.receive(one.kind, "file", one.payload(), one.sent_ns)
        early -= len(runs)
        pipeline.prepare()
        early += len(runs)
    assert readings == list(classify(messages, other))[: len(readings)]
    assert early == len(runs) == len(usual_runs) > 10


def test_an_accelerator_that_is_absent_wrong_or_fails_later_leaves_the_cpu(monkeypatch, caplog):
    """No accelerator can be counted on here, so the CPU stands in for one, under another name."""
    monkeypatch.setenv(providers.VARIABLE, "Imaginary")
    with pytest.raises(BundleError, match="has no Imaginary"):
        providers.accelerated(DEFAULT / "cnn.onnx")
    monkeypatch.delenv(providers.VARIABLE)
    real, fault = onnxruntime.InferenceSession, [lambda output: output]

    class Session(real):
        def __init__(self, source, options, providers, **more):
            super().__init__(source, options, ["CPUExecutionProvider"], **more)
            self.get_providers = lambda: providers

        def run(self, *given):
            outputs = super().run(*given)
            return list(map(fault[0], outputs)) if len(self.get_providers()) > 1 else outputs

    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    names = [f"{name}ExecutionProvider" for name in ("Azure", "CUDA", "CPU")]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: names)
    cnn = providers.accelerated(DEFAULT / "cnn.onnx")
    assert cnn.provider == "CUDA"
    fault[0] = lambda output: output + 1
    assert (providers.accelerated(DEFAULT / "cnn.onnx").provider, "answers differ" in caplog.text) == (
        graph.CPU,
        True,
    )
    fault[0] = lambda _: 1 / 0
    assert (len(cnn(np.zeros(cnn.input_shapes[0], np.float32))), cnn.provider) == (3, graph.CPU)
