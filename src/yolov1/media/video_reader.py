"""Frames from video files, cameras and network streams, through PyAV."""

import os
import sys
import threading
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from fractions import Fraction

import av
from av.container import InputContainer

from yolov1.core import limits
from yolov1.core.errors import YoloError, reason
from yolov1.media.frames import Frame, Origin
from yolov1.media.video_pixels import Decoded, check_colours, is_mirrored
from yolov1.media.video_time import Clock, end_of, stated_seconds

_SILENCE_SECONDS = 10.0  # after which a stream counts as dropped
_MISSING_SECONDS = 0.5  # of its stated length, after which a file counts as cut off
_CATCH_UP_SECONDS = 0.3  # for the frames that queued while the stream was being opened
_STREAM_OPTIONS = {"rtsp_transport": "tcp", "analyzeduration": "500000", "fpsprobesize": "3"}


def read_video(origin: Origin, target: str | int) -> Iterator[Frame]:
    """Every frame of a file; of a live source, the newest each time that one is asked for."""
    try:
        container = _open(origin, target)
    except (av.FFmpegError, IndexError, ValueError) as error:
        # Not chained: PyAV's own message holds the address, password and all.
        raise YoloError(f"{origin.source}: cannot be opened ({reason(error)})") from None
    if not container.streams.video or container.streams.video[0].codec_context is None:
        container.close()
        raise YoloError(f"{origin.source}: holds no video in a codec that FFmpeg knows")
    stream = container.streams.video[0]
    live = origin.file is None and container.duration is None
    rate, aspect = stream.average_rate or stream.guessed_rate or 30, stream.sample_aspect_ratio
    origin = replace(
        origin,
        frame_rate=float(rate),
        frames=stream.frames or None,
        live=live,
        pixel_aspect=Fraction(aspect.num, aspect.den) if aspect else None,
    )
    yield from _newest(_decode(container, origin)) if live else _decode(container, origin)


def open_file(path: os.PathLike[str]) -> InputContainer:
    # A playlist that is named like a video must not reach the network.
    return av.open(os.path.abspath(path), options={"protocol_whitelist": "file"})


def _open(origin: Origin, target: str | int) -> InputContainer:
    if origin.file:
        return open_file(origin.file)
    if isinstance(target, str):
        return av.open(target, options=_STREAM_OPTIONS, timeout=_SILENCE_SECONDS)
    if sys.platform == "darwin":
        return av.open(f"{target}:none", format="avfoundation", options={"framerate": "30"})
    if sys.platform == "win32":
        cameras = [d for d in av.enumerate_input_devices("dshow") if "video" in d.media_types]
        return av.open(f"video={cameras[target].name}", format="dshow")
    return av.open(f"/dev/video{target}", format="v4l2")


def _decode(container: InputContainer, origin: Origin) -> Generator[Frame]:
    with container:
        stream = container.streams.video[0]
        if stream.codec_context.width * stream.codec_context.height > limits.IMAGE_PIXELS:
            raise YoloError(f"{origin.source}: past the limit of {limits.IMAGE_PIXELS:,} pixels")
        clock, index, reached, damage, mirrored = Clock(container, origin), 0, 0.0, None, False
        try:
            for packet in container.demux():
                reached = max(reached, end_of(packet))
                if packet.stream is not stream:
                    continue
                try:
                    frames = stream.decode(packet)
                except av.InvalidDataError:  # the decoder recovers at the next key frame
                    frames, damage = [], damage or f"damaged at {clock.time:.1f} s"
                for frame in frames:
                    if not index:
                        check_colours(frame, origin)
                        mirrored = is_mirrored(frame)
                    clock.advance(frame, index)
                    yield Frame(origin, Decoded(frame, mirrored), index, clock.time)
                    index += 1
        except av.FFmpegError as error:
            damage = f"broke off at {clock.time:.1f} s ({reason(error)})"
        stated = stated_seconds(container)
    if origin.live:
        raise YoloError(f"{origin.source}: the stream ended after {clock.time:.1f} s")
    if reached and reached < stated - _MISSING_SECONDS:
        raise YoloError(f"{origin.source}: cut off at {clock.time:.1f} s of {stated:.1f} s")
    if damage or not index:
        raise YoloError(f"{origin.source}: {damage or 'holds no frames'}")


def _newest(frames: Generator[Frame]) -> Iterator[Frame]:
    """Read on in a thread, and drop what the consumer is too slow for."""
    changed, stop = threading.Condition(), threading.Event()
    waiting: list[Frame] = []
    failure: list[Exception] = []

    def read() -> None:
        try:
            with closing(frames):
                for frame in frames:
                    if stop.is_set():
                        return
                    with changed:
                        waiting[:] = [frame]
                        changed.notify()
        except Exception as error:  # raised again in the consumer; a live source always ends so
            with changed:
                failure.append(error)
                changed.notify()

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    reader.join(_CATCH_UP_SECONDS)
    try:
        while True:
            with changed:
                changed.wait_for(lambda: waiting or failure)
                if not waiting:
                    raise failure[0]
                frame = waiting.pop()
            yield frame
    finally:
        stop.set()
        reader.join(timeout=1)  # so that a camera is free for its next user
