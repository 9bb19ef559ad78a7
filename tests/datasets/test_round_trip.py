"""A data set's folder that also holds what yolov1 and other tools have written."""

import json
import shutil
import unicodedata

import pytest

import yolov1
from tests.support import CAT, picture, shapes_dataset, voc_xml, write


def messages(data):
    return [problem.message for problem in yolov1.check(data).problems]


def coco(file_name, categories):
    box = {"image_id": 1, "category_id": categories[-1]["id"], "bbox": [10, 10, 50, 50]}
    images = [{"id": 1, "file_name": file_name}]
    return json.dumps({"images": images, "annotations": [box], "categories": categories})


@pytest.mark.parametrize("corrected", ["cat.txt", "corrected.json"])
def test_model_labels_hide_no_corrections_in_another_format(cli, tmp_path, corrected):
    shutil.copy(CAT, tmp_path)
    cli("detect", ".", "--out", ".", "--format", "voc", "--format", "yolo")
    assert messages(tmp_path) == []
    as_coco = coco("cat.jpg", [{"id": 1, "name": "cat"}])
    write(tmp_path / corrected, "7 0.5 0.5 0.2 0.2" if corrected == "cat.txt" else as_coco)
    result = cli("check", ".")
    assert (result.status, "is model-labelled" in result.out) == (1, True)
    write(tmp_path / "cat.xml", voc_xml([("cat", (1, 1, 20, 20))], (451, 300)))
    assert messages(tmp_path) == []


def test_drawings_are_no_training_pictures(cli, tmp_path):
    shapes_dataset(tmp_path, images=5)
    cli("detect", "images", "--out", "found")
    cli("check", ".", "--sheet", "labels.jpg")
    cli("explain", next(tmp_path.glob("images/*.png")))
    health = yolov1.check(tmp_path)
    assert sum(split.images for split in health.splits.values()) == 5
    assert ["drawn on it" in problem.message for problem in health.problems] == [True] * 7


def test_labelled_pictures_that_data_yaml_does_not_cover_are_counted(tmp_path):
    shapes_dataset(tmp_path, "yolo", train=3, val=2, new=4)
    assert messages(tmp_path) == ["labelled, but in no split: left out (4 such pictures)"]


@pytest.mark.parametrize(
    ("content", "count"),
    [('[{"annotations": [{"coordinates": {}}]}]', 1), ('{"coordinates": [8, 47]}', 0)],
)
def test_json_labels_among_xml_are_not_taken_for_background(tmp_path, content, count):
    shapes_dataset(tmp_path, images=3)
    write(picture(tmp_path / "images" / "a.jpg").with_suffix(".json"), content)
    assert len(messages(tmp_path)) == count


def test_roboflows_parent_category_does_not_take_its_namesakes_place(tmp_path):
    shutil.copy(CAT, tmp_path)
    parent = {"id": 0, "name": "cat", "supercategory": "none"}
    child = {"id": 1, "name": "Cat", "supercategory": "cat"}
    write(tmp_path / "labels.json", coco("cat.jpg", [parent, child]))
    assert yolov1.check(tmp_path).classes == ("Cat",)


def test_an_accent_as_macos_stores_it(tmp_path):
    picture(tmp_path / unicodedata.normalize("NFD", "café.jpg"))
    write(tmp_path / "labels.json", coco("café.jpg", [{"id": 1, "name": "cup"}]))
    assert yolov1.check(tmp_path).splits["train"].boxes == 1
