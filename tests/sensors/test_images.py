import struct

import numpy as np
import pytest
from PIL import Image, ImageOps

from sensors.files.errors import FileError
from sensors.files.images import find_images, read_image

RAMP = np.tile(np.linspace(0, 255, 60).astype(np.uint8), (40, 1))


def turned():
    (exif := Image.Exif())[0x0112] = 6
    return Image.fromarray(np.rot90(RAMP)), {"exif": exif}


def odd_exif():
    """Upright after a turn, with a software name that is a number."""
    tags = struct.pack(">HHIHH", 0x0112, 3, 1, 6, 0) + struct.pack(">HHIf", 0x0131, 11, 1, 1.5)
    return turned()[0], {"exif": b"Exif\0\0MM\0*\0\0\0\x08\0\x02" + tags + bytes(4)}


def see_through():
    return Image.fromarray(np.dstack([np.zeros((40, 60, 3), np.uint8), 255 - RAMP])), {}


@pytest.mark.parametrize(
    ("name", "made"),
    [
        ("grey.JPG", lambda: (Image.fromarray(RAMP), {})),
        ("print.jpeg", lambda: (Image.fromarray(RAMP).convert("CMYK"), {})),
        ("phone.jpg", turned),
        ("edited.jpg", odd_exif),
        ("phone.png", turned),
        ("palette.png", lambda: (Image.fromarray(RAMP).convert("P"), {})),
        ("deep.png", lambda: (Image.fromarray(RAMP.astype(np.uint16) * 257), {})),
        ("logo.png", see_through),
        ("misnamed.jpg", lambda: (Image.fromarray(RAMP), {"format": "WEBP"})),
    ],
)
def test_an_image_as_people_have_it_gives_the_same_pixels(tmp_path, name, made):
    image, options = made()
    image.save(tmp_path / name, **options)
    np.testing.assert_allclose(read_image(tmp_path / name), np.dstack([RAMP] * 3), atol=6)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_a_bad_image_is_named_with_its_cause(tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (99, 99), np.uint8)).save(
        cut := tmp_path / "cut.jpg"
    )
    cut.write_bytes(cut.read_bytes()[:2000])
    Image.new("1", (12_000, 12_000)).save(tmp_path / "huge.png")
    (tmp_path / "empty.jpg").touch()
    causes = {
        "cut.jpg": "is damaged",
        "huge.png": "is over the limit",
        "empty.jpg": "is no image",
        "gone.jpg": "cannot be read",
    }
    for name, cause in causes.items():
        with pytest.raises(FileError, match=f"{name} {cause}"):
            read_image(tmp_path / name)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_orientation_is_undone_as_pillow_does_it(tmp_path, orientation):
    (exif := Image.Exif())[0x0112] = orientation
    Image.fromarray(np.arange(18, dtype=np.uint8).reshape(2, 3, 3)).save(
        path := tmp_path / "a.png", exif=exif
    )
    np.testing.assert_array_equal(read_image(path), ImageOps.exif_transpose(Image.open(path)))


def test_images_are_found_in_order_among_strays_and_loops(tmp_path):
    (tmp_path / "a").mkdir()
    for name in ("a/10.PNG", "a/9.jpg", "a/._9.jpg", "a/Thumbs.db", "notes.txt"):
        (tmp_path / name).touch()
    (tmp_path / "a/back").symlink_to(tmp_path)
    assert [path.name for path in find_images([tmp_path])] == ["9.jpg", "10.PNG"]
