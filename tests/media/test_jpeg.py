import io

import numpy as np
import pytest
import simplejpeg
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.support import CAT, write
from yolov1 import YoloError
from yolov1.core.machine import map_in_threads
from yolov1.media import jpeg
from yolov1.media.images import read_image


@pytest.fixture(autouse=True, scope="module")
def strips_of_any_size_on_three_cores():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jpeg, "_LEAST_STRIP_BYTES", 1)
        patch.setattr(jpeg, "usable_cores", lambda: 3)
        yield


def encoded(size=(451, 600), image_format="JPEG", **options):
    file = io.BytesIO()
    Image.open(CAT).resize(size).save(file, image_format, **options)
    return file.getvalue()


def by_pillow(content, at_least_px):
    with Image.open(io.BytesIO(content)) as image:
        image.draft(None, (at_least_px, at_least_px))
        return np.asarray(image)


@given(
    size=st.tuples(st.integers(64, 400), st.integers(64, 700)),
    subsampling=st.integers(0, 2),
    restarts=st.fixed_dictionaries({"restart_marker_rows": st.integers(0, 3)})
    | st.fixed_dictionaries({"restart_marker_blocks": st.integers(1, 40)}),
    progressive=st.sampled_from([False, False, False, True]),
    reduction=st.sampled_from([1, 2, 4, 8]),
)
def test_any_strips_give_pillows_pixels(size, subsampling, restarts, progressive, reduction):
    content = encoded(size, subsampling=subsampling, progressive=progressive, **restarts)
    expected = by_pillow(content, min(size) // reduction)
    np.testing.assert_array_equal(jpeg.decode_jpeg(content, expected.shape[1::-1]), expected)


def test_a_phones_file_is_cut_in_spite_of_its_thumbnail_and_second_picture(tmp_path, monkeypatch):
    content = encoded(
        image_format="MPO",
        save_all=True,
        append_images=[Image.open(CAT)],
        comment=encoded((40, 30), restart_marker_rows=1),
        restart_marker_rows=1,
    )
    strips, decode = [], simplejpeg.decode_jpeg
    monkeypatch.setattr(
        simplejpeg, "decode_jpeg", lambda part, **size: strips.append(part) or decode(part, **size)
    )
    pixels = read_image(write(tmp_path / "a.jpg", content), at_least_px=100).pixels
    np.testing.assert_array_equal(pixels, by_pillow(content, 100))
    assert len(strips) == 3


@pytest.mark.parametrize("replacement", [b"", b"\xff\xd5", b"\xff\xff\xd3", b"\xff\xd3\x55"])
def test_a_damaged_marker_is_left_to_pillow(tmp_path, replacement):
    content = encoded(restart_marker_rows=1).replace(b"\xff\xd3", replacement, 1)
    pixels = read_image(write(tmp_path / "a.jpg", content), at_least_px=100).pixels
    np.testing.assert_array_equal(pixels, by_pillow(content, 100))


def test_a_sampling_that_blends_rows_is_read_whole():
    # 4:2:2 has the same blocks in a unit as 4:4:0, which Pillow cannot write.
    content = encoded((320, 320), subsampling=1, restart_marker_blocks=5)
    turned = content.replace(b"\x03\x01\x21\x00", b"\x03\x01\x12\x00", 1)
    assert turned != content
    np.testing.assert_array_equal(jpeg.decode_jpeg(turned, (160, 160)), by_pillow(turned, 160))


def test_a_worker_thread_starts_no_more(monkeypatch):
    content = encoded(restart_marker_rows=1)
    monkeypatch.delattr(jpeg, "map_in_threads")
    (pixels,) = map_in_threads(lambda size: jpeg.decode_jpeg(content, size), [(113, 150)])
    np.testing.assert_array_equal(pixels, by_pillow(content, 100))


def test_a_truncated_file_is_refused(tmp_path):
    path = write(tmp_path / "a.jpg", encoded(restart_marker_rows=1)[:-3000])
    with pytest.raises(YoloError, match="truncated"):
        read_image(path, at_least_px=100)
