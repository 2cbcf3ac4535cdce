"""Saves the core's objects attribute by attribute, as JSON and arrays, and pours them into new ones.

Nothing in a snapshot is ever run, and only the core's own classes are built. A class lists in `DERIVED` the
attributes that come from the model or the settings. Recordings hold snapshots, so renaming a class or an
attribute that they contain needs a migration here.
"""

import json
import sys
from collections import deque
from functools import cache
from typing import Any

import numpy as np
import safetensors.numpy

_PACKAGES = (
    "sensors.alignment",
    "sensors.payloads",
    "sensors.preprocessing",
    "sensors.samples",
    "sensors.units",
    "fusionnet.inference",
    "fusionnet.lessons",
)
_TREE = "tree"
_TYPES = {np.dtype(code).name: np.dtype(code) for code in "?bBhHiIqQefd"}
_ROUGH_FROM = 1000  # elements; the small arrays hold what must be exact, such as times


@cache
def _classes() -> dict[str, type]:
    modules = [module for name, module in list(sys.modules.items()) if name.startswith(_PACKAGES)]
    return {
        name: value
        for module in modules
        for name, value in vars(module).items()
        if isinstance(value, type) and value.__module__ == module.__name__
    }


def _derived(cls: type) -> set[str]:
    return {name for base in cls.__mro__ for name in vars(base).get("DERIVED", ())}


def capture(parts: dict[str, Any], rough: bool = False) -> bytes:
    """A rough snapshot has half the size, and no longer gives exactly the same readings."""
    arrays: dict[str, np.ndarray] = {}

    def encode(value: Any, seen: dict[int, int]) -> Any:
        match value:
            case np.ndarray() | np.generic():
                shrink = (
                    rough
                    and value.dtype == np.float32
                    and value.size >= _ROUGH_FROM
                    and np.abs(value).max() < 1e4
                )
                arrays[name := str(len(arrays))] = np.array(value, np.float16 if shrink else None, order="C")
                return {"array": name, "type": value.dtype.name, "scalar": isinstance(value, np.generic)}
            case None | bool() | int() | float() | str():
                return value
            case bytes():
                return {"bytes": encode(np.frombuffer(value, np.uint8), seen)}
            case list():
                return [encode(item, seen) for item in value]
            case tuple():
                return {"tuple": encode(list(value), seen)}
            case deque():
                return {"deque": encode(list(value), seen), "most": value.maxlen}
            case dict():
                return {"dict": encode(list(value.items()), seen)}
        if id(value) in seen:
            return {"same": seen[id(value)]}
        seen[id(value)], cls = len(seen), type(value)
        assert _classes().get(cls.__name__) is cls, f"{cls} is no state of the core; list it in DERIVED"
        own = {name: encode(item, seen) for name, item in vars(value).items() if name not in _derived(cls)}
        return {"class": cls.__name__, "attributes": own}

    tree = json.dumps({name: encode(part, {}) for name, part in parts.items()}, separators=(",", ":"))
    return safetensors.numpy.save(arrays | {_TREE: np.frombuffer(tree.encode(), np.uint8)})


class Snapshot:
    def __init__(self, data: bytes) -> None:
        self._arrays = safetensors.numpy.load(data)
        self._parts = json.loads(self._arrays[_TREE].tobytes())

    def pour(self, name: str, fresh: Any = None) -> Any:
        """The part of this name, in `fresh` and the objects under it wherever they are of its classes."""
        return self._decode(self._parts[name], fresh, [])

    def _decode(self, node: Any, fresh: Any, made: list[object]) -> Any:
        match node:
            case list():
                return [self._decode(item, None, made) for item in node]
            case {"array": name, "type": dtype, "scalar": is_scalar}:
                array = self._arrays[name].astype(_TYPES[dtype])
                return array[()] if is_scalar else array
            case {"bytes": inner}:
                return self._decode(inner, None, made).tobytes()
            case {"tuple": items}:
                return tuple(self._decode(items, None, made))
            case {"deque": items, "most": most}:
                return deque(self._decode(items, None, made), most)
            case {"dict": pairs}:
                return dict(self._decode(pairs, None, made))
            case {"same": number}:
                return made[number]
            case {"class": name, "attributes": attributes}:
                cls = _classes()[name]
                is_shared = getattr(getattr(cls, "__dataclass_params__", None), "frozen", False)
                made.append(target := fresh if type(fresh) is cls and not is_shared else object.__new__(cls))
                for key, inner in attributes.items():
                    if key not in _derived(cls):
                        vars(target)[key] = self._decode(inner, vars(target).get(key), made)
                return target
        return node
