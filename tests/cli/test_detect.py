import json
import os
import shutil

import numpy as np
import pytest
from PIL import Image

import yolov1
from tests.support import ASTRONAUT, CAT, picture, write
from yolov1.datasets.reading import find_layout, read_dataset


def test_json_lines(cli, detector):
    result = cli("detect", CAT, ASTRONAUT, "--json")
    first, second = map(json.loads, result.out.splitlines())
    (cat,) = detector(CAT)
    assert first == {
        "source": str(CAT),
        "width": 451,
        "height": 300,
        "detections": [
            {
                "name": "cat",
                "class_id": 7,
                "score": pytest.approx(cat.score, abs=1e-3),
                "xyxy": pytest.approx(cat.xyxy, abs=0.1),
            }
        ],
    }
    assert second["detections"][0]["name"] == "person"


def test_a_damaged_file_is_named_and_the_rest_done(cli, tmp_path):
    write(tmp_path / "in [1]" / "a.jpg", CAT.read_bytes()[:5000])
    write(tmp_path / "in [1]" / "b \x1b[2J.jpg", CAT.read_bytes())
    result = cli("detect", "in [1]", "missing.jpg")
    assert result.status == 1
    assert "a.jpg: image file is truncated" in result.err
    assert "missing.jpg: no such file" in result.err
    assert result.out.startswith("in [1]/b \\x1b[2J.jpg: cat 0.")


def test_no_output_replaces_another_or_a_source(cli, tmp_path):
    for name in ("a/x.jpg", "b/x.jpg", "a/x.png"):
        write(tmp_path / name, CAT.read_bytes())
    formats = ("--format", "pictures", "--format", "voc")
    assert cli("detect", "a/x.jpg", "b/x.jpg", "a/x.png", "--out", "a", *formats).status == 0
    assert len(list((tmp_path / "a").iterdir())) == 2 + 3 + 3
    assert (
        (tmp_path / "a" / "x.jpg").read_bytes()
        == (tmp_path / "a" / "x.png").read_bytes()
        == CAT.read_bytes()
    )


def test_labels_that_are_there_already_are_kept(cli, tmp_path):
    write(tmp_path / "a" / "x.jpg", CAT.read_bytes())
    labels = write(tmp_path / "a" / "x.xml", "careful work")
    result = cli("detect", "a", "--out", "a", "--format", "voc")
    assert (result.status, labels.read_text()) == (1, "careful work")
    assert "x.xml: exists already" in result.err


@pytest.mark.parametrize("form", ["voc", "yolo"])
def test_written_labels_read_back_as_a_data_set(cli, detector, tmp_path, form):
    write(tmp_path / "d" / "test" / "a.jpg", CAT.read_bytes())
    cli("detect", "d", "--out", "d", "--format", form)
    dataset = read_dataset(tmp_path / "d")
    (sample,) = dataset.splits["test"]
    assert [dataset.class_names[n] for n in sample.class_ids] == ["cat"]
    np.testing.assert_allclose(sample.xyxy, detector(CAT).xyxy, atol=0.6)
    cli("detect", "d", "--out", "r", "--format", "coco")
    assert yolov1.evaluate("d", predictions="r/results.json").coco_ap50 == 1


def test_namesakes_have_their_own_coco_ids(cli, tmp_path):
    for name in ("a/1.jpg", "b/1.jpg"):
        write(tmp_path / "photos" / name, CAT.read_bytes())
    cli("detect", "photos", "--out", "r", "--format", "coco")
    records = json.loads((tmp_path / "r" / "results.json").read_text())
    assert [record["image_id"] for record in records] == [1, "b/1.jpg"]


def test_the_demo(cli, tmp_path):
    result = cli("demo")
    assert result.status == 0
    assert all(word in result.out for word in ("person 0.", "cat 0.", " ms ", "CC0"))
    assert len(list((tmp_path / "yolov1-demo").glob("*.jpg"))) == 2


def test_explain_draws_four_panels_and_spares_its_source(cli, tmp_path):
    source = shutil.copy(CAT, tmp_path)
    assert cli("explain", source).status == 0
    assert Image.open(tmp_path / "cat-explained.png").width > 1000
    assert cli("explain", source).status == 0
    assert (tmp_path / "cat-explained-2.png").exists()
    assert cli("explain", source, "--out", source).status == 1
    assert cli("explain", CAT, "--out", source).status == 1


@pytest.mark.parametrize("source", [".", "**/*.jpg"])
def test_earlier_results_inside_the_source_are_passed_over(cli, tmp_path, source):
    shutil.copy(CAT, tmp_path)
    for _ in range(2):
        result = cli("detect", source, "--out", "found")
    assert "Passing over 1 file" in result.err
    assert sorted(p.name for p in (tmp_path / "found").iterdir()) == ["cat-2.jpg", "cat.jpg"]


def test_namesakes_keep_their_own_labels(cli, tmp_path):
    for name, photo in (("a/x.jpg", CAT), ("a/x.png", ASTRONAUT), ("b/x.jpg", CAT)):
        write(tmp_path / name, photo.read_bytes())
    cli("detect", "a", "b", "--out", "o", "--format", "pictures", "--format", "voc")
    entries = find_layout(tmp_path / "o").entries
    stated = [entry.read(entry.label_file).stated_size for entry in entries]
    assert stated == [Image.open(entry.image).size for entry in entries]
    assert len(entries) == 3


@pytest.mark.parametrize("source", ["é [1]", "é [1]/*.jpg"])
def test_long_and_foreign_names_are_written(cli, tmp_path, source):
    name = "猫" * 82 + ".jpg"
    write(tmp_path / "é [1]" / name, CAT.read_bytes())
    assert cli("detect", source, "--out", "найдено").status == 0
    assert (tmp_path / "найдено" / name).exists()


def test_a_later_job_does_not_label_an_earlier_jobs_picture(cli, tmp_path):
    write(tmp_path / "a" / "x.jpg", CAT.read_bytes())
    write(tmp_path / "b" / "x.jpg", ASTRONAUT.read_bytes())
    cli("detect", "a", "--out", "o")
    cli("detect", "b", "--out", "o", "--format", "pictures", "--format", "voc")
    assert {file.name for file in (tmp_path / "o").iterdir()} == {"x.jpg", "x-2.jpg", "x-2.xml"}


def test_numbered_labels_come_with_their_picture(cli, tmp_path):
    write(tmp_path / "a" / "x.jpg", CAT.read_bytes())
    write(tmp_path / "b" / "x.jpg", ASTRONAUT.read_bytes())
    cli("detect", "a", "b", "--out", "o", "--format", "voc")
    assert {file.name for file in (tmp_path / "o").iterdir()} == {"x.xml", "x-2.jpg", "x-2.xml"}
    assert Image.open(tmp_path / "o" / "x-2.jpg").size == Image.open(ASTRONAUT).size


def test_labels_made_in_place_stay_with_the_source_beside_a_drawn_copy(cli, tmp_path):
    write(tmp_path / "a" / "x.jpg", CAT.read_bytes())
    cli("detect", "a", "--out", "a", "--format", "pictures", "--format", "voc")
    assert {file.name for file in (tmp_path / "a").iterdir()} == {"x.jpg", "x-2.jpg", "x.xml"}


@pytest.mark.parametrize("namesake", ["x.jpg", "X.png"])
def test_labels_never_go_to_a_namesake_in_the_output_folder(cli, tmp_path, namesake):
    write(tmp_path / "a" / "x.jpg", CAT.read_bytes())
    write(tmp_path / "o" / namesake, ASTRONAUT.read_bytes())
    assert cli("detect", "a", "--out", "o", "--format", "voc").status == 0
    assert {file.name for file in (tmp_path / "o").iterdir()} == {namesake, "x-2.jpg", "x-2.xml"}


def test_a_copy_of_the_source_takes_its_labels_and_another_picture_does_not(cli, tmp_path):
    for name, photo in (("a/x.jpg", CAT), ("o/x.jpg", CAT), ("b/x.jpg", ASTRONAUT)):
        write(tmp_path / name, photo.read_bytes())
    cli("detect", "a", "--out", "o", "--format", "voc")
    (tmp_path / "o" / "x.jpg").unlink()
    cli("detect", "b", "--out", "o")
    assert {file.name for file in (tmp_path / "o").iterdir()} == {"x.xml", "x-2.jpg"}


def test_a_namesake_of_the_same_length_and_date_is_no_copy(cli, tmp_path):
    for folder, colour in (("a", "red"), ("o", "blue")):  # as frames out of one archive are
        os.utime(picture(tmp_path / folder / "x.bmp", colour=colour), (0, 0))
    cli("detect", "a", "--out", "o", "--format", "voc")
    assert {file.name for file in (tmp_path / "o").iterdir()} == {"x.bmp", "x-2.jpg", "x-2.xml"}


def test_classes_add_up_and_may_not_be_empty(cli):
    assert "cat 0." in cli("detect", CAT, "--classes", "cat", "--classes", "dog,person").out
    assert cli("detect", CAT, "--classes", "").status == 2
