"""The benchmarks' inputs, made once from VOC 2007."""

import shutil
from pathlib import Path

import numpy as np
import torch
from PIL import Image

import yolov1
from yolov1.core.classes import VOC_CLASSES
from yolov1.datasets.dataset import Dataset
from yolov1.datasets.reading import find_layout, load_splits
from yolov1.networks.network import build_network
from yolov1.networks.storage import save_network
from yolov1.training.network_choice import choose_network
from yolov1.training.settings import Settings

FOLDER_IMAGES = 1000
LARGE_IMAGES = 60
VIDEO_FRAMES = 900
TRAINING_IMAGES = 256


def prepare(voc: Path, work: Path) -> None:
    if (work / "data" / "data.yaml").exists():
        return
    dataset = load_splits(voc, find_layout(voc), ["train", "test"])
    photos = [sample.image for sample in dataset.splits["test"][:FOLDER_IMAGES]]
    for name in ("folder", "large", "restarts"):
        (work / name).mkdir(parents=True, exist_ok=True)
    for photo in photos:
        shutil.copy(photo, work / "folder")
    for number in range(LARGE_IMAGES):
        large = wall(photos[16 * number :], (4000, 3000), columns=4)
        large.save(work / "large" / f"{number}.jpg", quality=90)
        large.save(work / "restarts" / f"{number}.jpg", quality=90, restart_marker_rows=1)
    write_video(work / "1080p.mp4", wall(photos, (2880, 1620), columns=3), VIDEO_FRAMES)
    write_data(dataset, TRAINING_IMAGES, work / "data")


def write_data(dataset: Dataset, images: int, folder: Path) -> None:
    """So many pictures to train on, and 8 more, in the form that both read."""
    samples = dataset.splits["train"]
    for split, part in (("val", samples[:8]), ("train", samples[8 : 8 + images])):
        (folder / split).mkdir(parents=True, exist_ok=True)
        for sample in part:
            image = Path(shutil.copy(sample.image, folder / split))
            low, high = np.split(sample.xyxy_fractions, 2, axis=1)
            rows = np.column_stack([sample.class_ids, (low + high) / 2, high - low])
            np.savetxt(image.with_suffix(".txt"), rows, fmt="%g")
    config = f"path: {folder}\ntrain: train\nval: val\nnames: {list(dataset.class_names)}\n"
    (folder / "data.yaml").write_text(config)


def wall(photos: list[Path], size: tuple[int, int], columns: int) -> Image.Image:
    """Many photographs in one, for more detail than a single one blown up would have."""
    canvas, (width, height) = Image.new("RGB", size), (side // columns for side in size)
    for index, photo in enumerate(photos[: columns**2]):
        canvas.paste(
            Image.open(photo).resize((width, height)),
            (index % columns * width, index // columns * height),
        )
    return canvas


def write_video(path: Path, scene: Image.Image, frames: int) -> None:
    """A camera's slow pan over the scene, in H.264."""
    import av

    pixels = np.asarray(scene)
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", 30, {"preset": "veryfast"})
        stream.width, stream.height = 1920, 1080
        for number in range(frames):
            left, top = (
                round(span * (1 + np.sin(number / period)) / 2)
                for span, period in ((960, 90), (540, 140))
            )
            view = np.ascontiguousarray(pixels[top : top + 1080, left : left + 1920])
            file.mux(stream.encode(av.VideoFrame.from_ndarray(view, "rgb24")))
        file.mux(stream.encode())


def untrained(name: str, work: Path) -> Path:
    """One of the paper's networks with random weights, in both forms."""
    folder = work / name
    if not (folder / "model.onnx").exists():
        save_untrained(name, folder / "model.safetensors")
        yolov1.export(folder, folder / "model.onnx", int8=work / "data")
    return folder


def save_untrained(name: str, path: Path) -> None:
    torch.manual_seed(0)
    network = build_network(choose_network(Settings(network=name), VOC_CLASSES, 0)[0])
    with torch.no_grad():
        network.get_submodule("layers")[-1].weight.mul_(0.01)
    save_network(network, path)
