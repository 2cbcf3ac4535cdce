import cv2
import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file

from fusionnet.errors import SceneError
from fusionnet.scenes.encoder import LABEL_VECTORS, SceneEncoder
from fusionnet.scenes.hub import find_weights
from fusionnet.scenes.vocabulary import LABELS
from fusionnet.scenes.watcher import SceneWatcher
from fusionnet.training.scene_files import label_vectors, load_siglip
from sensors.payloads.jpeg import decode_frame, read_frame
from sensors.simulator.installation import simulate
from tests.support.made import jpeg

GALLERY = read_frame(next(simulate(kinds=["camera"])).data)


@pytest.fixture(scope="module")
def encoder(scene_weights):
    return SceneEncoder(scene_weights)


def test_every_label_has_a_vector():
    assert sorted(load_file(LABEL_VECTORS)) == sorted(LABELS)


def test_our_graph_and_label_vectors_equal_siglips(encoder):
    model, picture = load_siglip(), cv2.resize(decode_frame(GALLERY, 224), (224, 224))
    with torch.no_grad():
        pixels = torch.from_numpy(picture).permute(2, 0, 1)[None] / 127.5 - 1
        expected = torch.nn.functional.normalize(model.vision_model(pixels).pooler_output)[0]
    np.testing.assert_allclose(encoder.embed(picture), expected, atol=1e-4)
    np.testing.assert_allclose(
        load_file(LABEL_VECTORS)["beach"], label_vectors(model, ["beach"])["beach"], atol=0.05
    )


def test_a_label_holds_through_a_blackout_and_follows_a_real_change(encoder, data):
    watcher = SceneWatcher(encoder)
    assert watcher.see(read_frame(jpeg(0))) is None
    assert watcher.see(GALLERY) == "art gallery"
    assert [watcher.see(read_frame(jpeg(3))) for _ in range(5)] == ["art gallery"] * 5
    giraffes = read_frame((data / "coco-people/images/000000000025.jpg").read_bytes())
    assert [watcher.see(giraffes) for _ in range(3)][-1] in {"park", "forest", "field", "garden", "farm"}


def test_a_folder_without_the_right_weights_says_what_to_run(tmp_path):
    with pytest.raises(SceneError, match="fusionnet models fetch --to"):
        find_weights(tmp_path)
    save_file({"vision_model.other": np.zeros(3, np.float32)}, tmp_path / "model.safetensors")
    with pytest.raises(SceneError, match="is not google/siglip"):
        SceneEncoder(find_weights(tmp_path))
