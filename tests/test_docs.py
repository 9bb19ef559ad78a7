"""The manual's examples run, its commands parse, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import yolov1
from tests.clips import write_clip
from tests.support import ASTRONAUT, PORTRAIT, shapes_dataset
from yolov1.cli.app import app
from yolov1.core.model_paths import ASSETS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language, holding=""):
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, code in enumerate(
            re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
        )
        if holding in code
    ]


@pytest.fixture(scope="module")
def walking_person(tmp_path_factory):
    scene = np.pad(PORTRAIT, ((104, 104), (829, 829), (0, 0)), constant_values=128)
    frames = [scene[:, left : left + 1280] for left in range(0, 829, 20)]
    return write_clip(
        tmp_path_factory.mktemp("clip") / "clip.mp4", np.arange(len(frames)) / 30, frames
    )


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples(code, walking_person, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for source, name in (
        (ASTRONAUT, "street.jpg"),
        (walking_person, "."),
        (ASSETS / "model.onnx", "."),
    ):
        shutil.copy(source, name)
    shapes_dataset(tmp_path / "cells", train=8, test=2)
    train = yolov1.train
    monkeypatch.setattr(yolov1, "train", lambda data, minutes: train(data, epochs=1, size=64))
    exec(code, {})
    expected = "crossings: 1" if "tracker" in code else "0." if "cells/" in code else "person"
    assert expected in capsys.readouterr().out


@pytest.mark.parametrize("code", blocks("sh", "yolov1 "))
def test_commands_parse(code):
    for line in re.findall(r"^yolov1 (.*)", code, re.MULTILINE):
        name, *arguments = shlex.split(line, comments=True)
        assert app.commands[name].make_context(name, arguments).params


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
