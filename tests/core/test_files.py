import errno
import json
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import write
from yolov1 import YoloError
from yolov1.core import limits
from yolov1.core.files import read_json, read_text, replacing, walk_files
from yolov1.core.machine import map_in_threads
from yolov1.core.spec import ModelSpec
from yolov1.core.terminal import printable, progress_bar

SPEC = ModelSpec("default", ("a", "é"), (64, 64), (4, 4), backbone="resnet18")
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
)


def test_a_full_disk_leaves_the_old_file(tmp_path):
    def fill_the_disk():
        with replacing(path) as partial:
            partial.write_text("ne")
            raise OSError(errno.ENOSPC, "No space left on device")

    path = write(tmp_path / "checkpoint", "old")
    with pytest.raises(YoloError, match=r"checkpoint: cannot be written \(No space left"):
        fill_the_disk()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_other_encodings_are_named_not_guessed(tmp_path, encoding):
    with pytest.raises(YoloError, match=r"names\.txt: not UTF-8"):
        read_text(write(tmp_path / "names.txt", "a é".encode(encoding)))


def test_files_past_the_limits_are_refused(tmp_path):
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate(limits.LABEL_FILE_BYTES + 1)
    with pytest.raises(YoloError, match="limit"):
        read_text(tmp_path / "huge.txt")
    with pytest.raises(YoloError, match="not valid JSON"):
        read_json(write(tmp_path / "deep.json", "[" * 1_000_000))


def test_walking_skips_system_files_and_survives_a_circle(tmp_path):
    for name in ("a/x.jpg", "a/._x.jpg", ".DS_Store", "__MACOSX/x.jpg"):
        write(tmp_path / name, "")
    (tmp_path / "a" / "up").symlink_to(tmp_path)
    assert list(walk_files(tmp_path)) == [tmp_path / "a" / "x.jpg"]


def test_threads_keep_the_order_and_stay_near_the_consumer(monkeypatch):
    monkeypatch.setattr("yolov1.core.machine.usable_cores", lambda: 2)
    source = iter(range(1000))
    results = map_in_threads(lambda n: n * n, source)
    assert [next(results) for _ in range(4)] == [0, 1, 4, 9]
    assert next(source) < 30


def test_a_terminal_gets_no_control_characters():
    assert printable("é\x1b[2J\n") == r"é\x1b[2J\n"


def test_a_description_round_trips():
    assert ModelSpec.from_json(SPEC.to_json(), Path("m")) == SPEC


def test_a_newer_format_is_refused_with_advice():
    with pytest.raises(YoloError, match=r"version 4.*upgrade yolov1"):
        ModelSpec.from_json('{"format_version": 4, "novelty": 1}', Path("m"))


@given(st.sampled_from(list(json.loads(SPEC.to_json()))), JSON_VALUES)
def test_any_description_gives_a_spec_or_our_error(field, value):
    text = json.dumps(json.loads(SPEC.to_json()) | {field: value})
    try:
        spec = ModelSpec.from_json(text, Path("m"))
    except YoloError:
        return
    assert all(isinstance(name, str) for name in spec.class_names)
    assert 0 < spec.input_size[0] * spec.input_size[1] <= limits.INPUT_SIDE_PX**2


def test_a_progress_bar_shows_markup_as_text(capsys, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress_bar("detecting") as show:
        show(0.5, "[/b] =1+1")
    assert "[/b] =1+1" in capsys.readouterr().err
