from tests.support import picture
from yolov1.datasets.class_folders import read_class_folders


def test_the_classes_are_trains_and_other_pictures_are_accounted_for(tmp_path, capsys):
    strays = ("val", "val/images")
    for folder in ("train_images/cat", "train_images/dog", "val/Dog", "test_images/cat", *strays):
        picture(tmp_path / folder / "1.png")
    names, splits = read_class_folders(tmp_path)
    assert (names, len(splits["train"])) == (("cat", "dog"), 2)
    assert splits["val"] == [(tmp_path / "val" / "Dog" / "1.png", 1)]
    assert "left out (2 such pictures)" in capsys.readouterr().err
