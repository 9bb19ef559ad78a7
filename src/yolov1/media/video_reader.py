"""Frames from video files, cameras and network streams, through PyAV."""

import math
import os
import sys
from collections.abc import Generator, Iterator
from concurrent.futures import Future
from dataclasses import replace
from fractions import Fraction
from threading import Thread

import av
from av import AudioStream, VideoStream
from av.container import InputContainer
from av.stream import Disposition

from yolov1.core import limits
from yolov1.core.errors import YoloError, reason, report_skipped
from yolov1.media.frames import Frame, Origin
from yolov1.media.live import at_their_pace, newest
from yolov1.media.video_joins import packets_of
from yolov1.media.video_pixels import Decoded, check_colours, is_mirrored
from yolov1.media.video_time import Clock, end_of, stated_seconds

_SILENCE_SECONDS = 10.0  # after which a stream counts as dropped
_MISSING_SECONDS = 0.5  # of its stated length, after which a file counts as cut off
_MADE_UP_BYTES = 1e9  # some cameras state a huge size for an endless stream
_PLAYLISTS = ("hls", "dash")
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
    if origin.file and (tracks := _video_tracks(container)) > 1:
        report_skipped(f"{origin.source}: only the first of its {tracks} video tracks is read")
    rate, aspect = stream.average_rate or stream.guessed_rate or 30, stream.sample_aspect_ratio
    origin = replace(
        origin,
        frame_rate=float(rate),
        frames=stream.frames or None,
        live=origin.file is None and not _states_an_end(container),
        pixel_aspect=Fraction(aspect.num, aspect.den) if aspect else None,
    )
    form, frames = container.format.name, _decode(container, origin)
    if origin.live:
        yield from newest(at_their_pace(frames) if form in _PLAYLISTS else frames)
    elif origin.file is None and (form == "image2" or form.endswith("_pipe")):
        yield from (Frame(origin, frame.content) for frame in frames)  # a picture's address
    else:
        yield from frames


def open_file(path: os.PathLike[str]) -> InputContainer:
    # A playlist that is named like a video must not reach the network.
    return av.open(os.path.abspath(path), options={"protocol_whitelist": "file"})


def _open(origin: Origin, target: str | int) -> InputContainer:
    if origin.file:
        return open_file(origin.file)
    if isinstance(target, str):
        return _open_address(target)
    if sys.platform == "darwin":
        return av.open(f"{target}:none", format="avfoundation", options={"framerate": "30"})
    if sys.platform == "win32":
        cameras = [d for d in av.enumerate_input_devices("dshow") if "video" in d.media_types]
        return av.open(f"video={cameras[target].name}", format="dshow")
    return av.open(f"/dev/video{target}", format="v4l2")


def _open_address(address: str) -> InputContainer:
    """In a thread: while PyAV waits for the network, it swallows Ctrl-C."""
    opened = Future[InputContainer]()

    def open_it() -> None:
        try:
            opened.set_result(av.open(address, options=_STREAM_OPTIONS, timeout=_SILENCE_SECONDS))
        except Exception as error:  # raised again in the caller
            opened.set_exception(error)

    Thread(target=open_it, daemon=True).start()
    return opened.result()


def _video_tracks(container: InputContainer) -> int:
    """Dash cameras may write one for each lens. A cover picture is none."""
    return sum(Disposition.attached_pic not in each.disposition for each in container.streams.video)


def _states_an_end(container: InputContainer) -> bool:
    has_size = 0 < (container.size or 0) < _MADE_UP_BYTES
    may_be_file = container.format.name not in (*_PLAYLISTS, "mpjpeg")
    return (has_size and may_be_file) or container.duration is not None


def _decode(container: InputContainer, origin: Origin) -> Generator[Frame]:
    with container:
        stream = container.streams.video[0]
        if stream.codec_context.width * stream.codec_context.height > limits.IMAGE_PIXELS:
            raise YoloError(f"{origin.source}: past the limit of {limits.IMAGE_PIXELS:,} pixels")
        clock, index, last, damage, mirrored = Clock(container, origin), 0, None, None, False
        reached, track_ends = -math.inf, dict[int, float]()
        try:
            for packet in packets_of(container):
                reached = max(reached, end := end_of(packet))
                is_played = isinstance(packet.stream, AudioStream | VideoStream)
                if is_played and math.isfinite(end) and not packet.is_discard:
                    track_ends[packet.stream_index] = end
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
                        if origin.pixel_aspect and Decoded(frame).turns % 2:
                            origin = replace(origin, pixel_aspect=1 / origin.pixel_aspect)
                    clock.advance(frame, index)
                    yield (last := Frame(origin, Decoded(frame, mirrored), index, clock.time))
                    index += 1
        except av.FFmpegError as error:
            damage = f"broke off at {clock.time:.1f} s ({reason(error)})"
        stated = stated_seconds(container)
    if origin.live:
        raise YoloError(f"{origin.source}: the stream ended after {clock.time:.1f} s")
    if last and track_ends:
        last.video_end = max(track_ends.values()) - clock.start
    # A clock that is about to wrap round starts below 0.
    if -math.inf < reached - min(clock.start, 0) < stated - _MISSING_SECONDS:
        raise YoloError(f"{origin.source}: cut off at {clock.time:.1f} s of {stated:.1f} s")
    if damage or not index:
        raise YoloError(f"{origin.source}: {damage or 'holds no frames'}")
