"""What a coordinator and its sites both count on."""

import math
from dataclasses import replace

import numpy as np
import safetensors.numpy

from fusionnet.federation.subject import Arrays, Start
from fusionnet.lessons.judges import Head

ENVELOPE = "fusionnet"  # the record of a message that is ours
CHECK = np.ones(1)  # each site adds it, so a sum whose masks did not cancel shows
WEIGHT_RANGE = 256.0
UPDATE_NORM = 1.0  # to which a site's update is clipped under differential privacy
# Another picture in one's place moves the counts, the sums and the products each by √2, or only the last two.
LDA_SENSITIVITY = 1.01 * math.sqrt(6)


def weights_of(heads: list[Head]) -> Arrays:
    return [array for head in heads for array in (head.weights, head.bias)]


def with_weights(heads: list[Head], arrays: Arrays) -> list[Head]:
    own = iter([array.astype(np.float32) for array in arrays])
    return [replace(head, weights=next(own), bias=next(own)) for head in heads]


def packed(model: Start) -> bytes:
    arrays = {f"extra/{name}": array for name, array in model.extras.items()}
    for index, (head, counts) in enumerate(zip(model.heads, model.counts, strict=True)):
        arrays |= {f"{index}/{name}": array for name, array in (vars(head) | {"counts": counts}).items()}
    return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def unpacked(data: bytes) -> Start:
    arrays = safetensors.numpy.load(data)
    indices = range(sum(name.endswith("/counts") for name in arrays))
    return Start(
        [Head(**{name: arrays[f"{index}/{name}"] for name in Head.__annotations__}) for index in indices],
        [arrays[f"{index}/counts"] for index in indices],
        {name.removeprefix("extra/"): array for name, array in arrays.items() if name.startswith("extra/")},
    )
