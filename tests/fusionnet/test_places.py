import json
import shutil

import cv2
import numpy as np
import pytest
import torch
from transformers import AutoModel

from fusionnet.model.hub import PLACE_WEIGHTS
from fusionnet.model.transformer import unit
from fusionnet.places import encoder as places
from fusionnet.places.map import PlaceMap
from fusionnet.places.tracker import PlaceTracker
from sensors.files.images import read_image
from sensors.payloads.jpeg import read_frame
from tests.support.made import jpeg, write_video
from tests.support.recorded import cli

SPOTS = (20, 60, 100, 140)


def frame(data, walk, number):
    return data / f"gardens-point/{walk}/Image{number:03}.jpg"


def located(folder, *paths):
    return [json.loads(line) for line in cli("places", "locate", "--map", folder, *paths).splitlines()]


@pytest.fixture(scope="module")
def site(data, scene_weights, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    for spot in SPOTS:
        (folder / f"day/spot {spot}").mkdir(parents=True)
        for number in (spot - 3, spot):
            shutil.copy(frame(data, "day_right", number), folder / f"day/spot {spot}")
    (folder / "day/spot 20/broken.jpg").touch()
    assert "8 pictures of 4 places" in cli("places", "enroll", folder / "day", "--map", folder / "map")
    return folder


def test_the_patches_are_dinov2s(data, scene_weights, monkeypatch):
    given = []
    monkeypatch.setattr(
        places, "patches", lambda pixels, side, cut=places.patches: given.append(pixels) or cut(pixels, side)
    )
    tokens = places.PlaceEncoder().tokens(read_image(frame(data, "day_left", 0)))
    with torch.no_grad():
        model = AutoModel.from_pretrained(PLACE_WEIGHTS.repository, revision=PLACE_WEIGHTS.revision)
        expected = model(torch.from_numpy(given[0]).permute(2, 0, 1)[None]).last_hidden_state[0, 1:].numpy()
    assert (tokens[:, 384:] * unit(expected)).sum(1).mean() > 0.995


def test_a_spot_is_known_at_night_and_anywhere_else_is_unknown(data, site):
    *found, elsewhere = located(
        site / "map",
        *(frame(data, "night_right", spot) for spot in SPOTS),
        data / "coco-people/images/000000000025.jpg",
    )
    assert [one["place"] for one in found] == [f"spot {spot}" for spot in SPOTS]
    assert found[1]["match"] == found[1]["nearest"][0]["file"]
    assert found[1]["match"] in map(str, site.glob("day/spot 60/*"))
    assert (elsewhere["place"], len(elsewhere["nearest"])) == (None, 5)


def test_a_map_is_scored_on_other_pictures_than_its_own(data, site, tmp_path):
    for name, source in {"spot 20/20.jpg": 20, "spot 60/60.jpg": 100, "unknown/180.jpg": 180}.items():
        (tmp_path / "test" / name).parent.mkdir(parents=True)
        shutil.copy(frame(data, "day_left", source), tmp_path / "test" / name)
    for way in (["--out", tmp_path / "a.html"], ["--within", 2]):
        found = json.loads(
            cli("places", "evaluate", "--map", site / "map", tmp_path / "test", "--json", *way)
        )
        assert (found["recall1"], found["placed"], found["refused"]) == (0.5, 0.5, 1)
    assert "spot 60, taken for spot 100" in (tmp_path / "a.html").read_text()
    cli("places", "evaluate", "--map", site / "map", site / "day/spot 60", fails="are the map's own")
    cli("places", "enroll", site / "day", "--map", site / "map", fails="already exists")
    assert "of 2 places" in cli("places", "enroll", *site.glob("day/spot ?0"), "--map", tmp_path / "two")
    cli("places", "locate", "--map", site / "day", site / "day", fails="has no map.json")


def test_a_walk_through_video_is_a_map_with_its_labels_as_places(data, scene_weights, tmp_path):
    pictures = [cv2.resize(read_image(frame(data, "day_right", spot)), (480, 270)) for spot in SPOTS]
    (tmp_path / "walk.csv").write_text("start,end,label\n0,1,gate\n1,3,yard")
    video = write_video(tmp_path / "walk.MP4", np.repeat(pictures, 4, 0), frames_per_s=4)
    assert "6 pictures of 2 places" in cli(
        "places", "enroll", video, "--labels", tmp_path / "walk.csv", "--map", tmp_path / "map"
    )
    [found] = located(tmp_path / "map", frame(data, "day_left", 100))
    assert (found["place"], found["match"][:-3]) == ("yard", f"{video}#t=2")


def test_a_carried_camera_shrugs_off_one_stray_frame_and_a_pocket(data, site):
    tracker = PlaceTracker(places.PlaceEncoder().describe, PlaceMap.load(site / "map"))
    here, there, away = (frame(data, "day_left", number).read_bytes() for number in (20, 100, 180))
    found = [
        tracker.see(read_frame(one))
        for one in (jpeg(0), here, here, here, there, here, jpeg(0), there, there, away, away)
    ]
    assert found == [None, *["spot 20"] * 6, *["spot 100"] * 3, "unknown"]
