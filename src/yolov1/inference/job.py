"""A whole `detect` command: detecting, printing, drawing and writing, all at once."""

import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from PIL import Image

from yolov1.core.errors import YoloError
from yolov1.core.terminal import count_of, progress_bar, say
from yolov1.inference.detector import Detector
from yolov1.inference.formats import json_line, summary
from yolov1.inference.output_folder import OutputFolder
from yolov1.inference.result import Result
from yolov1.media.frames import Frame
from yolov1.media.sources import Input, find_inputs
from yolov1.media.window import Window

_WRITES_BEHIND = 3
_SUMMARY_SECONDS = 1.0  # of video between two printed lines
_LOG_SECONDS = 10.0


def run_job(
    detector: Detector,
    sources: Sequence[str],
    out: Path | None,
    formats: Collection[str],
    show: bool,
    as_json: bool,
) -> bool:
    """Returns whether every part succeeded."""
    failures = []

    def fail(error: YoloError) -> None:
        failures.append(error)
        say(f"error: {error}")

    if out and out.is_file():
        raise YoloError(f"{out}: is a file; --out needs a folder")
    # Listed before any output appears among them.
    inputs = [item for source in sources for item in _inputs_apart_from(out, source, fail)]
    if not inputs:
        return False
    with ExitStack() as stack:
        window = stack.enter_context(closing(Window())) if show else None
        write = (
            stack.enter_context(_writing(out, formats, detector.class_names, fail)) if out else None
        )
        meter = _Meter(inputs, stack.enter_context(progress_bar("detecting", shown=not show)))
        for frame, found in stack.enter_context(closing(detector.stream_inputs(inputs, fail))):
            meter.count(frame)
            if as_json or meter.is_worth_a_line(frame):
                print((json_line if as_json else summary)(frame, found), flush=True)
            drawn = None
            if window:
                window.show(
                    drawn := found.draw(frame.pixels), f"{meter.recent_rate():.0f} frames/s"
                )
            if write:
                write(frame, found, drawn)
            if window and not window.is_open:
                break
        if window and meter.frames and frame.index is None:
            window.wait()
    if meter.frames > 1:
        say(meter.describe())
    if out and meter.frames:
        say(f"Results are in {out}")
    return not failures


def _inputs_apart_from(
    out: Path | None, source: str, on_error: Callable[[YoloError], None]
) -> list[Input]:
    """An output folder inside the source holds earlier results, with boxes drawn on them."""
    inputs = list(find_inputs(source, on_error))
    if not (out and inputs and (file := inputs[0].origin.file)):
        return inputs
    root = file.parents[len(inputs[0].origin.name.parts) - 1].resolve()  # names start from it
    if root not in out.resolve().parents:
        return inputs
    inside = out.resolve().relative_to(root)
    kept = [item for item in inputs if not item.origin.name.is_relative_to(inside)]
    if len(kept) < len(inputs):
        say(f"Passing over {count_of(len(inputs) - len(kept), 'file')} in {out}, the output folder")
    return kept


@contextmanager
def _writing(
    out: Path,
    formats: Collection[str],
    class_names: tuple[str, ...],
    fail: Callable[[YoloError], None],
) -> Iterator[Callable[[Frame, Result, Image.Image | None], None]]:
    """Draw and write in a second thread. Whatever stops the job, what was done is written whole."""
    pending: deque[Future[None]] = deque()

    def draw_and_write(frame: Frame, found: Result, drawn: Image.Image | None) -> None:
        if drawn is None and "pictures" in formats:
            drawn = found.draw(frame.pixels)
        folder.write(frame, found, drawn)

    def submit(frame: Frame, found: Result, drawn: Image.Image | None) -> None:
        pending.append(thread.submit(draw_and_write, frame, found, drawn))
        if len(pending) > _WRITES_BEHIND:
            pending.popleft().result()

    with (
        closing(OutputFolder(out, formats, class_names, fail)) as folder,
        ThreadPoolExecutor(1) as thread,
    ):
        yield submit
        for write in pending:
            write.result()


class _Meter:
    """Counts frames, and reports progress on the bar or, now and then, in a line."""

    def __init__(self, inputs: Sequence[Input], show: Callable[[float | None, str], None]) -> None:
        self.frames = self._inputs_begun = 0
        self._inputs, self._show = len(inputs), show
        self._noun = "frame" if any(item.is_video for item in inputs) else "picture"
        self._start = self._logged = time.monotonic()
        self._recent = deque([self._start], maxlen=30)
        self._printed_time = 0.0

    def count(self, frame: Frame) -> None:
        self.frames += 1
        self._inputs_begun += not frame.index
        self._recent.append(now := time.monotonic())
        left_of_this = (
            0.0 if frame.index is None else 1 - frame.index / (frame.origin.frames or float("inf"))
        )
        share = None if frame.origin.live else (self._inputs_begun - left_of_this) / self._inputs
        self._show(share, f"{self.recent_rate():.0f} {self._noun}s/s")
        if now > self._logged + _LOG_SECONDS:
            self._logged = now
            say(self.describe())

    def is_worth_a_line(self, frame: Frame) -> bool:
        if frame.time is not None:
            if frame.index and abs(frame.time - self._printed_time) < _SUMMARY_SECONDS:
                return False
            self._printed_time = frame.time
        return True

    def recent_rate(self) -> float:
        return (len(self._recent) - 1) / max(self._recent[-1] - self._recent[0], 1e-6)

    def describe(self) -> str:
        seconds = max(time.monotonic() - self._start, 1e-6)
        done = count_of(self.frames, self._noun)
        return f"{done} in {seconds:.1f} s, {self.frames / seconds:.0f} a second"
