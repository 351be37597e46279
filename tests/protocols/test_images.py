import numpy as np
import pytest
from PIL import Image

from visuomotor.core.errors import InputError
from visuomotor.protocols.world.images import read_image

RAMP = np.tile(np.linspace(0, 1, 32), (16, 1))
EIGHT_BIT = Image.fromarray((255 * RAMP).round().astype(np.uint8))
SIXTEEN_BIT = Image.fromarray((65535 * RAMP).round().astype(np.uint16))


@pytest.mark.parametrize(
    ("name", "image"),
    [
        *((f"grey.{suffix}", EIGHT_BIT) for suffix in ("png", "JPG", "tif", "bmp", "gif", "webp", "pgm")),
        *((f"{mode}.tif", EIGHT_BIT.convert(mode)) for mode in ("RGB", "RGBA", "P", "CMYK", "LA")),
        *((f"deep.{suffix}", SIXTEEN_BIT) for suffix in ("png", "tif", "pgm")),
        ("float.tif", Image.fromarray(RAMP.astype(np.float32))),
    ],
)
def test_every_way_to_save_a_ramp_gives_the_ramp(tmp_path, name, image):
    image.save(tmp_path / name)
    grey, alpha = read_image(tmp_path / name)
    np.testing.assert_allclose(grey, RAMP, atol=0.03 if name.endswith(("JPG", "webp")) else 0.002)
    assert (alpha == 1).all()


def test_transparency_and_rotation(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.merge("LA", [Image.new("L", EIGHT_BIT.size, 255), EIGHT_BIT]).save(tmp_path / "a.png", exif=exif)
    picture = read_image(tmp_path / "a.png")
    np.testing.assert_allclose(picture.alpha, RAMP.T, atol=0.002)
    np.testing.assert_allclose(picture.over(0.5), 0.5 + RAMP.T / 2, atol=0.002)


def test_bad_files_are_refused(tmp_path):
    EIGHT_BIT.save(tmp_path / "good.png")
    EIGHT_BIT.save(tmp_path / "program.eps")
    Image.fromarray(np.full((9, 9), np.nan, np.float32)).save(tmp_path / "nan.tif")
    (tmp_path / "cut.png").write_bytes((tmp_path / "good.png").read_bytes()[:60])
    (tmp_path / "empty.png").touch()
    Image.new("1", (7, 100)).save(tmp_path / "narrow.png")
    Image.new("1", (8001, 8000)).save(tmp_path / "huge.png")
    for name, message in (
        ("missing.png", "No such file"),
        ("", "Cannot read"),
        ("empty.png", "not an image"),
        ("program.eps", "not an image"),
        ("cut.png", "truncated"),
        ("nan.tif", "outside 0 to 1"),
        ("narrow.png", "too small"),
        ("huge.png", "too large"),
    ):
        with pytest.raises(InputError, match=message):
            read_image(tmp_path / name)
