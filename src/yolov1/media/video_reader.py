"""Frames from video files, cameras and network streams, through PyAV."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from fractions import Fraction

import av
from av.container import InputContainer
from av.stream import Disposition

from yolov1.core import limits
from yolov1.core.errors import YoloError, reason, report_skipped
from yolov1.media.frames import Frame, Origin
from yolov1.media.live import at_their_pace, newest
from yolov1.media.video_joins import packets_of
from yolov1.media.video_opening import open_video
from yolov1.media.video_pixels import Decoded, check_colours, is_mirrored
from yolov1.media.video_time import Clock, Length

_MADE_UP_BYTES = 1e9  # some cameras state a huge size for an endless stream
_PLAYLISTS = ("hls", "dash")


def read_video(origin: Origin, target: str | int) -> Iterator[Frame]:
    """Every frame of a file; of a live source, the newest each time that one is asked for."""
    container = open_video(origin, target)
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
        clock, length = Clock(container, origin), Length(container)
        index, last, damage, mirrored = 0, None, None, False
        try:
            for packet in packets_of(container):
                length.add(packet)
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
    if origin.live:
        raise YoloError(f"{origin.source}: the stream ended after {clock.time:.1f} s")
    if last:
        last.video_end = length.played_seconds()
    if length.is_cut_off():
        raise YoloError(f"{origin.source}: cut off at {clock.time:.1f} s of {length.stated:.1f} s")
    if damage or not index:
        raise YoloError(f"{origin.source}: {damage or 'holds no frames'}")
