"""Ultralytics YOLO26n's side of speed.py and gpu.py. It runs in the peer's own environment.

The network has random weights, which take the same time and leave nothing to post-process.
"""

import json
import os
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

import torch
from timing import median_ms
from ultralytics import YOLO

EXPORTS = {
    "float.onnx": {"format": "onnx", "simplify": False},
    "int8.onnx": {"format": "onnx", "simplify": False, "quantize": 8},
    "float_openvino_model": {"format": "openvino"},
    "int8_openvino_model": {"format": "openvino", "quantize": 8},
}


def export(size: str) -> list[str]:
    """Every form of the model at this input size."""
    folder = Path(f"peer-{size}")
    folder.mkdir(exist_ok=True)
    if not (weights := folder / "yolo26n.pt").exists():
        YOLO("yolo26n.yaml").save(weights)
    for name, options in EXPORTS.items():
        if not (folder / name).exists():
            data = {"data": "data/data.yaml"} if "quantize" in options else {}
            shutil.move(YOLO(weights).export(imgsz=int(size), **options, **data), folder / name)
    return [str(weights), *(str(folder / name) for name in EXPORTS)]


def latency(model: str, size: str, folder: str) -> float:
    detector = YOLO(model, task="detect")
    images = sorted(Path(folder).glob("*.jpg"))[:60]
    detector.predict(images[0], imgsz=int(size), verbose=False)
    use_all_cores()
    return median_ms(lambda image: detector.predict(image, imgsz=int(size), verbose=False), images)


def video(model: str, path: str) -> None:
    for result in YOLO(model, task="detect").predict(path, stream=True, verbose=False):
        print(json.dumps(result.summary()))


def train(size: str, batch: str, epochs: str) -> list[float]:
    """The seconds that each epoch takes, from pictures cached in memory."""

    def end_epoch(_: object) -> None:
        marks.append(time.perf_counter())
        if len(marks) == 2 * int(epochs):
            raise StopIteration  # saving and validating are not timed

    model, marks = YOLO("yolo26n.yaml"), []
    model.add_callback("on_train_epoch_start", lambda _: use_all_cores())
    model.add_callback("on_train_epoch_start", lambda _: marks.append(time.perf_counter()))
    model.add_callback("on_train_epoch_end", end_epoch)
    options = {"imgsz": int(size), "batch": int(batch), "cache": "ram", "close_mosaic": 0}
    options |= {"workers": os.process_cpu_count(), "val": False, "plots": False, "save": False}
    with suppress(StopIteration):
        model.train(
            data="data/data.yaml", epochs=int(epochs), project=Path("runs").resolve(), **options
        )
    return [end - start for start, end in zip(marks[::2], marks[1::2], strict=True)]


def use_all_cores() -> None:
    """Left alone, it keeps one of two cores idle."""
    torch.set_num_threads(os.process_cpu_count())


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (export, latency, video, train)}
    print("\n" + json.dumps(tasks[sys.argv[1]](*sys.argv[2:])))
