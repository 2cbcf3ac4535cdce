"""Turns the photos' person boxes into outlines.

A linear probe on DINOv2's features learns the middles of boxes from what is outside them. That tells
person from background patch by patch, and GrabCut then finds the exact edge.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby

import cv2
import numpy as np
from scipy import linalg

from fusionnet.training.camera.cutouts import HEIGHT_PX, overlap, read_photo, with_alpha
from fusionnet.training.datasets import Photo
from fusionnet.training.teachers import PATCH_PX, Describer

NOBODY, MAYBE, SURELY = 0, 1, 2
_PATCHES = np.array([9, 14])  # across and down a crop
_CROP_PX = _PATCHES * PATCH_PX
_MARGIN = 0.15  # of a box's size, on each side
_LEAST_HEIGHT_PX = 48
_SEATED = 0.7  # of a standing person's height


@dataclass(frozen=True)
class _Crop:
    photo: int
    box: np.ndarray  # in the photo's pixels
    alone: bool
    worth_cutting: bool
    picture: np.ndarray
    boxed: np.ndarray  # for each patch, whether it touches anyone's box


def outline_people(photos: list[Photo]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Each photo's pixels as NOBODY, MAYBE or SURELY, and premultiplied RGBA of those who stand clear."""
    known, crops = [], []
    for index, photo in enumerate(photos):
        picture = read_photo(photo)
        boxes = photo.boxes * np.tile(picture.shape[1::-1], 2)
        known.append(_from_boxes(boxes, picture.shape[:2]))
        crops += _crops(index, picture, boxes, known[-1])
    with ThreadPoolExecutor() as pool:
        masks = list(pool.map(_refined, crops, _probed(crops)))
    found = [(crop, mask) for crop, mask in zip(crops, masks, strict=True) if mask is not None]
    for index, pairs in groupby(found, key=lambda pair: pair[0].photo):
        _draw(known[index], list(pairs))
    return known, [_cutout(crop, mask) for crop, mask in found if crop.worth_cutting]


def _from_boxes(boxes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A box's corners are mostly background, so only its middle is sure."""
    known = np.full(shape, NOBODY, np.uint8)
    for left, top, right, bottom in boxes.round().astype(int):
        known[top:bottom, left:right] = MAYBE
    for box in boxes:
        if not _is_crowd(box, boxes):
            centre, half = (box[:2] + box[2:]) / 2, (box[2:] - box[:2]) * (0.33, 0.43)
            axes = half.round().astype(int).tolist()
            cv2.ellipse(known, centre.astype(int).tolist(), axes, 0, 0, 360, (SURELY,), -1)
    return known


def _is_crowd(box: np.ndarray, boxes: np.ndarray) -> bool:
    return bool((overlap(box, boxes) > 0.8 * (boxes[:, 2:] - boxes[:, :2]).prod(1)).sum() > 4)


def _into_crop(box: np.ndarray) -> np.ndarray:
    size = box[2:] - box[:2]
    zoom = _CROP_PX / (size * (1 + 2 * _MARGIN))
    return np.column_stack([np.diag(zoom), (_MARGIN * size - box[:2]) * zoom])


def _crops(index: int, picture: np.ndarray, boxes: np.ndarray, known: np.ndarray) -> list[_Crop]:
    crops = []
    for box in boxes:
        width, height = box[2:] - box[:2]
        if height >= _LEAST_HEIGHT_PX and 0.6 < height / width < 5 and not _is_crowd(box, boxes):
            near, covered = (
                cv2.warpAffine(layer, _into_crop(box), _CROP_PX.tolist(), borderMode=cv2.BORDER_REPLICATE)
                for layer in (picture, (known > NOBODY).astype(np.float32))
            )
            boxed = cv2.resize(covered, _PATCHES.tolist(), interpolation=cv2.INTER_AREA) > 0.05
            alone = overlap(box, boxes).sum() < 1.25 * width * height
            # A box at the top or a side of the photo often holds only an arm, or legs.
            whole = min(box[0], box[1], picture.shape[1] - box[2]) > 2 and height > 0.9 * width
            crops.append(_Crop(index, box, alone, alone and whole, near, boxed))
    return crops


def _probed(crops: list[_Crop]) -> np.ndarray:
    """How much each patch of each crop looks like a person, from about 0 to 1."""
    describer, batches = Describer(), np.array_split([crop.picture for crop in crops], len(crops) // 16 + 1)
    features = np.concatenate([describer.patches(batch) for batch in batches])
    boxed = np.array([crop.boxed for crop in crops])
    person = np.zeros_like(boxed)
    person[:, 3:9, _PATCHES[0] // 2] = True
    sample = slice(0, 1500)
    for _ in range(3):  # each round adds the limbs and edges that the last one recognised
        used = (person | ~boxed)[sample]
        rows, target = features[sample][used].astype(np.float32), person[sample][used]
        mean = rows.mean(0)
        weights = linalg.lstsq((rows - mean).T @ (rows - mean), (rows - mean).T @ target)[0]
        scores = np.array([(crop - mean) @ weights for crop in features])
        low, high = np.median(scores[~boxed]), np.median(scores[person])
        scores = (scores - low) / (high - low)
        person = boxed & (scores > 0.5)
    return scores.astype(np.float32)


def _inside() -> tuple[slice, slice]:
    left, top = (_CROP_PX * _MARGIN / (1 + 2 * _MARGIN)).round().astype(int)
    return np.s_[top:-top, left:-left]


def _refined(crop: _Crop, scores: np.ndarray) -> np.ndarray | None:
    """The mask within the box, or None if it lost the head or the legs, or kept everything."""
    smooth = cv2.resize(scores, _CROP_PX.tolist(), interpolation=cv2.INTER_CUBIC)[_inside()]
    guess = np.full(crop.picture.shape[:2], cv2.GC_BGD, np.uint8)
    kinds = np.array([cv2.GC_BGD, cv2.GC_PR_BGD, cv2.GC_PR_FGD, cv2.GC_FGD])
    guess[_inside()] = kinds[np.digitize(smooth, [0.25, 0.55, 0.85])]
    if (guess & 1).mean() < 0.05:  # both kinds of foreground are odd
        return None
    cv2.setRNGSeed(0)
    models = np.zeros((1, 65)), np.zeros((1, 65))
    cv2.grabCut(crop.picture, guess, (0, 0, 0, 0), *models, 1, cv2.GC_INIT_WITH_MASK)
    mask = (guess[_inside()] & 1).astype(np.float32)
    return mask if 0.25 < mask.mean() < 0.85 and mask.any(1).mean() > 0.85 else None


def _draw(known: np.ndarray, found: list[tuple[_Crop, np.ndarray]]) -> None:
    outlines = []
    for crop, mask in found:
        left, top, right, bottom = crop.box.round().astype(int)
        window = known[top:bottom, left:right]
        outlines.append((window, cv2.resize(mask, window.shape[::-1]) > 0.5))
        window[:] = MAYBE
        if crop.alone:
            reach = np.ones((max(len(window) // 8, 5),) * 2, np.uint8)
            window[cv2.dilate(outlines[-1][1].astype(np.uint8), reach) == 0] = NOBODY
    for window, outline in outlines:
        window[outline] = SURELY


def _cutout(crop: _Crop, mask: np.ndarray) -> np.ndarray:
    """HEIGHT_PX stands for a standing person, so someone who is not much taller than wide gets headroom."""
    width, height = crop.box[2:] - crop.box[:2]
    tall_px = HEIGHT_PX if height > 1.6 * width else round(_SEATED * HEIGHT_PX)
    rgba = cv2.resize(with_alpha(crop.picture[_inside()], mask), (round(tall_px * width / height), tall_px))
    return np.pad(rgba, [(HEIGHT_PX - tall_px, 0), (0, 0), (0, 0)])
