"""The one reader of users' images, and their scaling."""

import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from visuomotor.core.errors import InputError

LEAST_SIDE, MOST_PIXELS = 8, 64_000_000
# Pillow knows more, but hands EPS, for one, to an interpreter.
FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM", "JPEG2000", "AVIF", "TGA")


class Picture(NamedTuple):
    """Rows × columns from the top left, 0 to 1. `alpha` is 1 where the image is opaque."""

    grey: NDArray[np.float32]
    alpha: NDArray[np.float32]

    def over(self, ground: float) -> NDArray[np.float32]:
        """As seen in front of an even grey."""
        return self.alpha * self.grey + (1 - self.alpha) * np.float32(ground)


def resized(image: NDArray[np.float32], scale: float) -> NDArray[np.float32]:
    size = (max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale)))
    return np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BILINEAR))


def to_image(points: ArrayLike, zoom: ArrayLike) -> NDArray[np.float64]:
    """(x, y) in a resized image as (x, y) in the original. Whole numbers are the middles of pixels."""
    return np.add(points, 0.5) / zoom - 0.5


def read_image(path: str | Path) -> Picture:
    """The file's first frame, turned upright as its EXIF data says."""
    return _read(path, "L")[0]


def read_colours(path: str | Path) -> list[Picture]:
    """As `read_image`, with a Picture each for red, green and blue; a grey file gives one."""
    return _read(path, "RGB")


def _read(path: str | Path, bands: str) -> list[Picture]:
    Image.init()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            with Image.open(path, formats=[name for name in FORMATS if name in Image.OPEN]) as image:
                _check_size(path, *image.size)
                pictures = _pictures(ImageOps.exif_transpose(image), bands)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"{path} is too large: the limit is {MOST_PIXELS:,} pixels.") from None
    except UnidentifiedImageError:
        raise InputError(f"{path} is not an image in a known format ({', '.join(FORMATS)}).") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError(
            f"Cannot read the image {path}: {getattr(error, 'strerror', None) or error}."
        ) from None
    if not (pictures[0].grey.min() >= 0 and pictures[0].grey.max() <= 1):
        raise InputError(f"{path} has values outside 0 to 1 (floating point) or 0 to 65535 (whole numbers).")
    return pictures


def _check_size(path: str | Path, width: int, height: int) -> None:
    if min(width, height) < LEAST_SIDE:
        raise InputError(f"{path} is too small: {width} × {height} pixels, and each side needs {LEAST_SIDE}.")
    if width * height > MOST_PIXELS:
        raise InputError(f"{path} is too large: {width} × {height} pixels, and the limit is {MOST_PIXELS:,}.")


def _pictures(image: Image.Image, bands: str) -> list[Picture]:
    # Pillow's own conversion would clip deep images at 255.
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image, dtype=np.float32)
        alpha = (values != image.info.get("transparency", np.nan)).astype(np.float32)
        return [Picture(values if image.mode == "F" else values / np.float32(65535), alpha)]
    colour = image.convert("RGBA")
    shown = colour.convert("L" if image.mode in ("1", "L", "LA") else bands).split()
    *greys, alpha = (
        np.asarray(band, np.float32) / np.float32(255) for band in (*shown, colour.getchannel("A"))
    )
    return [Picture(grey, alpha) for grey in greys]
