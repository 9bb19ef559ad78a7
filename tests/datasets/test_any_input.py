"""Whatever a label file holds, reading it gives sound boxes or our own error."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.mutations import mutations
from tests.support import picture, voc_xml, write
from yolov1 import YoloError
from yolov1.datasets.reading import read_dataset

COCO = {
    "images": [{"id": 1, "file_name": "a.png", "width": 100, "height": 80}],
    "categories": [{"id": 1, "name": "x"}],
    "annotations": [
        {"image_id": 1, "category_id": 1, "bbox": [1, 2, 30, 40], "area": 9, "iscrowd": 0}
    ],
}
SOUND = {
    "a.xml": voc_xml([("x", (1, 2, 30, 40))]),
    "a.txt": "0 0.5 0.5 0.2 0.2\n1 0.1 0.1 0.5 0.1 0.3 0.6\n",
    "a.json": json.dumps(COCO),
    "data.yaml": "path: .\ntrain: .\nval: [.]\nnames:\n  0: x\n",
    "a.data": "train = .\nnames = a.names\n",
}


@pytest.mark.parametrize("name", SOUND)
@given(data=st.data())
def test_any_label_file(tmp_path_factory, name, data):
    root = tmp_path_factory.getbasetemp() / "any" / name / "set"
    picture(root / "a.png")
    write(root / "a.names", "x\ny")
    write(root / name, data.draw(mutations(SOUND[name])))
    try:
        dataset = read_dataset(root)
    except YoloError:
        return
    for sample in (sample for split in dataset.splits.values() for sample in split):
        assert (sample.xyxy[:, :2] >= 0).all()
        assert (sample.xyxy[:, :2] < sample.xyxy[:, 2:]).all()
        assert (sample.xyxy[:, 2:] <= (100, 80)).all()
        assert (sample.class_ids < len(dataset.class_names)).all()


def test_a_size_past_any_number_is_an_error(tmp_path):
    picture(tmp_path / "a.png")
    write(tmp_path / "a.xml", voc_xml([], size=("9" * 400, 80)))
    assert "<width> should be a number" in read_dataset(tmp_path).problems[0].message


def test_a_bare_slash_is_the_data_sets_own_folder(tmp_path):
    picture(tmp_path / "a.png")
    write(tmp_path / "a.txt", "0 0.5 0.5 0.2 0.2")
    write(tmp_path / "data.yaml", "path: /\ntrain: /\nnames: [x]")
    assert [sample.image.name for sample in read_dataset(tmp_path).splits["train"]] == ["a.png"]
