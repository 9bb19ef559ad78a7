"""However a data set names its splits, none of them ends up in another."""

import shutil

import pytest

import yolov1
from tests.support import SHAPES, picture, shapes_dataset, voc_xml, write
from yolov1.training.data import read_training_data

COUNTS = {"train": 4, "val": 3, "test": 2}


def sizes(data):
    return {name: split.images for name, split in yolov1.check(data).splits.items()}


def assert_kept_apart(data):
    assert sizes(data) == COUNTS
    read = read_training_data([data], "train")
    assert (len(read.train), len(read.val)) == (4, 3)


@pytest.mark.parametrize("form", ["voc", "coco"])
@pytest.mark.parametrize("pattern", ["cells_{}", "{}_split", "{}_1", "Cells {} v2"])
def test_folders_that_differ_only_in_their_split(tmp_path, form, pattern):
    shapes_dataset(tmp_path, form, **COUNTS)
    for split in COUNTS:
        (tmp_path / split).rename(tmp_path / pattern.format(split))
    assert_kept_apart(tmp_path)


def test_a_folder_that_only_mentions_a_split_is_none(tmp_path):
    data = shapes_dataset(tmp_path / "train" / "test", test_tubes=5, toy_train=5)
    assert sizes(data) == {"train": 8, "val": 2}


def test_a_pair_of_folders_brings_those_without_a_twin(tmp_path):
    shapes_dataset(tmp_path, train_day=3, train_night=1, val_day=3, test_day=2)
    assert_kept_apart(tmp_path)


def test_a_lone_longer_list_does_not_undo_the_folders(tmp_path):
    write(shapes_dataset(tmp_path, **COUNTS) / "train_list.txt", "1\n2")
    assert_kept_apart(tmp_path)


@pytest.mark.parametrize("line", ["{0}", "{0}.png {0}.xml"])
@pytest.mark.parametrize("pattern", ["Main/{}.txt", "{}_list.txt", "cells_{}.txt", "splits/{}.txt"])
def test_lists_with_longer_names(tmp_path, pattern, line):
    for split, count in COUNTS.items():
        names = [f"{split[:2]}{number}" for number in range(count)]
        write(tmp_path / pattern.format(split), "\n".join(map(line.format, names)))
        for name in names:
            picture(tmp_path / f"{name}.png", colour=(ord(name[1]), int(name[2]), 0))
            write(tmp_path / f"{name}.xml", voc_xml([("a", (1, 1, 20, 20))]))
    assert_kept_apart(tmp_path)


@pytest.mark.parametrize(
    "lists",
    [
        {"train_log": ["loss 0.3"], "test_log": ["loss 0.4"]},
        {"bad_train": [0], "bad_test": [1]},
        {"0/train": range(5), "0/val": range(5, 10), "1/train": range(5, 10), "1/val": range(5)},
    ],
)
def test_logs_notes_and_folds_are_no_splits(tmp_path, lists):
    for number in range(10):
        picture(tmp_path / f"{number}.png")
        write(tmp_path / f"{number}.xml", voc_xml([("a", (1, 1, 20, 20))]))
    for name, lines in lists.items():
        write(tmp_path / f"{name}.txt", "\n".join(map(str, lines)))
    assert sizes(tmp_path) == {"train": 8, "val": 2}


def test_a_subsets_list_and_a_test_that_is_val_add_no_picture(tmp_path):
    shapes_dataset(tmp_path, images=5)
    for name, lines in {"train": "123", "train_small": "1", "val": "45", "test": "45"}.items():
        write(tmp_path / "splits" / f"{name}.txt", "\n".join(lines))
    assert sizes(tmp_path) == {"train": 3, "val": 2, "test": 2}


def test_folders_outrank_lists_of_unusual_names(tmp_path):
    shapes_dataset(tmp_path, "voc", **COUNTS)
    for split in ("train", "val"):
        names = (f"{split}/{file.name}" for file in (tmp_path / split).glob("*.png"))
        write(tmp_path / "lists" / f"{split}.txt", "\n".join(names))
    assert_kept_apart(tmp_path)


@pytest.mark.parametrize("subset", ["default", "Train"])
@pytest.mark.parametrize("form", ["voc", "coco"])
def test_an_export_for_each_split(tmp_path, form, subset):
    shapes_dataset(tmp_path, form, **COUNTS)
    for folder in (tmp_path / split for split in COUNTS):
        if form == "coco":
            (folder / "_annotations.coco.json").rename(folder / f"instances_{subset}.json")
        else:
            names = "\n".join(file.stem for file in folder.glob("*.png"))
            write(folder / "ImageSets" / "Main" / f"{subset}.txt", names)
    assert_kept_apart(tmp_path)


def test_a_data_yaml_for_each_split(tmp_path):
    config = shapes_dataset(tmp_path, "yolo", **COUNTS) / "data.yaml"
    for split in COUNTS:
        shutil.copy(config, tmp_path / split)
    config.unlink()
    assert_kept_apart(tmp_path)
    assert yolov1.check(tmp_path).classes == SHAPES
    write(tmp_path / "val" / "data.yaml", f"names: {list(SHAPES[::-1])}")
    with pytest.raises(yolov1.YoloError, match="class names differ"):
        yolov1.check(tmp_path)


def test_another_projects_data_yaml_names_no_classes(tmp_path):
    shapes_dataset(tmp_path, "yolo", images=9)
    write(tmp_path / "tools" / "example" / "data.yaml", (tmp_path / "data.yaml").read_text())
    (tmp_path / "data.yaml").unlink()
    assert yolov1.check(tmp_path).classes == ("0", "1", "2")


def test_every_subset_of_a_data_yaml_counts(tmp_path):
    shapes_dataset(tmp_path, "yolo", train1=4, train2=1, val=3)
    assert sizes(tmp_path) == {"train": 5, "val": 3}


def test_a_data_yaml_whose_paths_lead_nowhere_still_names_the_classes(tmp_path):
    shapes_dataset(tmp_path / "images", "yolo", **COUNTS).joinpath("data.yaml").unlink()
    paths = "train: C:\\ds\\train\\images\nval: C:\\ds\\val\\images\n"
    write(tmp_path / "data.yaml", f"{paths}names: {list(SHAPES)}")
    assert_kept_apart(tmp_path)
    health = yolov1.check(tmp_path)
    assert health.classes == SHAPES
    assert "its paths are not used" in health.problems[0].message
