import json

import numpy as np
import pytest

from tests.support import SHAPES, SHARED, needs_shared, picture, shapes_dataset, voc_xml, write
from yolov1 import YoloError
from yolov1.datasets.reading import read_dataset

BOX = [[20, 10, 60, 50]]
LINE = "1 0.4 0.375 0.4 0.5"


def only_sample(root):
    dataset = read_dataset(root)
    assert dataset.problems == []
    (sample,) = {s.image: s for split in dataset.splits.values() for s in split}.values()
    return sample, [dataset.class_names[class_id] for class_id in sample.class_ids]


def names_by_split(root):
    dataset = read_dataset(root)
    assert dataset.problems == []
    assert all(len(s.xyxy) == 1 for split in dataset.splits.values() for s in split)
    return {name: [s.image.stem for s in split] for name, split in dataset.splits.items()}


@pytest.mark.parametrize("counts", [{"train": 6, "valid": 3, "test": 2}, {"train": 10}])
def test_all_three_formats_give_the_same_data(tmp_path, counts):
    def contents(form):
        dataset = read_dataset(shapes_dataset(tmp_path / form, form, **counts))
        assert (dataset.format, dataset.class_names, dataset.problems) == (form, SHAPES, [])
        return {
            (name, s.image.name): (s.xyxy.round(6).tolist(), s.class_ids.tolist())
            for name, split in dataset.splits.items()
            for s in split
        }

    assert contents("voc") == contents("yolo") == contents("coco")


def test_voc_as_people_save_it(tmp_path):
    picture(tmp_path / "images" / "a.b.JPG")
    text = """<?xml version="1.0" encoding="UTF-16"?><annotation>
      <filename>old.png</filename><path>C:\\gone\\old.png</path>
      <object>
        <part><name>head</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>5</xmax><ymax>5</ymax></bndbox></part>
        <bndbox><ymax>50.5</ymax><xmax> 60 </xmax><ymin>11</ymin><xmin>21.25</xmin></bndbox>
        <name> chât
        </name>
      </object>
      <size><width>0</width><height>0</height></size></annotation>"""
    write(tmp_path / "annotations" / "a.b.xml", text.encode("utf-16"))
    sample, names = only_sample(tmp_path)
    assert (names, sample.size_px, sample.xyxy.tolist()) == (
        ["chât"],
        (100, 80),
        [[20.25, 10, 60, 50.5]],
    )


def test_voc_lists_and_those_of_people_art(tmp_path):
    for root, prefix in (("voc", ""), ("art", "Cubism/")):
        for name in "abc":
            picture(tmp_path / root / "JPEGImages" / f"{prefix}{name}.jpg")
            ending = ".jpg.xml" if prefix else ".xml"
            write(
                tmp_path / root / "Annotations" / f"{prefix}{name}{ending}",
                voc_xml([("x", BOX[0])]),
            )
    lists = {"train": "a\r\n\r\n", "val": "\ufeffb", "hard": "c.jpg", "x_train": "a 1\nb -1"}
    for name, text in lists.items():
        write(tmp_path / "voc" / "ImageSets" / "Main" / f"{name}.txt", text)
    write(tmp_path / "art/Annotations/person_train.txt", "Cubism/a.jpg 1\nCubism/c.jpg -1\n")
    write(tmp_path / "art/Annotations/person_val.txt", "Cubism/b.jpg  1\n")
    assert names_by_split(tmp_path / "voc") == {"train": ["a"], "val": ["b"], "hard": ["c"]}
    assert names_by_split(tmp_path / "art") == {"train": ["a", "c"], "val": ["b"]}


@pytest.mark.parametrize(
    "text",
    [
        LINE,
        f"\ufeff\r\n{LINE}\r\n\r\n",
        LINE.replace(" ", "\t"),
        LINE.replace(" ", ","),
        LINE.replace(" ", ", "),
        LINE.replace(".", ","),
        LINE.replace(".", ",").replace(" ", ";"),
        "1.0" + LINE[1:],
        LINE + " 0.87",
        "1 0.2 0.125 0.6 0.3 0.4 0.625",
    ],
)
def test_yolo_text_as_people_save_it(tmp_path, text):
    picture(tmp_path / "a.png")
    write(tmp_path / "a.txt", text)
    write(tmp_path / "classes.txt", "\ufeffcat\r\nbig dog \r\n\r\n")
    sample, names = only_sample(tmp_path)
    assert names == ["big dog"]
    np.testing.assert_allclose(sample.xyxy, BOX)


@pytest.mark.parametrize(
    ("layout", "config"),
    [
        ("{split}/{kind}", "train: ../train/images\nval: ../valid/images\nnames: [a, b]"),
        (
            "{split}/{kind}",
            "train: /Users/x/d/train/images\nvalid: C:\\d\\valid\\images\nnames: [a, b]",
        ),
        (
            "{kind}/{split}",
            "path: ../datasets/gone\ntrain: images/train\nval: [images/valid]\n"
            "test:\nnames:\n  1: b\n  0: a",
        ),
        ("{kind}/{split}", "names: [a, no]"),
        ("{kind}/{split}", None),
    ],
)
def test_yolo_layouts(tmp_path, layout, config):
    for split in ("train", "valid"):
        picture(tmp_path / layout.format(split=split, kind="images") / f"{split}1.jpg")
        write(tmp_path / layout.format(split=split, kind="labels") / f"{split}1.txt", LINE)
    if config:
        write(tmp_path / "data.yaml", config)
        assert names_by_split(tmp_path / "data.yaml") == names_by_split(tmp_path)
    assert names_by_split(tmp_path) == {"train": ["train1"], "val": ["valid1"]}


def test_darknets_layout(tmp_path):
    for name in "ab":
        picture(tmp_path / "obj" / f"{name}.jpg")
        write(tmp_path / "obj" / f"{name}.txt", LINE)
    write(
        tmp_path / "obj.data",
        "classes = 2\ntrain = data/t.txt\nvalid = data/v.txt\nnames = data/obj.names",
    )
    write(tmp_path / "obj.names", "cat\ndog\n")
    write(tmp_path / "t.txt", "data/obj/a.jpg\n")
    write(tmp_path / "v.txt", "/home/x/darknet/data/obj/b.jpg\n")
    assert (
        names_by_split(tmp_path / "obj.data")
        == names_by_split(tmp_path)
        == {"train": ["a"], "val": ["b"]}
    )


def test_a_data_yaml_may_point_to_pictures_elsewhere(tmp_path):
    data = shapes_dataset(tmp_path / "data", "yolo", train=2, val=1)
    text = f"path: {data}\ntrain: train\nval: {data}/val\nnames: [a, b, c]"
    dataset = read_dataset(write(tmp_path / "project" / "set.yaml", text))
    assert [len(split) for split in dataset.splits.values()] == [2, 1]


def test_cocos_own_layout_with_gaps_in_its_ids(tmp_path):
    for split, size in (("train2017", (100, 80)), ("val2017", (200, 80))):
        picture(tmp_path / split / "same.jpg", size)
        content = {
            "images": [{"id": 0, "file_name": "same.jpg"}],
            "categories": [{"id": 90, "name": "dog"}, {"id": 0, "name": "unused"}],
            "annotations": [
                {"image_id": 0, "category_id": 90, "bbox": [20, 10, 40, 40], "iscrowd": 1}
            ],
        }
        write(tmp_path / "annotations" / f"instances_{split}.json", json.dumps(content))
    dataset = read_dataset(tmp_path)
    (sample,) = dataset.splits["val"]
    assert (dataset.class_names, sample.class_ids.tolist()) == (("unused", "dog"), [1])
    assert (sample.size_px, sample.xyxy.tolist(), sample.image_id) == ((200, 80), BOX, 0)
    assert sample.crowd.all()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jpg", "", "found no pictures with"),
        ("data.yaml", "names: [a\ntrain: x", r"data\.yaml:2: not valid YAML"),
        ("data.yaml", "names: {0: a, 2: b}", "without gaps"),
        ("a.json", '{"images": [\n,]}', r"a\.json:2: not valid JSON"),
        ("a.json", '{"images": [{}], "categories": []}', "has no 'id'"),
    ],
)
def test_what_is_no_data_set_is_named(tmp_path, name, content, cause):
    write(tmp_path / name, content)
    with pytest.raises(YoloError, match=cause):
        read_dataset(tmp_path)


@needs_shared
def test_real_data_sets():
    bccd, raccoon = (read_dataset(SHARED / "data" / name) for name in ("bccd", "raccoon"))
    assert {name: len(split) for name, split in bccd.splits.items()} == {
        "train": 205,
        "val": 87,
        "test": 72,
        "trainval": 292,
    }
    assert len(bccd.problems) == 2
    assert (len(raccoon.splits["train"]), len(raccoon.splits["val"])) == (160, 40)


@pytest.mark.parametrize("name", ["license_plate_1", "test", "labels", "README"])
@pytest.mark.parametrize("config", ["names: [a, b]", "train: .\nnames: [a, b]", None])
def test_a_picture_may_be_named_like_a_list_or_a_notice(tmp_path, name, config):
    picture(tmp_path / f"{name}.jpg")
    write(tmp_path / f"{name}.txt", LINE)
    write(tmp_path / ("data.yaml" if config else "notes.json"), config or "")
    np.testing.assert_allclose(only_sample(tmp_path)[0].xyxy, BOX)


@pytest.mark.parametrize("suffix", [".txt", ".xml"])
def test_lists_in_the_root_are_the_splits(tmp_path, suffix):
    for split in ("train", "val", "test"):
        picture(tmp_path / "obj" / f"{split}-picture.jpg")
        labels = LINE if suffix == ".txt" else voc_xml([("x", BOX[0])])
        write(tmp_path / "obj" / f"{split}-picture{suffix}", labels)
        write(tmp_path / f"{split}.txt", f"C:\\darknet\\obj\\{split}-picture.jpg")
    assert names_by_split(tmp_path) == {
        split: [f"{split}-picture"] for split in ("train", "val", "test")
    }


def test_darknets_cfg_folder(tmp_path):
    picture(tmp_path / "data" / "obj" / "a.jpg")
    for name, text in {
        "obj/a.txt": LINE,
        "obj.names": "a\nb",
        "train.txt": "data/obj/a.jpg",
    }.items():
        write(tmp_path / "data" / name, text)
    write(tmp_path / "cfg" / "obj.data", "train = data/train.txt\nnames = data/obj.names")
    assert only_sample(tmp_path)[1] == ["b"]


def test_one_coco_file_is_split_by_its_pictures_folders(tmp_path):
    names = ["train/a.jpg", "val/b.jpg", "test/c.jpg"]
    content = {
        "images": [{"id": n, "file_name": name} for n, name in enumerate(names)],
        "categories": [{"id": 1, "name": "x"}],
        "annotations": [{"image_id": n, "category_id": 1, "bbox": [1, 1, 9, 9]} for n in range(3)],
    }
    for name in names:
        picture(tmp_path / name)
    write(tmp_path / "a.jpg.aux.xml", "<PAMDataset/>")
    file = write(tmp_path / "labels.json", json.dumps(content))
    assert (
        names_by_split(tmp_path)
        == names_by_split(file)
        == {"train": ["a"], "val": ["b"], "test": ["c"]}
    )


@pytest.mark.parametrize(
    ("images", "labels"),
    [
        ("{}_images", "{}_images"),
        ("{}_images", "{}_labels"),
        ("images-{}", "annotations"),
        ("{} set", "{} set"),
        ("training_data/{}", "training_data/{}"),
        ("test_dataset/{}", "test_dataset/{}"),
        ("{}_images", "labels"),
    ],
)
def test_splits_as_people_name_their_folders(tmp_path, images, labels):
    splits = {"train": ["a"], "val": ["b"], "test": ["c"]}
    for split, (name,) in splits.items():
        picture(tmp_path / images.format(split) / f"{name}.jpg")
        write(tmp_path / labels.format(split) / f"{name}.xml", voc_xml([("x", BOX[0])]))
    assert names_by_split(tmp_path) == splits


def test_a_coco_files_folder_does_not_override_its_pictures(tmp_path):
    home, splits = tmp_path / "train_dataset", {"train": ["a"], "val": ["b"], "test": ["c"]}
    names = [f"{split}/{name}.jpg" for split, (name,) in splits.items()]
    for name in names:
        picture(home / "images" / name)
    content = {
        "images": [{"id": name, "file_name": name} for name in names],
        "categories": [{"id": 1, "name": "x"}],
        "annotations": [{"image_id": n, "category_id": 1, "bbox": [1, 1, 9, 9]} for n in names],
    }
    file = write(home / "annotations.json", json.dumps(content))
    assert names_by_split(file) == names_by_split(tmp_path) == splits


def test_a_split_of_an_export_takes_its_names_from_above(tmp_path):
    shapes_dataset(tmp_path, "yolo", train=2, test=2)
    assert read_dataset(tmp_path / "test").class_names == SHAPES


def test_augmented_copies_are_held_out_together(tmp_path):
    def held_out(root, originals):
        for number, original in enumerate(originals):
            write(picture(root / f"{original}_jpg.rf.{number}.jpg").with_suffix(".txt"), LINE)
        splits = names_by_split(root)
        return ([name[0] for name in splits[split]] for split in ("train", "val"))

    train, val = held_out(tmp_path / "copies", 3 * "abcdefg")
    assert len(val) == 6
    assert not set(train) & set(val)
    assert list(map(len, held_out(tmp_path / "namesakes", 10 * "a"))) == [8, 2]


@pytest.mark.parametrize(
    ("degrees", "bounds"),
    [(0, [20, 20, 60, 40]), (270, [30, 10, 50, 50]), (30, [17.68, 11.34, 62.32, 48.66])],
)
def test_a_rotated_box_of_cvat_gives_its_bounds(tmp_path, degrees, bounds):
    angle = f"<attribute><name>rotation</name><value>{degrees}</value></attribute>"
    xml = voc_xml([("x", (20, 20, 60, 40))])
    xml = xml.replace("</object>", f"<attributes>{angle}</attributes></object>")
    write(picture(tmp_path / "voc" / "a.jpg").with_suffix(".xml"), xml)
    box = {"image_id": 1, "category_id": 1, "bbox": [20, 20, 40, 20]}
    content = {
        "images": [{"id": 1, "file_name": picture(tmp_path / "coco" / "a.jpg").name}],
        "categories": [{"id": 1, "name": "x"}],
        "annotations": [{**box, "attributes": {"rotation": degrees}}],
    }
    write(tmp_path / "coco" / "labels.json", json.dumps(content))
    for form in ("voc", "coco"):
        np.testing.assert_allclose(only_sample(tmp_path / form)[0].xyxy, [bounds], atol=0.01)
