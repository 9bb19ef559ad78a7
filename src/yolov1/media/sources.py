"""From what a user names (files, folders, patterns, cameras, addresses) to frames."""

import glob
import os
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
from PIL import Image

from yolov1.core.errors import YoloError, needs_extra, report_skipped
from yolov1.core.files import walk_files
from yolov1.media.frames import Frame, Origin, Still
from yolov1.media.images import ImageLike, has_more_pages, is_image, is_video, read_image

type Source = ImageLike | int
type Sources = Source | Iterable[Source]

_ADDRESS = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
_SECRET = re.compile(
    r"((?:pas|ps?w|token|key|secret|auth|sig|credential)[\w-]*=|\bp=)[^&;]*", re.IGNORECASE
)
_LOGIN = re.compile(r"[^/\\:]{2,}:.*@")  # of an address that was typed without its scheme


class Input(NamedTuple):
    """One still or one video, not opened yet."""

    origin: Origin
    target: Source
    is_video: bool = False

    def frames(self) -> Generator[Frame]:
        if not self.is_video and not isinstance(self.target, int):
            if self.origin.file and has_more_pages(self.origin.file):
                report_skipped(f"{self.origin.source}: only the first of its pages is read")
            yield Frame(self.origin, Still(self.target))
            return
        with needs_extra("video", f"{self.origin.source}: reading video"):
            from yolov1.media.video_reader import read_video
        yield from read_video(
            self.origin, self.target if isinstance(self.target, int) else str(self.target)
        )


def is_single(sources: Sources) -> bool:
    return isinstance(sources, str | bytes | os.PathLike | int | Image.Image | np.ndarray)


def find_inputs(sources: Sources, on_error: Callable[[YoloError], None]) -> Iterator[Input]:
    several = cast("Iterable[Source]", [sources] if is_single(sources) else sources)
    for number, source in enumerate(several):
        try:
            yield from _inputs(source, number)
        except YoloError as error:
            on_error(error)


def without_password(address: str) -> str:
    scheme, _, rest = address.partition("://")
    start, *path = re.split("([/?])", rest, maxsplit=1)
    masked = start + _SECRET.sub(r"\1***", "".join(path))
    # Up to the last "@": people type passwords with "@" and "/" in them.
    return f"{scheme}://" + masked.rpartition("@")[2]


def _inputs(source: Source, number: int) -> list[Input]:
    if isinstance(source, int) or (
        isinstance(source, str) and source.isdecimal() and not os.path.exists(source)
    ):
        return [Input(Origin(f"camera {source}", Path(f"camera-{source}")), int(source), True)]
    if not isinstance(source, str | os.PathLike):
        pixels = read_image(source).pixels.copy()  # a generator may fill the same buffer again
        return [Input(Origin(f"picture {number}", Path(f"picture-{number}")), pixels)]
    if isinstance(source, str) and _ADDRESS.match(source):
        return [Input(Origin(without_password(source), Path("stream")), source, True)]

    path = Path(source)
    if path.is_dir():
        root, files = path, [file for file in walk_files(path) if _is_media(file)]
    elif path.exists():
        root, files = path.parent, [path]
    elif _LOGIN.match(str(path)):
        raise YoloError("an address must start with its scheme, such as rtsp://")
    elif re.search(r"[*?[]", str(path)):
        # A folder that exists is no pattern, even with brackets in its name.
        root = next(filter(Path.is_dir, path.parents), Path(path.anchor))
        names = glob.glob(str(path.relative_to(root)), root_dir=root, recursive=True)
        matches = (root / name for name in sorted(names))
        files = [file for file in matches if _is_media(file) and file.is_file()]
    else:
        raise YoloError(f"{path}: no such file or folder")
    if not files:
        raise YoloError(f"{path}: found no pictures or videos")
    depth = len(root.parts)
    return [
        Input(
            Origin(str(file), Path(*(part for part in file.parts[depth:] if part != "..")), file),
            file,
            is_video(file),
        )
        for file in files
    ]


def _is_media(file: Path) -> bool:
    return is_image(file) or is_video(file)
