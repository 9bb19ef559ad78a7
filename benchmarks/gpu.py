"""On a CUDA card: training beside Ultralytics YOLO26n, and detecting.

python benchmarks/gpu.py VOC2007 --peer .venv-peer --work /tmp/yolov1-gpu-benchmark
"""

import os
import statistics
import time
from pathlib import Path

import inputs
import torch
from sides import own_epochs, read_arguments, run_peer
from timing import median_ms

import yolov1
from yolov1.datasets.reading import find_layout, load_splits
from yolov1.media.images import is_image, read_image
from yolov1.media.resize import resize

SIZE, BATCH, EPOCHS = 448, 128, 8
IMAGES = 15 * BATCH  # few enough that every epoch has the full input size
TIMED_EPOCHS = slice(2, 6)  # after the kernels are chosen, and before mosaics stop


def training(peer: Path | None) -> None:
    runs = {"yolov1": own_epochs(SIZE, BATCH, EPOCHS, "cuda")}
    if peer:
        runs["YOLO26n"] = run_peer(peer, "train", SIZE, BATCH, EPOCHS)
    for name, seconds in runs.items():
        rate = IMAGES / statistics.mean(seconds[TIMED_EPOCHS])
        print(f"| training {name}, batch {BATCH} | {rate:,.0f} |", flush=True)


def detecting(photos: list[Path]) -> None:
    arrays = [read_image(photo).pixels for photo in photos[:500]]
    fitted = [resize(array, (SIZE, SIZE)) for array in arrays]
    inputs.save_untrained("yolo", paper := Path("yolo.safetensors"))
    for name, model in (("`yolo`", paper), ("bundled", None)):
        detector = yolov1.Detector(model, device="cuda")
        for what, pictures in ((f"{SIZE} x {SIZE} array", fitted), ("photograph's array", arrays)):
            print(f"| {name}, {what} to boxes | {1000 / median_ms(detector, pictures):,.0f} |")
        list(detector.stream(photos[:200]))  # records the graphs
        start = time.perf_counter()
        rate = len(list(detector.stream(photos))) / (time.perf_counter() - start)
        print(f"| {name}, a folder to boxes | {rate:,.0f} |", flush=True)


def main() -> None:
    voc, peer, work = read_arguments(__doc__)
    inputs.write_data(load_splits(voc, find_layout(voc), ["train"]), IMAGES, work / "data")
    os.chdir(work)

    print(f"| on {torch.cuda.get_device_name()} | pictures a second |\n|---|--:|")
    training(peer)
    detecting(sorted(filter(is_image, Path("data/train").iterdir())))


if __name__ == "__main__":
    main()
