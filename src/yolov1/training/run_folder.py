"""A run's folder: choosing it without harm to what is there, and remembering the settings."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from yolov1.core.errors import YoloError
from yolov1.core.files import PathLike, numbered, read_json, walk_files, write_file
from yolov1.core.model_paths import RUN_SETTINGS, TRAINABLE
from yolov1.core.terminal import say
from yolov1.datasets.reading import folder_of
from yolov1.training.checkpoint import CHECKPOINT
from yolov1.training.examples import Source
from yolov1.training.settings import Settings


def open_run(
    out: PathLike | None, data: PathLike, asked: Settings, resume: bool
) -> tuple[Path, Settings]:
    """The run's folder and settings. Without `out`, runs/<data set>, numbered from the second."""
    folder = _default_folder(data, resume) if out is None else Path(out)
    if folder.exists() and not folder.is_dir():
        raise YoloError(f"{folder}: is a file, not a folder")
    is_run = (folder / RUN_SETTINGS).exists()
    if is_run and not resume:
        raise YoloError(f"{folder}: already holds a run; add --resume, or choose another --out")
    if is_run and (folder / TRAINABLE).exists() and not (folder / CHECKPOINT).exists():
        raise YoloError(f"{folder}: this run is finished; to train on, start a new one with --init")
    if not is_run and any(walk_files(folder)):
        raise YoloError(f"{folder}: is not empty; choose another --out")
    if resume and not is_run:  # no error: a job that may be restarted always passes --resume
        say(f"warning: no run to resume, so one begins in {folder}; --out can name a stopped one")
    return folder, _remembered_settings(folder / RUN_SETTINGS, asked) if is_run else asked


@contextmanager
def advice_on_stopping(folder: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        if (folder / RUN_SETTINGS).exists():  # before that, --resume would take an earlier run
            say("Stopped. To go on from the last checkpoint, add --resume to the same command.")
        raise


def _default_folder(data: PathLike, resume: bool) -> Path:
    home = folder_of(data)
    runs = home.parent / "runs" if Path.cwd().is_relative_to(home.resolve()) else Path("runs")
    # The latest run need not have the highest number: a deleted run's is used again.
    if resume and (begun := [f for f in runs.glob(f"*/{RUN_SETTINGS}") if _is_of(f, home.name)]):
        return max(begun, key=lambda file: (file.stat().st_mtime_ns, file)).parent
    return next(runs / name for name in numbered(home.name) if not (runs / name).exists())


def _is_of(settings_file: Path, data_set: str) -> bool:
    """runs/cells-2 may be the second run on cells, or the first on cells-2."""
    is_named = re.fullmatch(re.escape(data_set) + r"(-\d+)?", settings_file.parent.name)
    return bool(is_named) and read_json(settings_file).get("data_set", data_set) == data_set


def _remembered_settings(path: Path, asked: Settings) -> Settings:
    """A run's own settings, which those `asked` for now must not contradict."""
    try:
        settings = Settings(**read_json(path)["settings"])
    except (KeyError, TypeError) as error:
        raise YoloError(f"{path}: not a run's settings") from error
    for name, value in asdict(asked).items():
        if value is not None and value != getattr(settings, name):
            raise YoloError(
                f"{path.parent}: this run has {name} = {getattr(settings, name)}, not {value}; "
                "to train on with other settings, start a new run with --init"
            )
    return settings


def remember(
    folder: Path,
    data: PathLike,
    settings: Settings,
    class_names: tuple[str, ...],
    sources: Iterable[Source],
    resume: bool,
) -> None:
    """Write a new run's settings, or see that a resumed run still has its data."""
    digest = hashlib.sha256(json.dumps(class_names).encode())
    for image, xyxy, class_ids in sources:
        digest.update(os.fsencode(image.name) + xyxy.tobytes() + class_ids.tobytes())
    path = folder / RUN_SETTINGS
    if not path.exists():
        record = {
            "data_set": folder_of(data).name,
            "settings": asdict(settings),
            "labels_sha256": digest.hexdigest(),
        }
        write_file(path, json.dumps(record, indent=2) + "\n", durable=True)
    elif not resume:
        raise YoloError(f"{folder}: another run has just begun there; start this one again")
    elif read_json(path).get("labels_sha256") != digest.hexdigest():
        raise YoloError(f"{folder}: the labels have changed since this run began; start a new run")
