"""A data set's folder that also holds what yolov1 and other tools have written."""

import json
import shutil
import unicodedata

import pytest

import yolov1
from tests.support import CAT, picture, shapes_dataset, voc_xml, write
from yolov1 import YoloError
from yolov1.core.classes import VOC_CLASSES
from yolov1.training.data import read_training_data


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


@pytest.mark.parametrize("form", ["yolo", "coco"])
def test_a_new_batch_that_no_split_covers_is_counted(tmp_path, form):
    shapes_dataset(tmp_path, form, train=9, val=2, test=2)
    for name in "abcd":
        write(picture(tmp_path / "new" / f"{name}.png").with_suffix(".txt"), "0 .5 .5 .2 .2")
    expected = ["labelled, but in no split: left out (4 such pictures)"]
    assert messages(tmp_path) == expected
    assert [p.message for p in read_training_data([tmp_path], "train").problems] == expected


def test_training_counts_the_pictures_that_no_list_has_but_not_those_of_test(tmp_path):
    shapes_dataset(tmp_path, images=9)
    for split, names in {"train": "1\n2\n3", "val": "4", "test": "5\n6\ngone"}.items():
        write(tmp_path / f"{split}.txt", names)
    (problem,) = read_training_data([tmp_path], "train").problems
    assert "(3 such pictures)" in problem.message


def test_numbered_classes_do_not_join_named_ones(tmp_path):
    named, bare = (shapes_dataset(tmp_path / name, "yolo", train=4) for name in "ab")
    (bare / "data.yaml").unlink()
    with pytest.raises(YoloError, match="b: its classes are numbers"):
        read_training_data([named, bare], "train")
    write(bare / "classes.txt", "7\n8\n9")
    assert len(read_training_data([named, bare], "train").class_names) == 6


def test_the_test_pictures_of_a_coco_set_are_no_new_batch(tmp_path):
    shapes_dataset(tmp_path, "coco", train=9, val=2)
    write(picture(tmp_path / "a.png").with_suffix(".txt"), "0 .5 .5 .2 .2")
    write(tmp_path / "instances_test.json", "never opened")
    assert not read_training_data([tmp_path], "train").problems


def test_labels_follow_a_list_that_has_gained_classes(cli, tmp_path):
    shutil.copy(CAT, tmp_path / "a.jpg")
    write(tmp_path / "classes.txt", "\n".join(["lynx", *VOC_CLASSES]))
    assert cli("detect", ".", "--out", ".", "--format", "yolo").status == 0
    assert yolov1.check(tmp_path).splits["train"].per_class["cat"] == 1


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
