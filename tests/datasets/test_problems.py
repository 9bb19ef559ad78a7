import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

import yolov1
from tests.support import CAT, exif_turned, picture, shapes_dataset, voc_xml, write
from yolov1.datasets.reading import read_dataset


def messages(root):
    return [f"{p.severity} {p.file.name}:{p.line} {p.message}" for p in yolov1.check(root).problems]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0 50 40 20 20", "looks like pixels"),
        ("2 0.5 0.5 0.1 0.1", "class 2 is not among the ids 0 to 1"),
        ("0 0.5 0.5 0.1", "not 4 values"),
        ("0 0.5 nan 0.1 0.1", "should be a number"),
    ],
)
def test_bad_yolo_text_stops_training_before_it_starts(cli, tmp_path, line, cause):
    picture(tmp_path / "d" / "a.jpg")
    write(tmp_path / "d" / "classes.txt", "a\nb")
    write(tmp_path / "d" / "a.txt", f"0 0.5 0.5 0.1 0.1\n{line}")
    checked, trained = cli("check", "d"), cli("train", "d")
    assert checked.status == trained.status == 1
    assert "a.txt:2: " in checked.out
    assert cause in checked.out
    assert cause in trained.err
    assert not (tmp_path / "runs").exists()


def test_odd_boxes_are_mended_or_dropped_and_reported(tmp_path):
    picture(tmp_path / "a.jpg")
    boxes = [(90, 70, 130, 99), (10, 10, 11, 30), (59, 49, 21, 11), (200, 0, 210, 10)]
    write(tmp_path / "a.xml", voc_xml([("x", box) for box in boxes]))
    (sample,) = read_dataset(tmp_path).splits["train"]
    assert sample.xyxy.tolist() == [[90, 70, 100, 80], [20, 10, 60, 50]]
    assert messages(tmp_path) == [
        "warning a.xml:3 a 'x' in a.jpg has no area in the picture: dropped",
        "warning a.xml:4 a 'x' in a.jpg has swapped corners: put in order",
        "warning a.xml:5 a 'x' in a.jpg has no area in the picture: dropped",
    ]


def test_background_unlabelled_and_orphans_are_counted_apart(tmp_path):
    for name in "abc":
        picture(tmp_path / "test" / f"{name}.jpg")
    for name, text in (("a", "0 .5 .5 .2 .2"), ("b", ""), ("gone", "0 .5 .5 .2 .2")):
        write(tmp_path / "test" / f"{name}.txt", text)
    write(tmp_path / "test" / "Thumbs.db", "")
    split = yolov1.check(tmp_path).splits["test"]
    assert (split.images, split.boxes, split.background, split.unlabelled) == (3, 1, 1, 1)
    assert messages(tmp_path) == ["warning gone.txt:None a label without a picture"]


def test_a_label_for_the_sideways_picture_is_reported(tmp_path):
    for name, stated in (("upright", (80, 100)), ("sideways", (100, 80))):
        picture(tmp_path / "test" / f"{name}.jpg", (100, 80), exif=exif_turned())
        write(tmp_path / "test" / f"{name}.xml", voc_xml([("x", (0, 0, 9, 9))], stated))
    assert [s.image.stem for s in read_dataset(tmp_path).splits["test"]] == ["upright"]
    assert (
        "labelled at 100 x 80, but sideways.jpg is 80 x 100 when upright" in messages(tmp_path)[0]
    )


def test_near_duplicate_classes_are_reported(tmp_path):
    picture(tmp_path / "a.jpg")
    write(tmp_path / "a.xml", voc_xml([(name, (0, 0, 9, 9)) for name in ("cat", "Cat", "cats")]))
    assert yolov1.check(tmp_path).splits["train"].per_class == {"cat": 2, "cats": 1}
    assert [message.split(": ")[-1] for message in messages(tmp_path)] == [
        "taken as one",
        "kept apart",
    ]


def test_repeated_damaged_and_ambiguous_pictures_are_reported(tmp_path):
    shapes_dataset(tmp_path, train=3, val=1)
    shutil.copy(tmp_path / "train" / "1.png", tmp_path / "val" / "copy.png")
    write(tmp_path / "train" / "cut.jpg", CAT.read_bytes()[:5000])
    picture(tmp_path / "train" / "2.jpg")
    text = "\n".join(messages(tmp_path))
    assert "copy.png:None is in 'val' and, as 1.png, also in 'train'" in text
    assert "cut.jpg:None image file is truncated" in text
    assert "error 2.xml:None could label either" in text


def test_xml_entities_are_refused(tmp_path):
    picture(tmp_path / "a.jpg")
    write(tmp_path / "a.xml", '<!DOCTYPE a [<!ENTITY b "bbbb">]><annotation>&b;</annotation>')
    assert messages(tmp_path) == ["error a.xml:1 XML entities are not allowed"]


def test_check_counts_shared_cells_draws_a_sheet_and_writes_nothing_else(cli, tmp_path):
    picture(tmp_path / "d" / "a.jpg")
    write(tmp_path / "d" / "a.xml", voc_xml([("x", (0, 0, 20, 20)), ("x", (20, 0, 40, 20))]))
    coarse, fine = (json.loads(cli("check", "d", "--json", "--grid", s).out) for s in (2, 7))
    assert (coarse["sharing_a_cell"], fine["sharing_a_cell"]) == (1, 0)
    assert (fine["format"], fine["classes"], fine["problems"]) == ("voc", ["x"], [])
    assert cli("check", "d", "--sheet", "sheet.png").status == 0
    assert Image.open(tmp_path / "sheet.png").width > 400
    assert len(list((tmp_path / "d").iterdir())) == 2


def test_edited_labels_are_read_afresh(tmp_path):
    picture(tmp_path / "a.jpg")
    for name in ("before", "after"):
        write(tmp_path / "a.xml", voc_xml([(name, (0, 0, 9, 9))]))
        assert yolov1.check(tmp_path).classes == (name,)


def test_labels_in_a_second_format_are_not_taken_for_background(tmp_path):
    for name in "ab":
        picture(tmp_path / f"{name}.jpg")
    write(tmp_path / "a.xml", voc_xml([("x", (0, 0, 9, 9))]))
    write(tmp_path / "b.txt", "0 .5 .5 .2 .2")
    assert messages(tmp_path)[0].startswith("error b.txt:None seems to label b.jpg")


def test_a_copy_that_names_its_original_is_reported(tmp_path):
    original = shapes_dataset(tmp_path / "original", "yolo", train=2)
    write(original / "data.yaml", f"path: {original}\ntrain: train\nnames: [a, b, c]")
    assert messages(original) == []
    assert f"is read from {original}" in messages(shutil.copytree(original, tmp_path / "copy"))[0]


def test_a_repeated_class_name_is_reported(tmp_path):
    shapes_dataset(tmp_path, "yolo", ("a", "a", "b"), train=3)
    assert any("2 ids are called 'a'" in message for message in messages(tmp_path))


def test_another_tools_yaml_is_passed_over(tmp_path):
    write(shapes_dataset(tmp_path, train=3) / "meta.yaml", "class_names: [a]")
    assert read_dataset(tmp_path).format == "voc"


def test_a_polygon_among_boxes_gives_its_bounds(tmp_path):
    picture(tmp_path / "a.png", (100, 100))
    write(tmp_path / "a.txt", "0 .5 .5 .2 .2\n0 .1 .1 .5 .1 .3 .6\n0 .2 .2 .2 .2")
    (sample,) = read_dataset(tmp_path).splits["train"]
    assert sample.xyxy.round().tolist() == [[40, 40, 60, 60], [10, 10, 50, 60], [10, 10, 30, 30]]


def test_a_coco_files_copy_adds_nothing_and_one_that_differs_is_an_error(tmp_path):
    labels = shapes_dataset(tmp_path, "coco", test=3) / "test" / "_annotations.coco.json"
    content = json.loads(labels.read_text())
    write(tmp_path / "test" / "copy.json", json.dumps(content))
    assert (len(read_dataset(tmp_path).splits["test"]), messages(tmp_path)) == (3, [])
    del content["annotations"][0]
    write(tmp_path / "test" / "copy.json", json.dumps(content))
    (message,) = messages(tmp_path)
    assert message.startswith("error copy.json:None labels 1.png otherwise")


def test_misplaced_labels_are_found_through_the_config_file_too(tmp_path):
    shapes_dataset(tmp_path, "yolo", train=2, val=1)
    (tmp_path / "train" / "1.txt").rename(write(tmp_path / "old" / "training" / "1.txt", ""))
    (message,) = messages(tmp_path / "data.yaml")
    assert message.startswith("warning 1.txt:None seems to label 1.png")


def test_labelled_pictures_that_no_list_names_are_counted(tmp_path):
    shapes_dataset(tmp_path, JPEGImages=5)
    write(tmp_path / "ImageSets" / "Main" / "train.txt", "1\n2\n3")
    (message,) = messages(tmp_path)
    assert "in no split's list: left out (2 such pictures)" in message


def test_an_empty_picture_fails_every_evaluation_in_part(cli, tmp_path):
    data = shapes_dataset(tmp_path / "d", names=("cat",), val=2)
    write(data / "val" / "1.png", "")
    result = cli("eval", data)
    assert (result.status, "on 1 picture" in result.out) == (1, True)
    assert f"warning: {data / 'val' / '1.png'}: empty" in result.err
    with pytest.warns(yolov1.Skipped, match="1.png"):
        yolov1.evaluate(data)


def test_coco_files_that_go_unused_may_differ(tmp_path):
    shapes_dataset(tmp_path, "coco", train=2, val=1, spare=2)
    content = json.loads((tmp_path / "spare" / "_annotations.coco.json").read_text())
    write(tmp_path / "spare" / "copy.json", json.dumps({**content, "annotations": []}))
    (message,) = messages(tmp_path)
    assert "in no split's folder" in message


def test_an_empty_picture_fails_an_int8_export_in_part(cli, tmp_path):
    data = shapes_dataset(tmp_path / "d", train=2, val=1)
    write(data / "train" / "1.png", "")
    model = Path(__file__).parents[1] / "fixtures" / "format-2"
    result = cli("export", model, "--out", tmp_path / "m.onnx", "--int8", data)
    assert (result.status, (tmp_path / "m.onnx").exists()) == (1, True)
    assert "1.png: empty" in result.err


def test_an_int8_export_says_when_its_cost_cannot_be_measured(cli, tmp_path):
    data = shapes_dataset(tmp_path / "d", names=("ring", "box", "roof"), train=2, val=1)
    model = Path(__file__).parents[1] / "fixtures" / "format-2"
    result = cli("export", model, "--out", tmp_path / "m.onnx", "--int8", data)
    assert result.status == 0
    assert "the cost of int8 is not measured: the model has no class" in result.err


@pytest.mark.parametrize(
    ("listed", "severities"),
    [
        ("Cat\ndog\nbird", []),
        ("chat\ncat", ["error"]),
        ("chat", ["warning"]),
        (b"\xc3\x28", ["warning"]),
    ],
)
@pytest.mark.parametrize("folder", ["labels/train", "."])
def test_a_list_of_names_that_contradicts_data_yaml(tmp_path, folder, listed, severities):
    picture(tmp_path / "images" / "train" / "a.jpg")
    write(tmp_path / "labels" / "train" / "a.txt", "0 .5 .5 .2 .2")
    write(tmp_path / folder / "classes.txt", listed)
    write(tmp_path / "data.yaml", "train: images/train\nnames: [cat, dog]")
    problems = read_dataset(tmp_path).problems
    assert [problem.severity for problem in problems] == severities
    assert all("data.yaml" in problem.message for problem in problems)


def test_an_orphan_does_not_label_another_cameras_frame(tmp_path):
    for camera in ("cam1", "cam2"):
        write(picture(tmp_path / "test" / camera / "f0.jpg").with_suffix(".txt"), "")
    write(tmp_path / "test" / "cam1" / "f1.txt", "0 .5 .5 .2 .2")
    picture(tmp_path / "test" / "cam2" / "f1.jpg")
    assert yolov1.check(tmp_path).splits["test"].boxes == 0
    assert messages(tmp_path) == ["warning f1.txt:None a label without a picture"]


def test_cvats_masks_are_single_objects(tmp_path):
    file = shapes_dataset(tmp_path, "coco", train=5) / "train" / "_annotations.coco.json"
    mask = '"iscrowd": 1, "attributes": {"occluded": false}, "bbox"'
    write(file, file.read_text().replace('"bbox"', mask))
    dataset = read_dataset(tmp_path)
    assert not dataset.problems
    assert {flag for sample in dataset.splits["train"] for flag in sample.ignored} == {False}


def test_many_crowds_are_reported_and_not_trained_on(cli, tmp_path):
    file = shapes_dataset(tmp_path / "d", "coco", train=5) / "train" / "_annotations.coco.json"
    write(file, file.read_text().replace('"bbox"', '"iscrowd": 1, "bbox"'))
    (message,) = messages(tmp_path / "d")
    assert "set their 'iscrowd' to 0" in message
    assert "has no labelled object" in cli("train", "d").err


@pytest.mark.parametrize("val", [0, 2])
def test_check_says_when_val_is_held_out(cli, tmp_path, val):
    data = shapes_dataset(tmp_path / "d", train=5, val=val)
    assert ("held out" in cli("check", data).out) == (val == 0)


def test_a_path_to_a_sibling_data_set_is_followed_and_a_lost_one_is_an_error(tmp_path):
    shapes_dataset(tmp_path / "a", "yolo", train=2, val=1)
    shapes_dataset(tmp_path / "b", "yolo", train=3, val=4)
    config = "names: [a, b, c]\ntrain: [train, ../b/train]\nval: ../b/val\n"
    write(tmp_path / "a" / "data.yaml", config)
    splits = read_dataset(tmp_path / "a").splits
    assert (len({sample.image for sample in splits["train"]}), len(splits["val"])) == (5, 4)
    shutil.rmtree(tmp_path / "b")
    lines = messages(tmp_path / "a")
    assert any("error data.yaml" in line and "../b/train" in line for line in lines)
    assert any("../b/val, which was not found: read from" in line for line in lines)


def test_a_stray_label_does_not_turn_a_coco_set_into_background(tmp_path):
    shapes_dataset(tmp_path, "coco", train=3)
    write(tmp_path / "train" / "1.xml", voc_xml([("a", (1, 1, 50, 50))], (160, 120)))
    (message,) = messages(tmp_path)
    assert message.startswith("error _annotations.coco.json")
    shutil.copy(tmp_path / "train" / "1.xml", tmp_path / "train" / "2.xml")
    assert messages(tmp_path) == []  # now it looks like what the set was converted from


def test_an_emptied_coco_file_is_not_passed_over(tmp_path):
    shapes_dataset(tmp_path, "coco", train=3, val=2)
    write(tmp_path / "val" / "_annotations.coco.json", "")
    with pytest.raises(yolov1.YoloError, match=r"_annotations\.coco\.json"):
        read_dataset(tmp_path)


def test_specks_and_a_class_that_only_val_has_are_reported(tmp_path):
    for split, name in (("train", "Käfer"), ("train", "Ka\u0308fer"), ("val", "moth")):
        path = picture(tmp_path / split / f"{len(name)}.png", (800, 800), (len(name), 0, 0))
        write(path.with_suffix(".xml"), voc_xml([(name, (10, 10, 20, 20))], (800, 800)))
    assert len(yolov1.check(tmp_path).classes) == 2
    *_, unlearned, specks = messages(tmp_path)
    assert "'moth' has boxes in 'val', but none" in unlearned
    assert "span 6.4 pixels or less at an input of 512" in specks
