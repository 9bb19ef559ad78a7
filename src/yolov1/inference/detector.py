"""The detector: a model, its thresholds, and the way from a picture to boxes."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from functools import partial
from itertools import groupby

import numpy as np

from yolov1.core.arrays import Pixels
from yolov1.core.classes import class_ids_called
from yolov1.core.detections import Detections
from yolov1.core.errors import DeviceError, YoloError, raise_error, skip
from yolov1.core.files import PathLike
from yolov1.core.grid import GridPrediction, select
from yolov1.core.machine import map_in_threads
from yolov1.inference.result import Result
from yolov1.inference.runtime import open_runtime
from yolov1.inference.tiling import Window, merge_tiles, tile_windows
from yolov1.media.frames import Content, Frame, Still
from yolov1.media.images import ImageLike
from yolov1.media.resize import resize
from yolov1.media.sources import Input, Sources, find_inputs, is_single


class Detector:
    """Finds objects in pictures. One detector may be shared between threads.

    Args:
        model: A model's folder, `.onnx` file or `.safetensors` file; the bundled model if None.
        conf: Keep scores above this. The default is the model's own.
        iou: Of two boxes of a class that overlap by more than this, keep the better.
            Most models allow 0.7, and lower the other's score for less.
        classes: Keep only these classes, by name.
        tile: Also look at overlapping tiles, for small objects in large pictures.
        device: `cpu`, `cuda` or `cuda:N`; if None, a card if PyTorch finds one.
    """

    def __init__(
        self,
        model: PathLike | None = None,
        *,
        conf: float | None = None,
        iou: float | None = None,
        classes: Iterable[str] | None = None,
        tile: bool = False,
        device: str | None = None,
    ) -> None:
        for name, value in (("conf", conf), ("iou", iou)):
            if value is not None and not 0 <= value <= 1:
                raise YoloError(f"{name} must lie between 0 and 1, not {value}")
        self._runtime = open_runtime(model, device)
        self.spec = self._runtime.spec
        self.class_names = self.spec.class_names
        self.conf = self.spec.conf if conf is None else conf
        self.iou = self.spec.largest_iou if iou is None else iou
        # Each tile that sees an object gives it a box, and those do not lower each other's scores.
        self._iou_between_tiles = self.spec.iou if iou is None else iou
        self.tile = tile
        classes = [classes] if isinstance(classes, str) else classes
        self._wanted = None if classes is None else class_ids_called([*classes], self.class_names)

    def __call__(self, image: ImageLike) -> Result:
        """Detect in a path, a PIL image or an RGB array."""
        return self._detect(Still(image), in_parallel=False)

    def predict_grid(self, image: ImageLike) -> GridPrediction:
        """The network's prediction for each cell, before threshold and NMS."""
        return self._runtime.predict(
            Still(image).resized(self.spec.input_size, self.spec.resize)[0]
        )

    def stream(
        self, sources: Sources, on_error: Callable[[YoloError], None] | None = None
    ) -> Generator[tuple[Frame, Result]]:
        """Detect in files, folders, patterns, videos, cameras or streams, in order, on all cores.

        What cannot be read is passed to `on_error` and skipped. Without `on_error`, it is a
        warning if it is one of several, and otherwise an exception.
        """
        inputs: Iterable[Input]
        if is_single(sources):
            inputs = list(find_inputs(sources, on_error or raise_error))
            on_error = on_error or (raise_error if len(inputs) == 1 else skip)
        else:
            inputs = find_inputs(sources, on_error := on_error or skip)
        return self.stream_inputs(inputs, on_error)

    def stream_inputs(
        self, inputs: Iterable[Input], on_error: Callable[[YoloError], None]
    ) -> Generator[tuple[Frame, Result]]:
        """`stream`, for a caller that has found its inputs already."""
        is_one_still = isinstance(inputs, list) and len(inputs) == 1 and not inputs[0].is_video
        for is_remote, group in groupby(
            inputs, lambda item: item.is_video and not item.origin.file
        ):
            # Working ahead on a live source would only add delay. Tiles are shared out themselves.
            ahead = not (is_remote or self.tile or is_one_still)
            if is_remote:
                self(np.zeros((1, 1, 3), np.uint8))  # so that no live frame waits for compiling
            attempt = partial(self._attempt, in_parallel=ahead)
            with closing(_frames(group)) as frames:
                for outcome in map_in_threads(attempt, frames) if ahead else map(attempt, frames):
                    if isinstance(outcome, YoloError):
                        on_error(outcome)
                    else:
                        yield outcome

    def _attempt(
        self, frame: Frame | YoloError, in_parallel: bool
    ) -> tuple[Frame, Result] | YoloError:
        if isinstance(frame, YoloError):
            return frame
        try:
            return frame, self._detect(frame.content, in_parallel)
        except DeviceError:
            raise
        except YoloError as error:
            return error

    def _detect(self, content: Content, in_parallel: bool) -> Result:
        if self.tile:
            pixels = content.pixels()
            size_px = pixels.shape[1], pixels.shape[0]
            found = self._find_in_tiles(pixels, tile_windows(size_px, max(self.spec.input_size)))
        elif self._runtime.stretches and isinstance(content, Still) and not in_parallel:
            pixels, size_px = content.enough_for(self.spec.input_size)
            found = self._find(pixels, size_px, in_parallel)
        else:
            pixels, size_px = content.resized(self.spec.input_size, self.spec.resize)
            found = self._find(pixels, size_px, in_parallel)
        if self._wanted is not None:
            found = found[np.isin(found.class_ids, self._wanted)]
        image = content.image if isinstance(content, Still) else None
        return Result(found.xyxy, found.scores, found.class_ids, self.class_names, size_px, image)

    def _find(self, pixels: Pixels, size_px: tuple[int, int], in_parallel: bool) -> Detections:
        grid = self._runtime.predict(pixels, in_parallel)
        return select(grid, size_px, self.class_names, self.conf, self.iou, self.spec.voting)

    def _find_in_tiles(self, pixels: Pixels, windows: list[Window]) -> Detections:
        def find(window: Window) -> Detections:
            left, top, right, bottom = window
            tile = resize(pixels[top:bottom, left:right], self.spec.input_size, self.spec.resize)
            return self._find(tile, (right - left, bottom - top), in_parallel=True)

        return merge_tiles(windows, list(map_in_threads(find, windows)), self._iou_between_tiles)


def _frames(inputs: Iterable[Input]) -> Generator[Frame | YoloError]:
    """Errors travel with the frames, so that they are reported in order."""
    for item in inputs:
        try:
            yield from item.frames()
        except YoloError as error:
            yield error
