import json
import shutil

import cv2
import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file
from transformers import AutoTokenizer, SiglipModel

from fusionnet.comparison.compare import Contest
from fusionnet.comparison.recipes import CLASSIFIERS, NEAREST, PRESETS, Recipe
from fusionnet.errors import SceneError
from fusionnet.model.hub import SCENE_WEIGHTS
from fusionnet.model.transformer import unit
from fusionnet.scenes.encoder import SceneEncoder, TextEncoder
from fusionnet.scenes.features import Backbone, Vectors, label_vectors
from fusionnet.scenes.folders import labelled_images
from fusionnet.scenes.namer import LABEL_VECTORS, ORDINARY, Manifest, Namer
from fusionnet.scenes.vocabulary import LABELS, NO_SCENES
from fusionnet.scenes.watcher import SceneWatcher
from fusionnet.scenes.words import parse_labels
from fusionnet.teaching.scenes import fit_scenes
from sensors.files.images import read_image
from sensors.files.video import read_pictures
from sensors.payloads.jpeg import decode_frame, encode_frame, read_frame
from sensors.preprocessing.blocks import Metronome
from sensors.simulator.installation import simulate
from tests.support.made import jpeg
from tests.support.recorded import cli

GALLERY = read_frame(next(simulate(kinds=["camera"])).data)
GIRAFFES = "coco-people/images/000000000025.jpg"


@pytest.fixture(scope="module")
def encoder(scene_weights):
    return SceneEncoder()


@pytest.fixture(scope="module")
def photos(tmp_path_factory, data, scene_weights):
    """Laid out as Indoor-67 is, with a config whose cache these tests share."""
    root = tmp_path_factory.mktemp("photos")
    hall = [
        picture for _, picture in zip(range(8), read_pictures(data / "visitors/one-by-one.mp4"), strict=False)
    ]
    found = {"inside_hall": [cv2.add(one[1], (9 * n,) * 4) for n, one in enumerate(hall)]}
    found["campus"] = [read_image(path) for path in sorted(data.glob("gardens-point/day_left/*"))[10::25]]
    for label, pictures in found.items():
        (root / "Images" / label).mkdir(parents=True)
        for n, picture in enumerate(pictures):
            (root / f"Images/{label}/{n}.JPG").write_bytes(encode_frame(picture))
    (root / "Images/campus/2 broken.png").write_text("no picture")
    for name, numbers in (("TrainImages", range(5)), ("TestImages", range(5, 8))):
        (root / f"{name}.txt").write_text("".join(f"{label}/{n}.JPG\r\n" for label in found for n in numbers))
    (root / "site.toml").write_text('installation.folder = "installation"')
    return root


def lines(*arguments):
    return [json.loads(line) for line in cli("scenes", *arguments).splitlines()]


def test_both_towers_give_what_siglip_does(encoder):
    source = {"pretrained_model_name_or_path": SCENE_WEIGHTS.repository, "revision": SCENE_WEIGHTS.revision}
    picture, texts = cv2.resize(decode_frame(GALLERY, 224), (224, 224)), ["An artist's café, at night!"]
    tokens = AutoTokenizer.from_pretrained(**source)(
        texts, padding="max_length", max_length=64, return_tensors="pt"
    )
    with torch.no_grad():
        pixels = torch.from_numpy(picture).permute(2, 0, 1)[None] / 127.5 - 1
        expected = SiglipModel.from_pretrained(**source)(tokens.input_ids, pixels)
    assert encoder.embed(picture) @ expected.image_embeds[0].numpy() > 0.995
    assert TextEncoder().embed(texts)[0] @ expected.text_embeds[0].numpy() > 0.995
    shipped = load_file(LABEL_VECTORS)
    assert sorted(shipped) == sorted([*LABELS, *NO_SCENES, ORDINARY])
    assert shipped["beach"] @ label_vectors(["beach"], None, Vectors(None))[0] > 0.995


def test_labels_in_any_words_give_scores_a_setting_and_unsure(data, photos, tmp_path, caplog):
    (tmp_path / "labels.txt").write_text("\ufeffwhere the giraffes live\r\n\r\nsubmarine\r\n")
    (tmp_path / "noise.png").write_bytes(
        encode_frame(np.random.default_rng(0).integers(0, 255, (99, 99, 3), np.uint8))
    )
    files = (
        data / GIRAFFES,
        photos / "Images/campus/2 broken.png",
        photos / "Images/inside_hall/0.JPG",
        tmp_path / "noise.png",
    )
    giraffes, hall, noise = lines("classify", *files, "--labels", tmp_path / "labels.txt")
    assert (giraffes["file"], giraffes["scene"], giraffes["setting"]) == (
        str(files[0]),
        "where the giraffes live",
        "outdoor",
    )
    assert (hall["scene"], hall["setting"], noise["scene"]) == ("unsure", "indoor", "unsure")
    assert "2 broken.png is no image" in caplog.text
    [usual] = lines("classify", files[0])
    assert [one["score"] for one in usual["top"]] == sorted(
        (one["score"] for one in usual["top"]), reverse=True
    )[:5]
    cli("scenes", "classify", files[1], fails="none of the images could be read")


@pytest.mark.parametrize(
    "text", ["a b\nc/d", "a b, c/d", 'label;\n"a  b";\n;\nc/d;', "# mine\na b\nc/d\na b", "a b\n/c/c/d 12"]
)
def test_lists_of_labels_as_people_save_them(text):
    assert parse_labels(text) == ["a b", "c/d"]


def test_a_label_holds_through_visitors_and_a_blackout_and_follows_a_change_at_little_cost(encoder, data):
    looks, namer, each_second = [], Namer.built_in(), Metronome(1)
    watcher = SceneWatcher(lambda picture: looks.append(picture) or encoder.embed(picture), 5)
    frames = [
        encode_frame(one)
        for t_ns, one in read_pictures(data / "visitors/one-by-one.mp4")
        if each_second.steps(t_ns)
    ]

    def see(jpegs):
        return [watcher.see(read_frame(one), next(clock), namer) for one in jpegs]

    clock = iter(range(1000))
    assert see([jpeg(0)]) == [None]
    assert len({one.scene for one in see(frames + [jpeg(3)] * 5)}) == 1
    assert len(looks) < len(frames) / 4
    changed = [one.scene for one in see([GALLERY.jpeg] * 2)]
    assert changed[0] != changed[1] == "art gallery"
    before = len(looks)
    assert {
        one.scene for one in see([GALLERY.jpeg] * 60 + [(data / GIRAFFES).read_bytes(), GALLERY.jpeg])
    } == {"art gallery"}
    assert len(looks) == before + 2


def test_a_classifier_is_taught_from_split_lists_and_never_scored_on_what_it_saw(photos, tmp_path):
    own, model, out = ("--config", photos / "site.toml"), tmp_path / "model", tmp_path / "report.html"
    lists = "--train-list", photos / "TrainImages.txt", "--test-list", photos / "TestImages.txt"
    [told] = lines("train", photos / "Images", *lists, "--out", model, *own, "--json")
    assert (told["images"], told["mean_per_class"], told["zero_one_loss"]) == (6, 1, 0)
    mixed = shutil.copytree(photos / "Images", tmp_path / "mixed")
    (mixed / "campus/7.JPG").rename(mixed / "inside_hall/<b>.jpg")
    [found] = lines("evaluate", mixed, "--model", model, "--out", out, *own, "--json")
    assert (found["images"], found["accuracy"], found["mean_per_class"]) == (6, 5 / 6, (1 + 3 / 4) / 2)
    assert "inside_hall, taken for campus<br><small>&lt;b&gt;.jpg" in out.read_text()
    assert (out.read_text().count("<svg"), out.read_text().count("<img")) == (3, 1)
    cli("scenes", "train", mixed, "--out", model, fails="already exists")
    cli(
        "scenes",
        "train",
        mixed / "campus",
        "--out",
        tmp_path / "other",
        fails="a folder of images for each class",
    )
    (model / "scenes.safetensors").write_bytes(b"cut")
    cli("scenes", "classify", mixed, "--model", model, fails="is damaged")


def test_examples_overrule_names_that_mislead(photos):
    images, rng = labelled_images(photos / "Images", photos / "TrainImages.txt"), np.random.default_rng(0)
    kinds = unit(rng.normal(size=(2, 768)))
    vectors = unit(np.repeat(kinds, 5, 0) + rng.normal(0, 0.02, (10, 768))).astype(np.float32)
    fitted = fit_scenes(images, vectors, Namer(["inside_hall", "campus"], 20 * kinds[::-1].T, np.zeros(2)))
    assert [fitted.namer.name(one).scene for one in (*kinds, -kinds[0])] == [
        "inside_hall",
        "campus",
        "unsure",
    ]


def test_shuffled_labels_score_at_chance_under_every_classifier_with_and_without_lda(data):
    """With far more features than images, LDA would score near 100% if it saw the test images."""
    paths = sorted(data.glob("coco-people/images/*"))[:240]
    images = dict(zip(paths, np.random.default_rng(0).permutation(list("abcd") * 60).tolist(), strict=True))
    pixels = Backbone("pixels", lambda: lambda picture: cv2.resize(picture, (12, 12)).ravel(), Vectors(None))
    rows = dict(
        Contest(images, {}, 0).rows(Recipe(("pixels",), CLASSIFIERS, (False, True)), lambda _: pixels, 1)
    )
    assert len(rows) == 16
    assert max(marked.figures["accuracy"] for marked in rows.values()) < 0.45


def test_backbones_regimes_and_presets_are_compared_and_a_stand_in_is_named(photos, tmp_path, monkeypatch):
    small = "mobilenetv3_large_100.ra_in1k"
    monkeypatch.setitem(PRESETS, "indoor67", Recipe(("no_such_net",), ("softmax",)))
    monkeypatch.setitem(NEAREST, "no_such_net", small)
    own = (
        "--backbone",
        "siglip+dinov2",
        "--classifier",
        "svm",
        "--lda",
        "--epochs",
        1,
        "--config",
        photos / "site.toml",
    )
    regimes = "--regime", "scratch", "--regime", "as-is", "--regime", "augmented"
    rows = lines(
        "compare",
        photos / "Images",
        "--preset",
        "indoor67",
        *own,
        *regimes,
        "--json",
        "--out",
        tmp_path / "a.html",
    )
    assert [row["row"] for row in rows] == [
        f"{small}, softmax",
        "siglip+dinov2, LDA, svm",
        "small CNN, scratch",
        f"{small}, as-is",
        f"{small}, augmented",
    ]
    assert [rows[n]["accuracy"] for n in (0, 1, 4)] == [1, 1, 1]
    assert f"{small} stands in for no_such_net" in (tmp_path / "a.html").read_text()


def test_a_folder_without_the_right_weights_says_what_to_run(tmp_path):
    with pytest.raises(SceneError, match="fusionnet models fetch --to"):
        SceneEncoder(tmp_path)
    save_file({"vision_model.other": np.zeros(3, np.float32)}, tmp_path / "model.safetensors")
    with pytest.raises(SceneError, match="is not google/siglip"):
        SceneEncoder(tmp_path)


def test_a_moving_camera_leaves_its_label_even_if_two_others_take_turns():
    scenes, rng = np.eye(768, dtype=np.float32)[[0, 0, 1, 2, 1]], np.random.default_rng(0)
    namer = Namer(
        ["a", "b", "c"],
        100 * np.eye(768)[:, :3],
        np.zeros(3),
        (scenes, Manifest(labels=["a"], least_likeness=0, taught=[])),
    )
    left = iter(scenes)
    watcher = SceneWatcher(lambda _: next(left), 5)
    views = (encode_frame(cv2.resize(rng.integers(0, 255, (6, 6, 3), np.uint8), (96, 96))) for _ in scenes)
    assert [watcher.see(read_frame(one), t_s, namer).scene for t_s, one in enumerate(views)][:4] == list(
        "aaac"
    )
