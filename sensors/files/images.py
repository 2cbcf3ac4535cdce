"""Image files, and folders of them as people have them."""

import io
import logging
import re
import struct
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from sensors.files.errors import FileError

log = logging.getLogger(__name__)

MAX_BYTES, MAX_PIXELS = 200_000_000, 120_000_000
LEAST_SIDE_PX = 640  # that is kept of a larger picture, and more than any model here looks at
_TURNS: dict[object, int] = {2: 0, 3: 3, 4: 1, 5: 5, 6: 4, 7: 6, 8: 2}  # from an orientation to a `Transpose`
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF")
# Those from .heic on cannot be read, but are pictures to their owner, who should hear of it.
_SUFFIXES = ".jpg .jpeg .jpe .jfif .png .webp .bmp .gif .tif .tiff .ppm .pgm .avif .heic .heif .dng"


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise FileError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB")
        return path.read_bytes()
    except OSError as error:
        raise FileError(f"{path} cannot be read: {error.strerror}") from error


def decode_image(data: bytes, name: object) -> np.ndarray:
    """RGB bytes, upright, and with white behind whatever is transparent."""
    try:
        image: Image.Image = Image.open(io.BytesIO(data), formats=_FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        image.draft(None, (LEAST_SIDE_PX, LEAST_SIDE_PX))
        # Not `exif_transpose`, which also writes the EXIF back, and fails on any odd tag in it.
        if (turn := _TURNS.get(image.getexif().get(ExifTags.Base.Orientation))) is not None:
            image = image.transpose(Image.Transpose(turn))
        if image.mode.startswith(("I", "F")):  # Pillow would clip 16 bits to 8, and not scale them
            levels = np.asarray(image, np.float32)
            image = Image.fromarray((levels * 255 / levels.max(initial=1e-9)).clip(0).astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return np.asarray(image.convert("RGB").reduce(max(min(image.size) // LEAST_SIDE_PX, 1)))
    except UnidentifiedImageError as error:
        raise FileError(f"{name} is no image that can be read; save it as JPEG or PNG") from error
    except Image.DecompressionBombError as error:
        raise FileError(f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except (OSError, ValueError, SyntaxError, TypeError, EOFError, struct.error) as error:
        raise FileError(f"{name} is damaged: {error}") from error


def read_image(path: Path) -> np.ndarray:
    return decode_image(read_bytes(path), path)


def find_images(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for the images in and under it, with frame 9 before frame 10."""
    found = []
    for path in paths:
        own = list(_under(path, ())) if path.is_dir() else [path]
        if not own:
            raise FileError(f"{path} holds no images")
        found += own
    return found


def _under(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # a link that leads back
        return
    try:
        entries = sorted(
            folder.iterdir(), key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), path.name)
        )
    except OSError as error:
        if not above:
            raise FileError(f"{folder} cannot be read: {error.strerror}") from error
        log.warning("skipped: %s cannot be read: %s", folder, error.strerror)
        return
    for path in entries:
        if path.name.startswith((".", "__MACOSX", "@eaDir")):
            continue
        if path.is_dir():
            yield from _under(path, (*above, real))
        elif path.suffix.lower() in _SUFFIXES.split():
            yield path


warnings.filterwarnings("ignore", module=r"PIL\.")  # of large pictures and odd EXIF, which are handled above
