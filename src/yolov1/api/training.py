"""`train` and `pretrain`."""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from yolov1.core.errors import YoloError, needs_extra
from yolov1.core.files import PathLike
from yolov1.core.machine import share_cores_politely
from yolov1.training.settings import Settings

_ONE_RUN = threading.RLock()  # PyTorch's seed, threads and ONNX exporter belong to the process


@contextmanager
def _in_turn() -> Iterator[None]:
    with _ONE_RUN:
        yield


@_in_turn()
def train(
    data: PathLike | Sequence[PathLike],
    *,
    out: PathLike | None = None,
    minutes: float | None = None,
    epochs: int | None = None,
    network: PathLike | None = None,
    recipe: str | None = None,
    init: PathLike | None = None,
    teacher: str | None = None,
    split: str | None = None,
    seed: int | None = None,
    size: int | None = None,
    grid: int | None = None,
    boxes: int | None = None,
    batch: int | None = None,
    lr: float | None = None,
    augment: bool | None = None,
    device: str | None = None,
    resume: bool = False,
    tensorboard: bool = False,
) -> Path:
    """Train a detector on one data set or several, and return its folder, which is a model.

    The arguments are the options of `yolov1 train`. Whatever is None is chosen from the data.
    Runs in several threads take turns.
    """
    started = time.monotonic()
    paths = [data] if isinstance(data, str | os.PathLike) else list(data)
    if not paths:
        raise YoloError("no data set was given")
    if tensorboard and not find_spec("tensorboard"):
        raise YoloError("for TensorBoard logs, run pip install tensorboard")
    settings = Settings(
        minutes=minutes,
        epochs=epochs,
        network=_text(network),
        recipe=recipe,
        init=_text(init),
        teacher=teacher,
        split=split,
        seed=seed,
        size=size,
        grid=grid,
        boxes=boxes,
        batch=batch,
        lr=lr,
        augment=None if augment is None else bool(augment),
    )
    share_cores_politely()
    with needs_extra("train", "training"):
        from yolov1.training.train import train_detector
    return train_detector(paths, out, settings, device, resume, tensorboard, started)


@_in_turn()
def pretrain(
    folder: PathLike,
    *,
    network: str,
    out: PathLike,
    minutes: float | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    size: int | None = None,
    batch: int | None = None,
    lr: float | None = None,
    device: str | None = None,
    resume: bool = False,
) -> Path:
    """Train a paper network's first layers as a classifier, for `train(init=...)`.

    `folder` holds a folder of pictures for each class, directly or under `train` and `val`.
    """
    started = time.monotonic()
    settings = Settings(
        minutes=minutes, epochs=epochs, network=network, seed=seed, size=size, batch=batch, lr=lr
    )
    share_cores_politely()
    with needs_extra("train", "training"):
        from yolov1.training.pretrain import train_classifier
    return train_classifier(Path(folder), out, settings, device, resume, started)


def _text(path: PathLike | None) -> str | None:
    return None if path is None else os.fspath(path)
