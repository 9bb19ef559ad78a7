import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from PIL import Image

import yolov1
from tests.support import ASTRONAUT, CAT, PORTRAIT, SHARED, exif_turned, needs_shared, write
from yolov1 import Detector, YoloError
from yolov1.core.boxes import iou
from yolov1.core.model_paths import ASSETS


def test_paths_pil_images_and_arrays_give_the_same_boxes(detector):
    expected = detector(CAT)
    assert expected.names == ["cat"]
    assert expected.xyxy.dtype == np.float32
    for image in (str(CAT), Image.open(CAT), np.asarray(Image.open(CAT))):
        np.testing.assert_array_equal(detector(image).xyxy, expected.xyxy)


def test_a_large_turned_photo_gives_boxes_in_its_upright_pixels(detector, tmp_path):
    large = Image.fromarray(PORTRAIT).resize((6765, 7680)).transpose(Image.Transpose.ROTATE_90)
    large.save(tmp_path / "phone.jpg", exif=exif_turned())
    found = detector(tmp_path / "phone.jpg")
    assert found.draw().size == found.size_px == (6765, 7680)
    assert iou(found.xyxy[0] / 15, detector(PORTRAIT).xyxy[0]) > 0.8


@pytest.mark.parametrize("tile", [False, True])
@pytest.mark.parametrize("size", [(1, 1), (9000, 40)])
def test_extreme_shapes_work(size, tile):
    assert Detector(tile=tile)(Image.new("RGB", size)).size_px == size


def test_thresholds_and_classes(detector):
    assert len(Detector(conf=0.01)(ASTRONAUT)) > len(detector(ASTRONAUT))
    everything = Detector(conf=0.001)(ASTRONAUT)
    people = Detector(conf=0.001, classes=["Person"])(ASTRONAUT)
    assert list(people) == list(everything.only("person")) != list(everything)
    with pytest.raises(YoloError, match="no class 'unicorn'"):
        Detector(classes=["unicorn"])
    with pytest.raises(YoloError, match="between 0 and 1"):
        Detector(conf=50)


@pytest.mark.parametrize("file", ["model.onnx", "model.safetensors"])
def test_a_detector_can_be_sent_to_another_process(file):
    detector = Detector(ASSETS / file, conf=0.01, classes=["person"])
    expected = list(detector(ASTRONAUT))
    assert list(pickle.loads(pickle.dumps(detector))(ASTRONAUT)) == expected


def test_detectors_are_shared_between_threads(detector):
    jobs = [
        (model, image) for model in (detector, Detector(conf=0.05)) for image in (CAT, ASTRONAUT)
    ]
    expected = [model(image).xyxy.tolist() for model, image in jobs]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda job: job[0](job[1]).xyxy.tolist(), jobs * 15)) == expected * 15


def test_a_stream_keeps_its_order_and_skips_what_is_damaged(detector, tmp_path):
    for number in range(12):
        write(tmp_path / f"{number:02}.jpg", (CAT, ASTRONAUT)[number % 2].read_bytes())
    write(tmp_path / "05b.jpg", b"")
    with pytest.warns(UserWarning, match=r"05b\.jpg"):
        results = list(detector.stream(tmp_path))
    assert [found.names[0] for _, found in results] == ["cat", "person"] * 6
    assert [frame.source for frame, _ in results] == [
        str(tmp_path / f"{n:02}.jpg") for n in range(12)
    ]
    assert len(list(detector.stream(str(tmp_path / "1*.jpg")))) == 2
    assert len(list(detector.stream([CAT, results[0][0].pixels]))) == 2
    with pytest.raises(YoloError, match=r"05b\.jpg"):
        list(detector.stream(tmp_path / "05b.jpg"))


def test_a_result_shows_itself_in_a_notebook(detector):
    assert detector(CAT)[:1]._repr_jpeg_().startswith(b"\xff\xd8")


def test_tiles_find_small_objects_once_and_whole():
    canvas, cat = Image.new("RGB", (3000, 2000), "grey"), Image.open(CAT).resize((240, 160))
    corners = [(30, 30), (470, 480), (1400, 1050), (2760, 1840)]  # two of them across tiles' edges
    for corner in corners:
        canvas.paste(cat, corner)
    expected = np.array([(x, y, x + 240, y + 160) for x, y in corners])
    found = Detector(tile=True, classes=["cat"])(canvas)
    assert len(found) == 4
    assert iou(expected[:, None], found.xyxy).max(axis=1).min() > 0.7
    assert len(Detector(classes=["cat"])(canvas)) < 4


def test_the_bundled_files_are_small():
    assert sum(file.stat().st_size for file in ASSETS.glob("model.*")) < 25e6


@needs_shared
def test_the_bundled_model_keeps_its_accuracy_with_and_without_vnni():
    data = SHARED / "data" / "voc-sample"
    command = [sys.executable, "-m", "yolov1", "eval", data, "--json"]
    avx2 = subprocess.check_output(command, env={**os.environ, "ONEDNN_MAX_CPU_ISA": "AVX2"})
    own = yolov1.evaluate(data).voc07_map
    assert own > 0.82
    assert json.loads(avx2)["voc07_map"] == pytest.approx(own, abs=0.01)


def test_a_generator_may_reuse_its_buffer(detector):
    def camera():
        buffer = np.empty((300, 451, 3), np.uint8)
        for number in range(8):
            buffer[:] = np.asarray(Image.open(CAT)) * (number % 2)
            yield buffer

    assert [found.names for _, found in detector.stream(camera())] == [[], ["cat"]] * 4


@pytest.mark.skipif(sys.platform != "linux", reason="sets the cache's place as Linux does")
def test_a_cache_that_is_warm_damaged_or_unwritable_changes_no_result(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    expected = list(Detector()(CAT))
    with monkeypatch.context() as warm:
        warm.setattr("openvino.Core.read_model", lambda *_: pytest.fail("the cache was not used"))
        assert list(Detector()(CAT)) == expected
    for entry in list((tmp_path / "yolov1").iterdir()):
        entry.write_bytes(entry.read_bytes()[:-99] + bytes(99))
        assert list(Detector()(CAT)) == expected
    monkeypatch.setenv("XDG_CACHE_HOME", str(entry))
    assert list(Detector()(CAT)) == expected


def test_a_detector_keeps_its_model_when_the_file_is_replaced(detector, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    model = write(tmp_path / "model.onnx", (ASSETS / "model.onnx").read_bytes())
    _first, second = Detector(model), Detector(model)  # the second has only the cached outline
    model.write_bytes(b"another")
    assert list(second(CAT)) == list(detector(CAT))
    with pytest.raises(YoloError, match="not an ONNX file"):
        Detector(model)


def test_weights_in_a_further_file_are_read_from_beside_the_model(detector, tmp_path):
    model = tmp_path / "model.onnx"
    onnx.save(onnx.load(ASSETS / "model.onnx"), model, save_as_external_data=True, location="data")
    assert list(Detector(model)(CAT)) == list(detector(CAT))
    (tmp_path / "data").write_bytes(bytes((tmp_path / "data").stat().st_size))
    assert Detector(model)(CAT).names != ["cat"]


def test_class_ids_and_videos_are_met_with_what_to_do_instead(detector, tmp_path):
    for mistake in (lambda: Detector(classes=[14]), lambda: detector(CAT).only(["cat"])):
        with pytest.raises(YoloError, match="expected a class's name"):
            mistake()
    with pytest.raises(YoloError, match="give a video to detect"):
        detector(write(tmp_path / "clip.mp4", b"\0\0\0\x18ftypmp42"))


def test_bytes_are_not_taken_for_camera_numbers(detector):
    with pytest.raises(yolov1.YoloError, match="not bytes"):
        detector.stream(b"\xff\xd8")
