import json
import shutil

import numpy as np
import pytest

import yolov1
from tests.support import CAT, SHAPES, perfect_results, picture, shapes_dataset, voc_xml, write
from yolov1 import YoloError
from yolov1.core.classes import VOC_CLASSES
from yolov1.datasets.reading import read_dataset
from yolov1.evaluation.mistakes import confusion
from yolov1.evaluation.tables import Found, Truth
from yolov1.evaluation.voc import match


def results_file(path, *results):
    """Each result is (class, xyxy, score), in picture 1."""
    records = [
        {"image_id": 1, "category_name": name, "bbox": [x0, y0, x1 - x0, y1 - y0], "score": score}
        for name, (x0, y0, x1, y1), score in results
    ]
    return write(path, json.dumps(records))


def one_picture(root, objects):
    picture(root / "test" / "1.png", (400, 80))
    write(root / "test" / "1.xml", voc_xml(objects, (400, 80)))
    return root


def slot(number, width=20):
    return 40 * number, 0, 40 * number + width, 20


def test_the_truth_scores_one_and_nothing_scores_zero(cli, shapes, tmp_path):
    truth = perfect_results(read_dataset(shapes).splits["val"], SHAPES)
    for results, expected in ((truth, 1), ([], 0)):
        file = write(tmp_path / "found.json", json.dumps(results))
        scores = json.loads(
            cli("eval", shapes, "--predictions", file, "--json", "--report", "r").out
        )
        for name in ("voc07_map", "voc_map", "coco_ap", "coco_ap50", "best_f1"):
            assert scores[name] == pytest.approx(expected)


def test_all_three_formats_score_alike_and_results_keep_their_ids(shapes_model, tmp_path):
    scores = []
    for form in ("voc", "yolo", "coco"):
        data, saved = shapes_dataset(tmp_path / form, form, test=8), tmp_path / f"{form}.json"
        own = yolov1.evaluate(data, model=shapes_model, save_predictions=saved)
        bare = [
            {key: r[key] for key in ("image_id", "category_id", "bbox", "score")}
            for r in json.loads(saved.read_text())
        ]
        again = yolov1.evaluate(data, predictions=write(saved, json.dumps(bare)))
        scores += [(own.voc_map, own.coco_ap), (again.voc_map, again.coco_ap)]
    np.testing.assert_allclose(scores, [scores[0]] * 6, atol=1e-4)
    assert {result["category_id"] for result in bare} == {10, 15, 20}


def test_category_ids_count_from_0_or_1_or_are_refused_as_unclear(tmp_path):
    def score(*ids):
        records = [
            {"image_id": 1, "category_id": n, "bbox": [40, 0, 20, 20], "score": 1} for n in ids
        ]
        scores = yolov1.evaluate(data, predictions=write(tmp_path / "r.json", json.dumps(records)))
        return scores.per_class["b"].voc_ap

    data = one_picture(tmp_path / "d", [(name, slot(n)) for n, name in enumerate("abc")])
    assert score(0, 1) == score(2, 3) == 1
    with pytest.raises(YoloError, match="could count from 0 or from 1"):
        score(1, 2)


@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        (lambda r: r, 0, ""),
        (lambda r: r | {"category_id": 0}, 0, ""),  # a weak detector
        (lambda r: r | {"category_id": 2 - r["category_id"]}, 1, "another order"),
        (lambda r: r | {"category_name": SHAPES[r["category_id"] - 1]}, 0, ""),
        (lambda r: r | {"category_id": [0, 0, 1][r["category_id"]]}, 0, ""),  # one pair only
        (lambda r: r | {"bbox": [side / 128 for side in r["bbox"]]}, 0, "hardly a box"),
        (lambda r: r["category_id"] == 0 and r, 0, "pictures with objects"),
        (lambda r: r | {"score": 0.5}, 0, "no score below 0.50"),
    ],
)
def test_results_that_seem_misread_are_named(cli, shapes, tmp_path, change, status, message):
    dataset = read_dataset(shapes)
    records = []
    for record in perfect_results(dataset.splits["train"], dataset.class_names):
        class_id = dataset.class_names.index(record.pop("category_name"))
        records.append(change(record | {"category_id": class_id, "score": 0.05}))
    file = write(tmp_path / "r.json", json.dumps(list(filter(None, records))))
    result = cli("eval", shapes, "--split", "train", "--predictions", file)
    assert (result.status, bool(result.err)) == (status, bool(message))
    assert message in result.err


def test_a_run_on_trainval_is_not_quietly_scored_on_val(cli, shapes, shapes_model, tmp_path):
    file = shutil.copytree(shapes_model, tmp_path / "run") / "run-settings.json"
    assert "has learned" not in cli("eval", shapes, "--model", "run").err
    write(file, file.read_text().replace('"train"', '"trainval"'))
    assert "train and val of shapes" in cli("eval", shapes, "--model", "run/model.onnx").err


def test_another_detectors_results_are_kept_even_with_names(tmp_path):
    data = one_picture(tmp_path / "d", [("cat", slot(0))])
    record = {"image_id": 1, "file_name": "1.png", "category_name": "cat"}
    with pytest.raises(YoloError, match="would be lost"):
        yolov1.evaluate(data, save_predictions=write(tmp_path / "r.json", json.dumps([record])))
    with pytest.raises(YoloError, match="expected one results file"):
        yolov1.evaluate(data, predictions=[])


def test_each_kind_of_error_and_users_own_groups(tmp_path):
    data = one_picture(
        tmp_path / "d", [*(("cat", slot(n)) for n in range(6)), ("dog", slot(6)), ("bus", slot(7))]
    )
    boxes = [slot(0), slot(0), slot(1, width=5), slot(6), slot(7), slot(9), slot(2)]
    file = results_file(
        tmp_path / "r.json", *(("cat", box, 1 - n / 10) for n, box in enumerate(boxes))
    )
    expected = {
        "correct": 1 / 6,
        "localisation": 2 / 6,
        "similar": 1 / 6,
        "other": 1 / 6,
        "background": 1 / 6,
    }
    assert yolov1.evaluate(data, predictions=file).errors == pytest.approx(expected)
    own = yolov1.evaluate(data, predictions=file, similar=[["cat", "dog", "bus"]]).errors
    assert (own["similar"], own["other"]) == pytest.approx((2 / 6, 0))


def test_the_best_threshold_parts_true_from_false(tmp_path):
    data = one_picture(tmp_path / "d", [("a", slot(n)) for n in range(3)])
    found = [("a", slot(0), 0.9), ("a", slot(1), 0.6), ("a", slot(8), 0.4), ("a", slot(9), 0.3)]
    scores = yolov1.evaluate(data, predictions=results_file(tmp_path / "r.json", *found))
    assert (scores.best_conf, scores.precision, scores.recall, scores.best_f1) == pytest.approx(
        (0.5, 1, 2 / 3, 0.8)
    )


def test_the_confusion_matrix(tmp_path):
    data = one_picture(tmp_path, [("a", slot(0)), ("a", slot(1)), ("b", slot(2))])
    boxes = np.array([slot(0), slot(1), slot(9), slot(2)], float)
    found = Found(np.zeros(4, int), boxes, np.array([0, 1, 1, 1]), np.array([0.9, 0.9, 0.9, 0.1]))
    matching = match(found, Truth.of(read_dataset(data).splits["test"]), 2)
    assert confusion(matching, conf=0.5).tolist() == [[1, 1, 0], [0, 0, 1], [0, 1, 0]]


def test_a_detection_inside_a_crowd_is_not_false(tmp_path):
    objects = [
        {"image_id": 1, "category_id": 1, "bbox": bbox, "iscrowd": n}
        for n, bbox in enumerate([[0, 0, 20, 20], [100, 0, 200, 80]])
    ]
    labels = {
        "images": [{"id": 1, "width": 400, "height": 80}],
        "categories": [{"id": 1, "name": "a"}],
    }
    data = write(tmp_path / "labels.json", json.dumps({**labels, "annotations": objects}))
    file = results_file(tmp_path / "r.json", ("a", slot(4), 0.9), ("a", slot(0), 0.5))
    assert yolov1.evaluate(data, predictions=file).voc_map == 1


def test_classes_match_by_name_and_the_rest_are_left_out(cli, detector, tmp_path):
    write(tmp_path / "d" / "test" / "1.jpg", CAT.read_bytes())
    write(tmp_path / "d" / "test" / "1.xml", voc_xml([("CAT", detector(CAT)[0].xyxy)], (451, 300)))
    scores = yolov1.evaluate(tmp_path / "d")
    assert (scores.voc_map, len(scores.classes_left_out)) == (1, 19)
    assert "Left out, as the data set lacks them: aeroplane" in cli("eval", "d").out


def test_a_model_without_any_of_the_classes_is_refused(shapes):
    with pytest.raises(YoloError, match="knows none of this data set's classes"):
        yolov1.evaluate(shapes)


def test_voc_result_files_are_one_based_and_stay_in_their_folder(tmp_path):
    data = one_picture(tmp_path / "d", [("../x", slot(0))])
    file = results_file(tmp_path / "r.json", ("../x", slot(1), 0.5))
    yolov1.evaluate(data, predictions=file, voc_results=tmp_path / "out")
    (written,) = (tmp_path / "out").iterdir()
    assert written.read_text() == "1 0.500000 41.00 1.00 60.00 20.00\n"
    yolov1.evaluate(data, predictions=file, voc_results=tmp_path / "out")
    write(written, "1 0.500 41.0 1.0 60.0 20.0\n")  # as Detectron2 rounds
    with pytest.raises(YoloError, match="would be lost"):
        yolov1.evaluate(data, predictions=file, voc_results=tmp_path / "out")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{}", "not COCO results"),
        ('[{"image_id": 1, "bbox": [1, 2, 3], "score": 1}]', "not COCO results"),
        ('[{"image_id": 1, "bbox": [1, 2, 3, 4], "score": NaN}]', "result 1"),
        ('[{"image_id": 1, "bbox": [1, 2, 3, 4], "score": 1}]', "needs its 'category_id'"),
        ('[{"image_id": 5, "bbox": [1, 2, 3, 4], "score": 1}]', "not this split's"),
    ],
)
def test_bad_results_are_named(tmp_path, content, cause):
    data = one_picture(tmp_path / "d", [("a", slot(0))])
    with pytest.raises(YoloError, match=rf"r\.json: .*{cause}"):
        yolov1.evaluate(data, predictions=write(tmp_path / "r.json", content))


def test_combining_lifts_the_boxes_that_yolo_agrees_with(cli, tmp_path):
    data = one_picture(tmp_path / "d", [("a", slot(0))])
    other = results_file(tmp_path / "other.json", ("a", slot(5), 0.6), ("a", slot(0), 0.55))
    yolo = results_file(tmp_path / "yolo.json", ("A", slot(0), 0.9), ("b", slot(5), 0.9))
    assert cli("combine", other, yolo, "--out", "both.json").status == 0
    before, after = yolov1.compare(data, [other, tmp_path / "both.json"])
    assert (before.voc_map, after.voc_map) == (0.5, 1)
    assert cli("combine", other, yolo, "--out", other).status == 1


def test_files_that_count_classes_differently_are_not_combined(tmp_path):
    def with_ids(*ids):
        box = {"image_id": 1, "segmentation": {"size": [9, 9]}, "bbox": [0, 0, 9, 9], "score": 0.5}
        records = [{**box, "category_id": number} for number in ids]
        return write(tmp_path / f"{ids}.json", json.dumps(records))

    with pytest.raises(YoloError, match="count classes from 0"):
        yolov1.combine(with_ids(1, 2), with_ids(0, 1), tmp_path / "both.json")
    with pytest.raises(YoloError, match="different class ids"):
        yolov1.combine(with_ids(17, 64), with_ids(7, 15), tmp_path / "both.json")
    for ids in ((1, 2), (0, 1, 2), ()):
        both = yolov1.combine(with_ids(1, 2), with_ids(*ids), tmp_path / "both.json")
        assert [record["score"] for record in json.loads(both.read_text())] == (
            [0.5, 0.5] if ids else [0.4, 0.4]
        )


def test_ids_combine_however_they_are_written(tmp_path):
    box = {"bbox": [0, 0, 9, 9], "score": 0.5}
    other = write(tmp_path / "a.json", json.dumps([{**box, "image_id": "007", "category_id": 2.0}]))
    yolo = write(tmp_path / "b.json", json.dumps([{**box, "image_id": 7, "category_id": 2}]))
    (record,) = json.loads(yolov1.combine(other, yolo, tmp_path / "both.json").read_text())
    assert record["score"] == 0.5


@pytest.mark.parametrize("own", ["val", "trainval"])
def test_results_for_a_namesake_in_another_split_are_left_out(tmp_path, own):
    picture(tmp_path / "d" / "val" / "images" / "1.png", (400, 80))
    write(tmp_path / "d" / "val" / "images" / "1.xml", voc_xml([("a", slot(0))], (400, 80)))
    found = {"image_id": 1, "category_name": "a"}
    records = [
        {**found, "file_name": f"{split}/images/1.png", "bbox": [40 * n, 0, 20, 20], "score": n}
        for n, split in enumerate((own, "train"))
    ]
    file = write(tmp_path / "r.json", json.dumps(records))
    assert yolov1.evaluate(tmp_path / "d", predictions=file).voc_map == 1


def test_file_names_outrank_ids_and_tell_namesakes_apart(tmp_path):
    for folder, number in (("left", 0), ("right", 1)):
        picture(tmp_path / "d" / "test" / folder / "1.png", (400, 80))
        write(tmp_path / "d" / "test" / folder / "1.xml", voc_xml([("a", slot(number))], (400, 80)))
    names = ("C:\\x\\left\\1.png", "right/1.png", "stray.png")
    records = [
        {
            "image_id": 1,
            "file_name": name,
            "category_name": "a",
            "bbox": [40 * n, 0, 20, 20],
            "score": n,
        }
        for n, name in enumerate(names)
    ]
    file, saved = write(tmp_path / "r.json", json.dumps(records)), tmp_path / "saved.json"
    assert yolov1.evaluate(tmp_path / "d", predictions=file, save_predictions=saved).voc_map == 1
    assert yolov1.evaluate(tmp_path / "d", predictions=saved).voc_map == 1
    with pytest.raises(YoloError, match="could be any of 2 pictures"):
        yolov1.evaluate(tmp_path / "d", predictions=results_file(file, ("a", slot(0), 1)))


def test_outputs_replace_only_their_own_kind(tmp_path):
    data = shapes_dataset(tmp_path / "d", "coco", test=2)
    file, page = write(tmp_path / "r.json", "[]"), write(tmp_path / "index.html", "my page")
    for options in (
        {"save_predictions": data / "test" / "_annotations.coco.json"},
        {"save_predictions": file},
        {"save_predictions": write(tmp_path / "tasks.json", '[{"id": 1, "data": {}}]')},
        {"report": page.parent},
    ):
        with pytest.raises(YoloError, match="would be lost"):
            yolov1.evaluate(data, predictions=file, **options)
    for _ in range(2):
        yolov1.evaluate(
            data, predictions=file, report=tmp_path / "r", save_predictions=tmp_path / "s.json"
        )


def test_a_splits_own_folder_is_scored_whole_and_a_held_out_fifth_is_named(
    cli, shapes, shapes_model
):
    def run(data, *options):
        result = cli("eval", data, "--model", shapes_model, "--json", *options)
        return json.loads(result.out)["images"], "the fifth that training holds out" in result.err

    assert run(shapes / "test") == (24, False)
    assert run(shapes / "train") == (32, True)
    assert run(shapes, "--split", "all") == (208, False)


def test_a_class_that_only_another_split_has_still_counts_as_a_false_detection(tmp_path):
    data = one_picture(tmp_path / "d", [("cat", slot(0))])
    picture(data / "train" / "2.png")
    write(data / "train" / "2.xml", voc_xml([("bird", slot(0))]))
    found = results_file(tmp_path / "p.json", ("bird", slot(2), 0.9), ("cat", slot(0), 0.8))
    saved = tmp_path / "saved.json"
    scores = yolov1.evaluate(data, split="test", predictions=found, save_predictions=saved)
    assert (scores.precision, scores.voc_map) == (0.5, 1)
    ids = {r["category_name"]: r["category_id"] for r in json.loads(saved.read_text())}
    assert ids == {"bird": 0, "cat": 1}


def test_saved_results_are_not_taken_for_another_splits_namesakes(tmp_path):
    data = one_picture(tmp_path / "d", [("cat", slot(0))])
    shutil.copytree(data / "test", data / "val")
    found, saved = results_file(tmp_path / "p.json", ("cat", slot(0), 0.8)), tmp_path / "s.json"
    yolov1.evaluate(data, split="test", predictions=found, save_predictions=saved)
    assert (
        yolov1.evaluate(data.rename(tmp_path / "e"), split="test", predictions=saved).voc_map == 1
    )
    with pytest.raises(YoloError, match="not this split's"):
        yolov1.evaluate(tmp_path / "e", split="val", predictions=saved)


def test_saving_replaces_neither_another_detectors_results_nor_a_folder(tmp_path):
    data = one_picture(tmp_path / "d", [("cat", slot(0))])
    theirs = results_file(tmp_path / "p.json", ("cat", slot(0), 0.8))
    with pytest.raises(YoloError, match="would be lost"):
        yolov1.evaluate(data, save_predictions=theirs)
    with pytest.raises(YoloError, match="is a folder"):
        yolov1.combine(theirs, theirs, ".")


@pytest.mark.parametrize(
    ("lists", "images"),
    [
        ({"test": "0", "test2": "1\n2"}, {"test": 1, "test2": 2}),
        ({"val1": "0", "val2": "1\n2"}, {"val": 3, "val1": 1, "val2": 2}),
    ],
)
def test_numbered_lists_can_be_scored_apart(tmp_path, lists, images):
    data, nothing = tmp_path / "d", write(tmp_path / "p.json", "[]")
    for number in range(3):
        picture(data / "JPEGImages" / f"{number}.png")
        write(data / "Annotations" / f"{number}.xml", voc_xml([("cat", slot(0))]))
    for name, lines in lists.items():
        write(data / "ImageSets" / "Main" / f"{name}.txt", lines)
    scored = {name: yolov1.evaluate(data, split=name, predictions=nothing) for name in images}
    assert {name: scores.images for name, scores in scored.items()} == images


@pytest.mark.parametrize("place", ["{kind}/{split}", "{split}/{kind}"])
def test_a_splits_folder_of_pictures_is_scored_whole_and_copies_are_reported(cli, tmp_path, place):
    def folder(kind, split):
        return tmp_path / "cats" / place.format(kind=kind, split=split)

    for split, name, end in (("train", "a", b""), ("val", "b", b""), ("val", "c", b"\0")):
        write(folder("images", split) / f"{name}.jpg", CAT.read_bytes() + end)
        write(folder("labels", split) / f"{name}.txt", "0 0.5 0.5 0.9 0.9")
    splits = "".join(f"{split}: {folder('images', split)}\n" for split in ("train", "val"))
    write(tmp_path / "cats" / "data.yaml", splits + "names: [cat]")
    alone, whole = (cli("eval", data, "--json") for data in (folder("images", "val"), "cats"))
    assert json.loads(alone.out) == json.loads(whole.out)
    assert "1 of the 2 pictures of 'val', such as b.jpg, are also in 'train'" in whole.err


def test_combining_replaces_only_its_own_results_and_needs_a_common_class(cli, tmp_path):
    files = [
        results_file(tmp_path / f"{n}.json", (name, slot(0), 0.5)) for n, name in enumerate("aab")
    ]
    assert "would be lost" in cli("combine", *files[:2], "--out", files[2]).err
    assert "no class in common" in cli("combine", *files[1:], "--out", "both.json").err


def test_combining_warns_of_other_spellings_and_other_pictures(cli, tmp_path):
    box = {"bbox": [0, 0, 9, 9], "score": 0.5}
    for file, found in (("other", {1: "cat", 2: "airplane"}), ("yolo", {1: "cat", 3: "aeroplane"})):
        records = [{**box, "image_id": n, "category_name": name} for n, name in found.items()]
        write(tmp_path / f"{file}.json", json.dumps(records))
    errors = cli("combine", "other.json", "yolo.json", "--out", "both.json").err
    assert "nothing for 1 picture of other.json" in errors
    assert "no class called aeroplane" in errors


def test_the_bundled_model_is_not_quietly_scored_on_what_it_has_learned(cli, tmp_path):
    data = shapes_dataset(tmp_path / "d", "yolo", VOC_CLASSES, train=1, val=1, test=1)
    assert "has learned" in cli("eval", data).err
    assert "has learned" not in cli("eval", data, "--split", "test").err
