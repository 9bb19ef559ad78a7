import struct
import sys
import zlib

import av
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps

from tests.support import CAT, SHARED, exif_turned, needs_shared, picture, write
from yolov1 import YoloError
from yolov1.media.images import read_header, read_image
from yolov1.media.resize import resize, resize_like_darknet

RGB = np.asarray(Image.open(CAT))


def assert_looks_like(pixels, expected, levels=4):
    assert pixels.dtype == np.uint8
    assert pixels.shape == expected.shape
    assert np.abs(pixels.astype(int) - expected).mean() < levels


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tiff", ".avif"])
def test_a_turned_photo_is_upright(tmp_path, suffix):
    path = tmp_path / f"phone{suffix}"
    Image.fromarray(np.rot90(RGB)).save(path, exif=exif_turned())
    assert read_header(path).size_px == read_image(path, at_least_px=50).size_px == (451, 300)
    assert_looks_like(read_image(path).pixels, RGB)
    with Image.open(path) as image:
        assert_looks_like(read_image(image).pixels, RGB)


@pytest.mark.parametrize(
    ("name", "mode", "image_format"),
    [
        ("a.JPG", "CMYK", "JPEG"),
        ("really a [png] é 猫.jpg", "RGB", "PNG"),
        ("a.png", "P", "PNG"),
        ("a.png", "RGBA", "PNG"),
        ("a.bmp", "RGB", "BMP"),
    ],
)
def test_modes_and_formats_give_the_same_picture(tmp_path, name, mode, image_format):
    Image.fromarray(RGB).convert(mode, palette=Image.Palette.ADAPTIVE).save(
        tmp_path / name, image_format
    )
    assert_looks_like(read_image(tmp_path / name).pixels, RGB)


@pytest.mark.parametrize("factor", [257, 64, 16])
@pytest.mark.parametrize("suffix", [".png", ".tiff"])
def test_deep_grey_is_rescaled(tmp_path, suffix, factor):
    grey = RGB[..., 0]
    Image.fromarray(grey.astype(np.uint16) * factor).save(tmp_path / f"deep{suffix}")
    assert_looks_like(read_image(tmp_path / f"deep{suffix}").pixels, np.dstack([grey] * 3), 1)


def test_hot_pixels_do_not_darken_a_twelve_bit_picture():
    deep = RGB[..., 0].astype(np.uint16) * 16
    deep[7, 9] = deep[:, 40] = 65535
    assert_looks_like(read_image(deep).pixels[..., 0], RGB[..., 0], 1)


@pytest.mark.parametrize("factor", [257, 64, 16])
@pytest.mark.parametrize(
    ("codec", "form"), [("png", "rgb48be"), ("png", "rgba64be"), ("tiff", "rgb48le")]
)
def test_deep_colour_is_rescaled(tmp_path, codec, form, factor):
    encoder = av.CodecContext.create(codec, "w")
    encoder.height, encoder.width, encoder.pix_fmt = *RGB.shape[:2], form
    encoder.time_base = 1
    frame = av.VideoFrame.from_ndarray(RGB.astype(np.uint16) * factor, "rgb48le")
    path = write(tmp_path / f"deep.{codec}", bytes(encoder.encode(frame)[0]))
    assert_looks_like(read_image(path).pixels, RGB, 1)


def test_what_is_transparent_is_white():
    assert read_image(Image.new("RGBA", (2, 2), (9, 9, 9, 0))).pixels.min() == 255


@pytest.mark.parametrize(
    "array",
    [
        RGB / 255,
        RGB.astype(np.float32),
        RGB.astype(int),
        RGB.transpose(2, 0, 1),
        np.dstack([RGB, np.full(RGB.shape[:2], 255, np.uint8)]),
    ],
)
def test_unambiguous_arrays_are_converted(array):
    np.testing.assert_array_equal(read_image(array).pixels, RGB)


@pytest.mark.parametrize(
    "array", [RGB / 127.5 - 1, RGB[None], RGB[..., :2], RGB[:0], RGB * np.nan, RGB > 9]
)
def test_other_arrays_are_told_the_expected_form(array):
    with pytest.raises(YoloError, match=r"expected RGB uint8 of shape \(height, width, 3\)"):
        read_image(array)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"words", "not a picture"), (CAT.read_bytes()[:5000], "truncated")],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named(tmp_path, content, cause):
    with pytest.raises(YoloError, match=rf"bad\.jpg: .*{cause}"):
        read_image(write(tmp_path / "bad.jpg", content))


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [17_000, 90_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    content = bytearray(picture(tmp_path / "big.png").read_bytes())
    content[16:24] = struct.pack(">2I", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(YoloError, match="limit of 250,000,000 pixels"):
        read_image(write(tmp_path / "big.png", bytes(content)))


def test_heic_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(YoloError, match="pip install pillow-heif"):
        read_image(write(tmp_path / "a.HEIC", b"ftypheic"))


@pytest.mark.parametrize("size", [(448, 448), (100, 60)])
def test_resizing_equals_pillows(size):
    expected = np.asarray(Image.fromarray(RGB).resize(size, Image.Resampling.BILINEAR))
    assert_looks_like(resize(RGB, size), expected, 0.5)


@needs_shared
@pytest.mark.parametrize(("height", "width"), [(10, 14), (40, 16), (48, 48)])
def test_resizing_with_aligned_corners_equals_darknets(height, width):
    folder = SHARED / "darknet-reference" / "resize"
    resized = resize_like_darknet(np.load(folder / "input.npy").transpose(1, 2, 0), (width, height))
    expected = np.load(folder / f"output_{height}x{width}.npy")
    np.testing.assert_allclose(resized.transpose(2, 0, 1), expected, atol=1e-5)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_orientation_of_a_jpeg_gives_pillows_pixels(tmp_path, orientation):
    Image.fromarray(RGB).save(tmp_path / "a.jpg", exif=exif_turned(orientation))
    with Image.open(tmp_path / "a.jpg") as image:
        expected = ImageOps.exif_transpose(image)
    picture = read_image(tmp_path / "a.jpg")
    assert picture.size_px == expected.size
    assert_looks_like(picture.pixels, np.asarray(expected), 0.01)


def test_an_odd_tag_beside_the_orientation_does_no_harm(tmp_path):
    orientation = struct.pack("<HHII", 0x0112, 3, 1, 6)
    resolution_as_text = struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + orientation + resolution_as_text + bytes(4)
    Image.fromarray(np.rot90(RGB)).save(tmp_path / "a.jpg", exif=exif, dpi=(72, 72))
    assert_looks_like(read_image(tmp_path / "a.jpg").pixels, RGB)


def test_a_jpeg_with_stray_bytes_is_read(tmp_path):
    flawed = CAT.read_bytes().replace(b"\xff\xda", b"\0\0\xff\xda", 1)
    assert_looks_like(read_image(write(tmp_path / "a.jpg", flawed)).pixels, RGB, 0.01)


def test_grey_files_and_arrays_are_grey(tmp_path):
    Image.fromarray(grey := RGB[..., 0]).save(tmp_path / "a.jpg")
    for image in (grey, tmp_path / "a.jpg"):
        assert_looks_like(read_image(image).pixels, np.dstack([grey] * 3))


def test_heic_is_read_with_its_plugin(tmp_path):
    pillow_heif.from_pillow(Image.fromarray(RGB)).save(tmp_path / "a.HEIC")
    assert_looks_like(read_image(tmp_path / "a.HEIC").pixels, RGB)


def test_a_value_for_no_data_is_black(tmp_path):
    Image.fromarray(np.array([[-9999, 0.2]], np.float32)).save(tmp_path / "a.tif")
    assert read_image(tmp_path / "a.tif").pixels[0, :, 0].tolist() == [0, 51]


@pytest.mark.parametrize(("low", "high"), [(0, 1.01), (-3, 3), (-40, -5)])
def test_floats_that_would_come_out_black_are_refused(tmp_path, low, high):
    Image.fromarray(np.linspace([low], high, 9, dtype=np.float32)).save(tmp_path / "a.tif")
    with pytest.raises(YoloError, match=r"a\.tif: its values fit neither"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize(("sides", "status"), [([64], 1), ([16], 0), ([], 0)])
def test_a_stacks_further_pages_are_named_but_no_thumbnail(cli, tmp_path, sides, status):
    first, *others = (Image.new("L", (side, side)) for side in (64, *sides))
    first.save(tmp_path / "a.tif", save_all=True, append_images=others)
    result = cli("detect", "a.tif")
    assert (result.status, "first of its pages" in result.err) == (status, bool(status))


def test_a_stack_that_breaks_off_after_its_first_page_gives_that_page(cli, tmp_path):
    page = Image.new("L", (8, 8))
    page.save(path := tmp_path / "a.tif", save_all=True, append_images=[page])
    write(path, path.read_bytes()[: path.stat().st_size // 2])
    assert cli("detect", path).out == f"{path}: nothing found\n"
