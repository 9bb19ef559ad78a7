"""Decoding a colour JPEG, on all cores if it has restart markers and is wanted at a reduced size.

Nearly all of the time goes into Huffman codes, which can only be read in order. But phones start
them afresh every row or so, and there a file can be cut into strips that are JPEGs themselves.
"""

import math
import struct
import threading
from functools import partial
from itertools import pairwise

import numpy as np
import simplejpeg

from yolov1.core.arrays import Ints, Pixels
from yolov1.core.machine import map_in_threads, usable_cores

_BASELINE_FRAME, _FIRST_RESTART, _END, _SCAN, _RESTART_INTERVAL = 0xC0, 0xD0, 0xD9, 0xDA, 0xDD
_RESTART_CYCLE = 8  # markers count from 0 to 7, and a strip's must start with 0
_LEAST_STRIP_BYTES = 2**17  # a millisecond's work, which pays for a thread
# Pixels a unit, by the components' sampling: 4:4:4, 4:2:2 and 4:2:0. Others may blend rows.
_UNIT_SIZES: dict[tuple[int, ...], tuple[int, int]] = {
    (0x11, 0x11, 0x11): (8, 8),
    (0x21, 0x11, 0x11): (16, 8),
    (0x22, 0x11, 0x11): (16, 16),
}
_LEAST_WIDTH_PX = 8  # the decoder tells the reduction from the width


def decode_jpeg(content: bytes, size_px: tuple[int, int]) -> Pixels:
    """`size_px` is the picture's own, or a half, a quarter or an eighth. A flaw is a ValueError."""
    width, height = size_px
    # Callers in other threads have shared out the cores already.
    cores = usable_cores() if threading.current_thread() is threading.main_thread() else 1
    count = min(cores, len(content) // _LEAST_STRIP_BYTES)
    if count > 1 and (strips := _cut(content, count, width)):
        decode = partial(simplejpeg.decode_jpeg, min_width=width, min_height=1)
        return np.concatenate(list(map_in_threads(decode, strips)))
    return simplejpeg.decode_jpeg(content, min_width=width, min_height=height)


def _cut(content: bytes, count: int, decoded_width: int) -> list[bytes]:
    """Up to `count` strips from top to bottom, or none if they would not give the same pixels."""
    segments, scan_start = _read_header(content)
    if not segments.keys() >= {_BASELINE_FRAME, _RESTART_INTERVAL, _SCAN}:
        return []
    height_at = segments[_BASELINE_FRAME] + 1
    height, width, *sampling = struct.unpack_from(">HH" + 3 * "xxB", content, height_at)
    (interval,) = struct.unpack_from(">H", content, segments[_RESTART_INTERVAL])
    is_reduced = _LEAST_WIDTH_PX <= decoded_width < width  # at full size, rows blend their colours
    if not (is_reduced and interval and tuple(sampling) in _UNIT_SIZES):
        return []
    unit_width, unit_height = _UNIT_SIZES[tuple(sampling)]
    columns, rows = math.ceil(width / unit_width), math.ceil(height / unit_height)
    ends = _interval_ends(content, scan_start)
    if len(ends) != math.ceil(rows * columns / interval):
        return []

    starts = [scan_start, *(ends + 2)]
    step = math.lcm(_RESTART_CYCLE * interval, columns) // columns
    cuts = {step * round(rows * number / count / step) for number in range(count)}
    strips = []
    for top, bottom in pairwise([*sorted(cut for cut in cuts if cut < rows), rows]):
        height_px = min(bottom * unit_height, height) - top * unit_height
        first, last = top * columns // interval, (bottom * columns - 1) // interval
        header = content[:height_at], height_px.to_bytes(2), content[height_at + 2 : scan_start]
        scan = memoryview(content)[starts[first] : ends[last]]
        strips.append(b"".join([*header, scan, bytes([0xFF, _END])]))
    return strips


def _read_header(content: bytes) -> tuple[dict[int, int], int]:
    """Where the data of each kind of segment starts, and where the codes do."""
    segments, position = dict[int, int](), 2
    while _SCAN not in segments and position + 4 <= len(content) and content[position] == 0xFF:
        kind, length = struct.unpack_from(">xBH", content, position)
        segments[kind] = position + 4
        position += 2 + length
    return segments, position


def _interval_ends(content: bytes, scan_start: int) -> Ints:
    """The places of the restart markers and of the last one, or none unless that ends the picture.

    Further pictures may follow it, such as a phone's depth map.
    """
    data = np.frombuffer(content, np.uint8)
    places = scan_start + np.flatnonzero(data[scan_start:-1] == 0xFF)
    places = places[data[places + 1] != 0]  # among the codes, 0xFF is followed by a zero
    kinds = data[places + 1]
    (others,) = np.nonzero(kinds != _FIRST_RESTART + np.arange(len(kinds)) % _RESTART_CYCLE)
    return places[: others[0] + 1 if len(others) and kinds[others[0]] == _END else 0]
