"""An output may replace an earlier one of its kind, but neither an input nor anything else."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from yolov1.core.errors import YoloError
from yolov1.core.files import PathLike, refuse_folder
from yolov1.evaluation.results_file import voc_results_name

_FIELDS = rb"(?:[^{}]|\{[^{}]*\})*"  # of a record, which may hold a mask's object
_COMBINED_START = re.compile(rb'\[\s*(\]|\{%b"agreement")' % _FIELDS)
_RESULTS_START = re.compile(rb'\[(\s*\]|\r?\n\{"image_id".*"file_name".*"category_name": ".*"\})')
_VOC_RESULTS_START = re.compile(rb".+ -?\d+\.\d{6}( -?\d+\.\d\d){4}\n")
_REPORT_START = re.compile(rb"<!doctype html><!-- yolov1 -->")
_START_BYTES = 16_384


def guard_combined(file: Path, *inputs: Path) -> None:
    _guard(file, _COMBINED_START, *inputs)


def guard_results(file: PathLike | None, predictions: PathLike | None) -> None:
    if file is not None:
        _guard(Path(file), _RESULTS_START, predictions)


def guard_voc_results(folder: PathLike | None, split: str, class_names: Sequence[str]) -> None:
    if folder is not None:
        for name in class_names:
            _guard(Path(folder, voc_results_name(split, name)), _VOC_RESULTS_START)


def guard_report(folder: PathLike | None) -> None:
    if folder is not None:
        _guard(Path(folder, "index.html"), _REPORT_START)


def _guard(target: Path, usual_start: re.Pattern[bytes], *inputs: PathLike | None) -> None:
    refuse_folder(target)
    if target.is_file():
        with target.open("rb") as file:
            same_kind = not (start := file.read(_START_BYTES)) or usual_start.match(start)
        if not same_kind or any(
            os.path.exists(path) and target.samefile(path) for path in inputs if path
        ):
            raise YoloError(f"{target}: would be lost; choose another name")
