"""When a video's frames are shown, and how long it says that it is."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from time import monotonic
from typing import Any

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Stream

from yolov1.media.frames import Origin

_WITHOUT_CLOCK = ("mpjpeg", "mjpeg")  # FFmpeg takes these for 25 frames a second
_RESTART_SECONDS = 0.5  # a longer step back in time begins another recording


class Clock:
    """The frames' times, in seconds from the start."""

    def __init__(self, container: InputContainer, origin: Origin) -> None:
        self.time = 0.0
        self._format, self._origin, self._opened = container.format.name, origin, monotonic()
        self.start = (container.start_time or 0) / av.time_base

    def advance(self, frame: av.VideoFrame, index: int) -> None:
        stamp = frame.time
        if self._format == "avi":  # it times only the decoding, which leads by a few frames
            stamp = None if frame.dts is None else float(frame.dts * (frame.time_base or 0))
            self.start = self.start if index else stamp or 0
        if self._origin.live and self._format in _WITHOUT_CLOCK:
            self.time = monotonic() - self._opened
        elif stamp is not None:
            self.time = stamp - self.start
        elif index:
            self.time += 1 / (self._origin.frame_rate or 30)


def packets_of(container: InputContainer) -> Iterator[av.Packet[Any]]:
    """On one clock, though recordings that were joined byte for byte each start their own."""
    may_restart = container.format.flags & Flags.ts_discont.value
    # The tracks share each recording's shift, which keeps them in step.
    shifts, recording, ends = [Fraction()], Counter[int](), dict[int, Fraction]()
    for packet in container.demux():
        if may_restart and packet.dts is not None and packet.pts is not None and packet.time_base:
            track, stamp = packet.stream_index, packet.dts * packet.time_base
            behind = ends.get(track, stamp) - stamp
            if behind - shifts[recording[track]] > _RESTART_SECONDS:
                recording[track] += 1
                if recording[track] == len(shifts):
                    shifts.append(behind)
            shift = round(shifts[recording[track]] / packet.time_base)
            packet.dts, packet.pts = packet.dts + shift, packet.pts + shift
            ends[track] = (packet.dts + (packet.duration or 0)) * packet.time_base
        yield packet


def end_of(packet: av.Packet[Any]) -> float:
    if packet.pts is None or not packet.time_base or _is_timecode(packet.stream):
        return 0
    return float((packet.pts + (packet.duration or 0)) * packet.time_base)


def stated_seconds(container: InputContainer) -> float:
    stream, seconds = container.streams.video[0], (container.duration or 0) / av.time_base
    if container.format.name == "avi":  # FFmpeg shortens its duration to fit the file's size
        return max(seconds, float(stream.frames * (stream.time_base or 0)))
    if any(map(_is_timecode, container.streams)):
        return min(seconds, float((stream.duration or 0) * (stream.time_base or 0)))
    return seconds


def _is_timecode(stream: Stream | None) -> bool:
    """Cameras write one packet for the whole clip, which says nothing of how much of it is left."""
    return stream is not None and stream.type == "data" and stream.frames == 1
