"""H.264 in MP4, as browsers play it, with the source's timing and sound."""

import math
import os
from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from yolov1.core.arrays import Pixels
from yolov1.core.errors import YoloError, reason, report_skipped
from yolov1.media.frames import Origin
from yolov1.media.video_joins import packets_of
from yolov1.media.video_opening import open_file
from yolov1.media.video_time import start_of

_TICK = Fraction(1, 90_000)
_SOUND_RATE = 48_000
_HELD_SECONDS = 0.5  # a last frame that stays for longer is written again at the end
# A recording cannot be made again, so it is written in parts that outlast a crash.
_RECORDING = {"movflags": "+hybrid_fragmented", "frag_duration": "1000000", "flush_packets": "1"}
_BT709 = 1  # FFmpeg's number for its matrix, primaries and transfer curve alike


class VideoWriter:
    def __init__(self, path: Path, origin: Origin, size_px: tuple[int, int]) -> None:
        self._path, self._last_tick, self._converter = path, -1, VideoReformatter()
        path.parent.mkdir(parents=True, exist_ok=True)
        layout = _RECORDING if origin.live else {"movflags": "+faststart"}
        self._file = av.open(os.path.abspath(path), "w", "mp4", options=layout)
        rate = Fraction(origin.frame_rate or 30).limit_denominator(1001)
        options = {"preset": "superfast", "crf": "22", "bf": "0"}
        self._video = self._file.add_stream("libx264", rate, options)
        encoder = self._video.codec_context
        encoder.width, encoder.height = (side + side % 2 for side in size_px)  # 4:2:0 needs even
        encoder.pix_fmt, encoder.time_base, encoder.thread_type = "yuv420p", _TICK, "FRAME"
        encoder.colorspace = encoder.color_primaries = encoder.color_trc = _BT709
        if origin.pixel_aspect:
            encoder.sample_aspect_ratio = origin.pixel_aspect
        self._sound = _sound_of(origin.file)
        self._next_sound = next(self._sound, None)
        if self._next_sound:
            self._audio = self._file.add_stream("aac", _SOUND_RATE, layout="stereo")
        self._has_sound = self._next_sound is not None
        self._frame_seconds = float(1 / rate)
        self._last_frame: av.VideoFrame | None = None

    def write(self, pixels: Pixels, time: float) -> None:
        height, width, _ = pixels.shape
        if height % 2 or width % 2:
            pixels = np.pad(pixels, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
        self._last_frame = self._converter.reformat(
            # A copy: the scaler reads past the last row, and only FFmpeg's buffers have room.
            av.VideoFrame.from_ndarray(pixels, "rgb24"),
            self._video.codec_context.width,
            self._video.codec_context.height,
            "yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        with self._naming_errors():
            self._encode(self._last_frame, time)

    def close(self, end: float | None = None) -> None:
        """With the source's `end`: a screen recorder writes no frames while the screen is still."""
        with closing(self._sound), self._naming_errors(), self._file:
            if end and self._last_frame:
                if end > self._last_tick * _TICK + self._frame_seconds + _HELD_SECONDS:
                    self._encode(self._last_frame, end - self._frame_seconds)
                self._write_sound(until=end)
            self._file.mux(self._video.encode())
            if self._has_sound:
                self._file.mux(self._audio.encode())

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise YoloError(f"{self._path}: cannot be written ({reason(error)})") from error

    def _encode(self, frame: av.VideoFrame, time: float) -> None:
        frame.pts = self._last_tick = max(round(time / _TICK), self._last_tick + 1)
        frame.time_base = _TICK
        self._file.mux(self._video.encode(frame))
        self._write_sound(until=time + self._frame_seconds)

    def _write_sound(self, until: float) -> None:
        while self._next_sound and (self._next_sound.time or 0) < until:
            self._file.mux(self._audio.encode(self._next_sound))
            self._next_sound = next(self._sound, None)


def _sound_of(file: Path | None) -> Generator[av.AudioFrame]:
    """The first sound track, on the clock of the frames."""
    if file is None:
        return
    with open_file(file) as source:
        if source.streams.audio and not source.streams.audio[0].codec_context:
            report_skipped(f"{file}: its sound is in an unknown codec: left out")
            return
        start, last = start_of(source), -math.inf
        resamplers = defaultdict[object, av.AudioResampler](
            lambda: av.AudioResampler("fltp", "stereo", _SOUND_RATE)
        )
        for decoded in _decoded_sound(source):
            form = decoded.format.name, decoded.layout.name, decoded.rate  # broadcasts change it
            for frame in resamplers[form].resample(decoded):
                if frame.time is not None and frame.time > last:
                    last = frame.time
                    frame.pts = round((last - start) * _SOUND_RATE)
                    frame.time_base = Fraction(1, _SOUND_RATE)
                    yield frame


def _decoded_sound(source: InputContainer) -> Iterator[av.AudioFrame]:
    """A damaged packet leaves a gap. A file that breaks off is the frame reader's to report."""
    with suppress(av.FFmpegError):
        for stream in source.streams.audio[:1]:
            for packet in packets_of(source):
                if packet.stream is stream:
                    with suppress(av.FFmpegError):
                        yield from stream.decode(packet)
