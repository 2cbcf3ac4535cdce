import cv2
import numpy as np
import pytest

from sensors.preprocessing.regions import Regions
from sensors.preprocessing.texture import find_shift, shifted, texture_of, unlikeness


@pytest.fixture
def grey():
    blocks = np.random.default_rng(0).integers(40, 180, (14, 14)).astype(np.uint8)
    return cv2.GaussianBlur(cv2.resize(blocks, (112, 112), interpolation=cv2.INTER_NEAREST), (3, 3), 0)


def test_a_shift_of_one_pixel_shows_where_it_is_and_brighter_light_does_not(grey):
    swayed = grey.copy()
    swayed[40:80, 40:60] = grey[40:80, 41:61]
    moved = unlikeness(texture_of(swayed), texture_of(grey))
    assert moved[10:20, 10:15].mean() > 0.15
    assert moved[:, :7].max() == 0
    assert unlikeness(texture_of((grey * 1.4).astype(np.uint8)), texture_of(grey)).max() < 0.02


def test_a_knock_is_found_and_moves_planes_of_any_size_alike(grey):
    knock = cv2.getRotationMatrix2D((56, 56), 2, 1) + np.array([[0, 0, 5], [0, 0, -3]])
    after = cv2.warpAffine(grey, knock, (112, 112), borderMode=cv2.BORDER_REFLECT)
    matrix = find_shift(texture_of(after), texture_of(grey), search_widely=False)
    np.testing.assert_allclose(matrix, cv2.invertAffineTransform(knock), atol=0.15)
    across = np.tile(np.arange(112, dtype=np.float32), (112, 1))
    coarse = cv2.resize(across, (28, 28), interpolation=cv2.INTER_AREA)
    fine = cv2.resize(shifted(across, matrix, 112, 0), (28, 28), interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(shifted(coarse, matrix, 112, 0)[4:-4, 4:-4], fine[4:-4, 4:-4], atol=0.15)
    assert find_shift(texture_of(grey), texture_of(grey), search_widely=False) is None


def test_ignoring_beats_watching_and_hides_the_pixels():
    regions = Regions(ignore=((0, 0, 0.3, 0.5),), watch=((0, 0, 0.75, 1),))
    assert regions.watched(4).astype(int).tolist() == [[0, 0, 1, 0]] * 2 + [[1, 1, 1, 0]] * 2
    picture = np.full((10, 10, 3), 50, np.uint8)
    picture[:5, :3] = 255
    assert (regions.blanked(picture) == 50).all()
