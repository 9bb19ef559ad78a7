"""Writing results into a folder, without ever replacing a file that is there."""

import filecmp
import json
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np
from PIL import Image

from yolov1.core.arrays import Ints
from yolov1.core.classes import match_classes
from yolov1.core.coco_results import coco_record, image_id_of
from yolov1.core.errors import YoloError
from yolov1.core.files import numbered, read_lines, write_file
from yolov1.core.terminal import printable
from yolov1.inference.formats import voc_xml, yolo_text
from yolov1.inference.result import Result
from yolov1.media.drawing import encode_picture, save_picture
from yolov1.media.frames import Frame
from yolov1.media.images import is_image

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
        self._writes_labels = "voc" in formats or "yolo" in formats
        self._earlier_stems = cache(_stems)
        self._claimed: set[str] = set()
        self._image_ids: set[int | str] = set()
        self._untried_stems: dict[Path, Iterator[str]] = {}
        self._last_frame: Frame | None = None
        self._name = Path()
        self._video: VideoWriter | None = None
        self._video_start = 0.0
        self._results: IO[str] | None = None
        self._separator = "\n"
        folder.mkdir(parents=True, exist_ok=True)
        if "yolo" in formats:
            self._listed_ids = _list_classes(folder / "classes.txt", class_names)
        if "coco" in formats:
            self._results = self._free_path(Path("results.json")).open("w", encoding="utf-8")
            self._results.write("[")

    def write(self, frame: Frame, found: Result, drawn: Image.Image | None) -> None:
        if self._last_frame is None or frame.origin is not self._last_frame.origin:
            self._close_video()
            self._name = self._claim(frame.origin.name)
            while self._is_taken_by_another_video(frame):
                self._name = self._claim(frame.origin.name)
        self._last_frame = frame
        name, drawn = self._name_of(frame), drawn if "pictures" in self._formats else None
        # Labels pair with pictures by name. Under a new name, they need a picture of that name.
        needs_picture = self._writes_labels and (
            name != frame.origin.name
            or frame.origin.file is None
            or (self._has_namesake(name, is_image) and not self._is_in_place(frame))
        )
        has_picture = True
        if frame.index is not None:
            if drawn:
                self._add_to_video(frame, drawn)
            if needs_picture and not self._holds(frame) and (has_picture := self._is_free(name)):
                save_picture(Image.fromarray(frame.pixels), self._folder / name)
        elif drawn or needs_picture:
            name = self._write_still(frame, drawn or Image.fromarray(frame.pixels))

        if has_picture:
            self._write_labels(name, found)
        if self._results:
            file_name = Path(frame.source if frame.index is None else name).as_posix()
            image_id = self._free_id(self._name_of(frame))
            for item in found:
                record = coco_record(item, image_id, item.class_id, file_name)
                self._results.write(self._separator + json.dumps(record))
                self._separator = ",\n"

    def close(self) -> None:
        with ExitStack() as stack:
            stack.callback(self._close_video)
            if self._results:
                stack.enter_context(self._results).write("\n]\n")

    def _name_of(self, frame: Frame) -> Path:
        return self._name if frame.index is None else _ending(self._name, f"-{frame.index:06}.jpg")

    def _holds(self, frame: Frame) -> bool:
        """Whether an earlier job has saved this very frame."""
        path = self._folder / self._name_of(frame)
        return path.is_file() and path.read_bytes() == encode_picture(
            Image.fromarray(frame.pixels), path
        )

    def _is_taken_by_another_video(self, frame: Frame) -> bool:
        """Cameras give their files the same names."""
        is_saved = frame.index is not None and self._writes_labels
        return (
            is_saved and (self._folder / self._name_of(frame)).exists() and not self._holds(frame)
        )

    def _write_labels(self, name: Path, found: Result) -> None:
        if "voc" in self._formats and self._is_free(labels := _ending(name, ".xml")):
            write_file(self._folder / labels, voc_xml(found, name))
        if "yolo" in self._formats and self._is_free(labels := _ending(name, ".txt")):
            write_file(self._folder / labels, yolo_text(found, self._listed_ids))

    def _write_still(self, frame: Frame, picture: Image.Image) -> Path:
        """Returns the name of the picture that the labels go with: the source, if it is here."""
        name = self._name
        kept = name.suffix.lower() in _KEPT_SUFFIXES
        save_picture(picture, path := self._free_path(name if kept else _ending(name, ".jpg")))
        return name if self._is_in_place(frame) else path.relative_to(self._folder)

    def _is_in_place(self, frame: Frame) -> bool:
        """Whether the source, or a copy of it, lies where its labels go."""
        source, twin = frame.origin.file, self._folder / self._name
        if source is None or not twin.is_file():
            return False
        return twin.samefile(source) or filecmp.cmp(source, twin, shallow=False)

    def _has_namesake(self, name: Path, is_kind: Callable[[Path], bool]) -> bool:
        """Whether a file of this kind had this stem before the job began."""
        return name.stem.casefold() in self._earlier_stems(self._folder / name.parent, is_kind)

    def _add_to_video(self, frame: Frame, drawn: Image.Image) -> None:
        assert frame.time is not None
        if self._video is None:
            from yolov1.media import video_writer

            path = self._free_path(_ending(self._name, ".mp4"))
            self._video = video_writer.VideoWriter(path, frame.origin, drawn.size)
            self._video_start = frame.time if frame.origin.live else 0.0
        self._video.write(np.asarray(drawn), frame.time - self._video_start)

    def _claim(self, name: Path) -> Path:
        """The name, numbered if another source has its stem: labels pair with pictures by stem."""
        for stem in self._untried_stems.setdefault(name, numbered(name.stem)):
            if (key := str(name.parent / stem).casefold()) not in self._claimed:
                break
        self._claimed.add(key)
        return name.with_name(stem + name.suffix)

    def _free_id(self, name: Path) -> int | str:
        """Tools that read only the ids would take a/1.jpg and b/1.jpg for one picture."""
        if (image_id := image_id_of(name)) in self._image_ids:
            return name.as_posix()
        self._image_ids.add(image_id)
        return image_id

    def _free_path(self, name: Path) -> Path:
        free = name
        while os.path.lexists(self._folder / free) or (
            is_image(free) and self._has_namesake(free, _pairs_by_stem)
        ):
            free = self._claim(name)
        return self._folder / free

    def _is_free(self, name: Path) -> bool:
        """Labels under another name would belong to no picture, so they are not written."""
        if taken := os.path.lexists(self._folder / name):
            self._on_error(
                YoloError(f"{self._folder / name}: exists already, and was left as it is")
            )
        return not taken

    def _close_video(self) -> None:
        video, self._video = self._video, None
        if video and self._last_frame:
            video.close(self._last_frame.video_end)


def _stems(folder: Path, is_kind: Callable[[Path], bool]) -> set[str]:
    return {file.stem.casefold() for file in folder.glob("*") if is_kind(file)}


def _pairs_by_stem(file: Path) -> bool:
    return is_image(file) or file.suffix.lower() in (".txt", ".xml")


def _ending(name: Path, ending: str) -> Path:
    return name.with_name(name.stem + ending)


def _list_classes(path: Path, class_names: tuple[str, ...]) -> Ints:
    """Each class's id in the list. One that is there already may have gained classes."""
    names = [printable(name) for name in class_names]
    if not path.exists():
        write_file(path, "".join(f"{name}\n" for name in names))
    listed = read_lines(path)
    ids = np.arange(len(names)) if listed == names else match_classes(names, listed)
    if (ids < 0).any():
        raise YoloError(
            f"{path}: lacks the model's class '{names[ids.argmin()]}'; "
            "add it at the end, or choose another folder"
        )
    return ids
