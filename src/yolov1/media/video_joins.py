"""One clock for recordings that were joined byte for byte, each of which starts its own."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import av
from av.container import InputContainer
from av.format import Flags

_STEP_BACK_SECONDS, _STEP_ON_SECONDS = 0.5, 10  # the most that is usual within a recording


def packets_of(container: InputContainer) -> Iterator[av.Packet[Any]]:
    may_restart, joins = container.format.flags & Flags.ts_discont.value, _Joins()
    for packet in container.demux():
        if may_restart and packet.dts is not None and packet.pts is not None and packet.time_base:
            stamp, duration = (n * packet.time_base for n in (packet.dts, packet.duration or 0))
            ticks = round(joins.shift(packet.stream_index, stamp, duration) / packet.time_base)
            packet.dts, packet.pts = packet.dts + ticks, packet.pts + ticks
        yield packet


class _Place(NamedTuple):
    shift: Fraction
    end: Fraction

    def goes_on_at(self, stamp: Fraction) -> bool:
        return -_STEP_BACK_SECONDS < stamp + self.shift - self.end < _STEP_ON_SECONDS


class _Joins:
    """The tracks share each recording's shift, which keeps them in step.

    A track that comes back to where it was had only a damaged stamp, and goes on as before.
    """

    def __init__(self) -> None:
        self._latest = Fraction()
        self._places: dict[int, _Place] = {}
        self._before_jump: dict[int, _Place] = {}

    def shift(self, track: int, stamp: Fraction, duration: Fraction) -> Fraction:
        place = self._places.get(track, _Place(self._latest, stamp + self._latest))
        if not place.goes_on_at(stamp):
            known = (self._before_jump.get(track, place), place._replace(shift=self._latest))
            self._before_jump[track] = place
            if fitting := [each for each in known if each.goes_on_at(stamp)]:
                place, self._latest = fitting[0], fitting[0].shift
            elif stamp + place.shift < place.end:  # a gap, on the other hand, is kept
                self._latest = max(each.end for each in self._places.values()) - stamp
                place = place._replace(shift=self._latest)
        self._places[track] = _Place(place.shift, stamp + place.shift + duration)
        return place.shift
