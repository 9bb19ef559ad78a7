"""A decoded video frame as upright RGB pixels."""

import threading
from dataclasses import dataclass

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from yolov1.core.arrays import Pixels
from yolov1.core.errors import YoloError
from yolov1.core.spec import Resize
from yolov1.media.frames import Origin
from yolov1.media.resize import resize


class _Converters(threading.local):
    """FFmpeg's scalers take longer to set up than to run, and serve one thread each."""

    def __init__(self) -> None:
        self.full, self.shrink, self.small = (VideoReformatter() for _ in range(3))


_CONVERTERS = _Converters()


@dataclass(frozen=True)
class Decoded:
    frame: av.VideoFrame
    mirrored: bool = False

    @property
    def turns(self) -> int:
        return round(self.frame.rotation / 90) % 4

    def pixels(self) -> Pixels:
        return self._upright(_CONVERTERS.full.reformat(self.frame, format="rgb24", threads=1))

    def resized(self, size_px: tuple[int, int], method: Resize) -> tuple[Pixels, tuple[int, int]]:
        order = -1 if self.turns % 2 else 1
        own_width, own_height = (self.frame.width, self.frame.height)[::order]
        if method != "stretch":
            return resize(self.pixels(), size_px, method), (own_width, own_height)
        width, height = size_px[::order]
        small = self.frame
        if small.format.name.startswith("yuv") and small.width >= 2 * width:
            # Two steps take two thirds of the time of one.
            small = _CONVERTERS.shrink.reformat(small, width, height, threads=1)
        small = _CONVERTERS.small.reformat(small, width, height, "rgb24", threads=1)
        return self._upright(small), (own_width, own_height)

    def _upright(self, rgb: av.VideoFrame) -> Pixels:
        pixels = rgb.to_ndarray()[:: -1 if self.mirrored else 1]
        return np.ascontiguousarray(np.rot90(pixels, self.turns), dtype=np.uint8)


def is_mirrored(frame: av.VideoFrame) -> bool:
    if (data := frame.side_data.get("DISPLAYMATRIX")) is None:
        return False
    return bool(np.linalg.det(np.frombuffer(bytes(data), np.int32).reshape(3, 3)[:2, :2]) < 0)


def check_colours(frame: av.VideoFrame, origin: Origin) -> None:
    """Here, so that a video fails once and not at every frame."""
    try:
        VideoReformatter().reformat(frame, frame.width, 16, "rgb24", threads=1)
    except av.FFmpegError as error:
        raise YoloError(f"{origin.source}: FFmpeg cannot turn its colours into RGB") from error
