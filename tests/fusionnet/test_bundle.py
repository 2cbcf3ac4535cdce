import shutil

import pytest

from fusionnet.errors import BundleError
from fusionnet.model.bundle import DEFAULT, Bundle


def test_the_default_bundle_is_small_and_holds_no_pickle_or_source_path():
    files = list(DEFAULT.iterdir())
    assert {file.suffix for file in files} == {".onnx", ".safetensors", ".json"}
    assert sum(file.stat().st_size for file in files) < 15_000_000
    assert not any(b"site-packages" in file.read_bytes() for file in files)


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("manifest.json", None, "no manifest.json"),
        ("manifest.json", lambda data: data[:20], "Invalid JSON"),
        ("manifest.json", lambda data: data.replace(b'"format": 2', b'"format": 9'), "format 9; upgrade"),
        ("weights.safetensors", lambda data: data[:5000], "damaged"),
        ("manifest.json", lambda data: data.replace(b'_per_s": 10', b'_per_s": 20'), "trained with"),
        ("weights.safetensors", None, "damaged"),
        ("preprocessing.safetensors", lambda data: data[:50], "damaged"),
        ("mic.onnx", lambda data: data[:50], "damaged"),
        (
            "weights.safetensors",
            lambda data: data[:-9] + b"bit flips",
            "weights.safetensors is missing or ch",
        ),
        ("imu.onnx", None, "damaged"),
    ],
)
def test_a_damaged_bundle_is_explained_in_one_line(tmp_path, name, damage, cause):
    file = shutil.copytree(DEFAULT, tmp_path / "model") / name
    if damage:
        file.write_bytes(damage(file.read_bytes()))
    else:
        file.unlink()
    with pytest.raises(BundleError, match=cause) as caught:
        Bundle(file.parent)
    assert "\n" not in str(caught.value)
