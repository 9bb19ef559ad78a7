"""Writing results into a folder, without ever replacing a file that is there."""

import json
import os
from collections.abc import Callable, Collection
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np
from PIL import Image

from yolov1.core.coco_results import coco_record, image_id_of
from yolov1.core.errors import YoloError
from yolov1.core.files import read_lines, write_file
from yolov1.core.terminal import printable
from yolov1.inference.formats import voc_xml, yolo_text
from yolov1.inference.result import Result
from yolov1.media.drawing import save_picture
from yolov1.media.frames import Frame, Origin

if TYPE_CHECKING:
    from yolov1.media.video_writer import VideoWriter

_KEPT_SUFFIXES = (".jpg", ".jpeg", ".png")  # other pictures become .jpg, which opens everywhere


class OutputFolder:
    """Takes frames in order. `formats` are among pictures, coco, voc and yolo."""

    def __init__(
        self,
        folder: Path,
        formats: Collection[str],
        class_names: tuple[str, ...],
        on_error: Callable[[YoloError], None],
    ) -> None:
        self._folder, self._formats, self._on_error = folder, formats, on_error
        self._labels_written: set[Path] = set()
        self._next_number: dict[Path, int] = {}
        self._video: tuple[Origin, VideoWriter] | None = None
        self._results: IO[str] | None = None
        self._separator = "\n"
        folder.mkdir(parents=True, exist_ok=True)
        if "yolo" in formats:
            _write_classes(folder / "classes.txt", class_names)
        if "coco" in formats:
            self._results = self._free_path(Path("results.json")).open("w", encoding="utf-8")
            self._results.write("[")

    def write(self, frame: Frame, found: Result, drawn: Image.Image | None) -> None:
        name = frame.origin.name
        if drawn and "pictures" in self._formats:
            if frame.time is None:
                picture = name if name.suffix.lower() in _KEPT_SUFFIXES else _ending(name, ".jpg")
                save_picture(drawn, self._free_path(picture))
            else:
                self._video_for(frame.origin, found.size_px).write(np.asarray(drawn), frame.time)
        if frame.index is not None:
            name = _ending(name, f"-{frame.index:06}.jpg")
        if frame.index is not None and {"voc", "yolo"} & {*self._formats}:
            path = self._free_path(name)  # labels are of no use without their picture
            save_picture(Image.fromarray(frame.pixels), path)
            name = path.relative_to(self._folder)
        if "voc" in self._formats:
            self._write_labels(_ending(name, ".xml"), voc_xml(found, name))
        if "yolo" in self._formats:
            self._write_labels(_ending(name, ".txt"), yolo_text(found))
        if self._results:
            for item in found:
                record = coco_record(item, image_id_of(name), item.class_id, name.as_posix())
                self._results.write(self._separator + json.dumps(record))
                self._separator = ",\n"

    def close(self) -> None:
        with ExitStack() as stack:
            stack.callback(self._close_video)
            if self._results:
                stack.enter_context(self._results).write("\n]\n")

    def _free_path(self, name: Path) -> Path:
        """The name or, if that is taken, the name with a number."""
        for number in count(self._next_number.get(name, 1)):
            path = self._folder / (
                name if number == 1 else _ending(name, f"-{number}{name.suffix}")
            )
            if not os.path.lexists(path):
                break
        if number > 1:
            self._next_number[name] = number
        return path

    def _write_labels(self, name: Path, text: str) -> None:
        """Labels pair with pictures by name, so those that were there before keep theirs."""
        path = self._folder / name
        if os.path.lexists(path) and path not in self._labels_written:
            self._on_error(YoloError(f"{path}: exists already, and was left as it is"))
        else:
            write_file(path := self._free_path(name), text)
            self._labels_written.add(path)

    def _video_for(self, origin: Origin, size_px: tuple[int, int]) -> "VideoWriter":
        from yolov1.media.video_writer import VideoWriter

        if self._video is None or self._video[0] is not origin:
            self._close_video()
            self._video = (
                origin,
                VideoWriter(self._free_path(_ending(origin.name, ".mp4")), origin, size_px),
            )
        return self._video[1]

    def _close_video(self) -> None:
        if self._video:
            (_, writer), self._video = self._video, None
            writer.close()


def _ending(name: Path, ending: str) -> Path:
    return name.with_name(name.stem + ending)


def _write_classes(path: Path, class_names: tuple[str, ...]) -> None:
    names = [printable(name) for name in class_names]
    if not path.exists():
        write_file(path, "".join(f"{name}\n" for name in names))
    elif read_lines(path) != names:
        raise YoloError(f"{path}: lists other classes than the model's; choose another folder")
