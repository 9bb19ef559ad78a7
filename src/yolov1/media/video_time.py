"""When a video's frames are shown, and how long it says that it is."""

import math
from time import monotonic
from typing import Any

import av
from av.container import InputContainer
from av.stream import Stream

from yolov1.media.frames import Origin

_WITHOUT_CLOCK = ("mpjpeg", "mjpeg")  # FFmpeg takes these for 25 frames a second
_MISSING_SECONDS = 0.5  # of its stated length, after which a file counts as cut off


class Clock:
    """The frames' times, in seconds from the start."""

    def __init__(self, container: InputContainer, origin: Origin) -> None:
        self.time = 0.0
        self._format, self._origin, self._opened = container.format.name, origin, monotonic()
        self._start = start_of(container)

    def advance(self, frame: av.VideoFrame, index: int) -> None:
        stamp = frame.time
        if self._format == "avi":  # it times only the decoding, which leads by a few frames
            stamp = None if frame.dts is None else float(frame.dts * (frame.time_base or 0))
            self._start = self._start if index else stamp or 0
        if self._origin.live and self._format in _WITHOUT_CLOCK:
            self.time = monotonic() - self._opened
        elif stamp is not None:
            self.time = stamp - self._start
        elif index:
            self.time += 1 / (self._origin.frame_rate or 30)


class Length:
    """How far a video's packets reach, beside how long it says that it is."""

    def __init__(self, container: InputContainer) -> None:
        self.stated = _stated_seconds(container)
        self._start = start_of(container)
        self._reached, self._track_ends = -math.inf, dict[int, float]()

    def add(self, packet: av.Packet[Any]) -> None:
        if packet.pts is None or not packet.time_base or _is_timecode(packet.stream):
            return
        end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
        self._reached = max(self._reached, end)
        if isinstance(packet.stream, av.AudioStream | av.VideoStream) and not packet.is_discard:
            self._track_ends[packet.stream_index] = end

    def played_seconds(self) -> float | None:
        return max(self._track_ends.values()) - self._start if self._track_ends else None

    def is_cut_off(self) -> bool:
        # A clock that is about to wrap round starts below 0.
        return -math.inf < self._reached - min(self._start, 0) < self.stated - _MISSING_SECONDS


def start_of(container: InputContainer) -> float:
    return (container.start_time or 0) / av.time_base


def _stated_seconds(container: InputContainer) -> float:
    stream, seconds = container.streams.video[0], (container.duration or 0) / av.time_base
    if container.format.name == "avi":  # FFmpeg shortens its duration to fit the file's size
        return max(seconds, float(stream.frames * (stream.time_base or 0)))
    if any(map(_is_timecode, container.streams)):
        return min(seconds, float((stream.duration or 0) * (stream.time_base or 0)))
    return seconds


def _is_timecode(stream: Stream | None) -> bool:
    """Cameras write one packet for the whole clip, which says nothing of how much of it is left."""
    return stream is not None and stream.type == "data" and stream.frames == 1
