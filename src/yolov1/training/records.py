"""What a run leaves for people to look at: metrics, curves and pictures."""

import csv
import io
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from torch import Tensor

from yolov1.core.detections import Detections
from yolov1.core.errors import YoloError
from yolov1.core.files import write_file
from yolov1.core.terminal import say
from yolov1.datasets.dataset import Sample
from yolov1.media.drawing import contact_sheet, save_picture
from yolov1.training.augment import Objects

SHEET_PICTURES = 12

_BOOKKEEPING = ("epoch", "seconds", "images")
_SCORE_NAMES = {"voc_map": "mAP", "top1": "top-1", "top5": "top-5"}


class EpochLog:
    """Reports each epoch in metrics.csv, on the terminal and, on request, to TensorBoard."""

    def __init__(self, folder: Path, tensorboard: bool) -> None:
        self._folder, self._board, self._said_at = folder, None, -np.inf
        if tensorboard:
            from torch.utils.tensorboard import SummaryWriter

            self._board = SummaryWriter(folder / "tensorboard")

    def add(self, history: Sequence[dict[str, float]], last: bool) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, _columns(history), lineterminator="\n")
        writer.writeheader()
        writer.writerows({name: round(value, 5) for name, value in row.items()} for row in history)
        _write_if_free(self._folder / "metrics.csv", text.getvalue())

        row = history[-1]
        if self._board:
            for name in row.keys() - _BOOKKEEPING:
                self._board.add_scalar(name, row[name], row["epoch"])
            self._board.flush()
        scores = [
            f"{title} {100 * row[name]:.1f}" for name, title in _SCORE_NAMES.items() if name in row
        ]
        # An epoch of a small data set passes in a second.
        if last or row["seconds"] >= self._said_at + (10 if scores else 20):
            self._said_at = row["seconds"]
            minutes, seconds = divmod(round(row["seconds"]), 60)
            start = f"epoch {row['epoch']:>3}  {minutes:>2}:{seconds:02}  loss {row['loss']:.3f}"
            say("  ".join([start, *scores]))


def _write_if_free(path: Path, content: str | bytes) -> None:
    """Windows locks a file that a spreadsheet shows, which is no reason to stop a run."""
    try:
        write_file(path, content)
    except YoloError as error:
        say(f"warning: {error}")


def _columns(history: Sequence[dict[str, float]]) -> list[str]:
    return list(dict.fromkeys(name for row in history for name in row))


def plot_curves(history: Sequence[dict[str, float]], path: Path) -> None:
    from matplotlib.figure import Figure

    panels = defaultdict(list)
    for name in (name for name in _columns(history) if name not in _BOOKKEEPING):
        panels["Training loss" if name.startswith("loss") else "Validation"].append(name)
    figure = Figure(figsize=(5 * len(panels), 3.8), layout="constrained")
    for number, (title, names) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(1, len(panels), number, title=title, xlabel="epoch")
        for name in names:
            points = np.array([(row["epoch"], row[name]) for row in history if name in row])
            axes.plot(*points.T, ".-", label=name, markersize=3)
        axes.set_ylim(0, 1.02 if title == "Validation" else None)
        axes.grid(alpha=0.3)
        axes.legend(frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, dpi=110)
    _write_if_free(path, picture.getvalue())


def picture_batch(
    images: Tensor, objects: Objects, class_names: tuple[str, ...], path: Path
) -> None:
    """What the network is shown, after augmentation."""
    pictures = images[:SHEET_PICTURES].permute(0, 2, 3, 1).round().byte().numpy(force=True)
    image, xyxy, class_ids = (column.numpy(force=True) for column in objects)
    labels = Detections(
        xyxy * (pictures.shape[2:0:-1] * 2), np.ones(len(xyxy)), class_ids, class_names
    )
    tiles = [(pixels, labels[image == index]) for index, pixels in enumerate(pictures)]
    save_picture(contact_sheet(tiles, scores=False), path)


def picture_results(
    samples: Sequence[Sample], detections: Sequence[Detections], conf: float, path: Path
) -> None:
    pairs = list(zip(samples, detections, strict=True))[:: max(1, len(samples) // SHEET_PICTURES)]
    tiles = [(sample.image, found[found.scores > conf]) for sample, found in pairs]
    save_picture(contact_sheet(tiles[:SHEET_PICTURES]), path)
