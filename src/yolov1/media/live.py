"""Keeping up with a source that does not wait."""

import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing

from yolov1.media.frames import Frame

_CATCH_UP_SECONDS = 0.3  # for the frames that queued while the stream was being opened
_LONGEST_GAP_SECONDS = 1.0


def newest(frames: Generator[Frame]) -> Iterator[Frame]:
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


def at_their_pace(frames: Generator[Frame]) -> Generator[Frame]:
    """HLS brings seconds of frames at once, of which `newest` would keep only the last."""
    due, previous = time.monotonic(), 0.0
    with closing(frames):
        for frame in frames:
            assert frame.time is not None
            now, gap = time.monotonic(), min(frame.time - previous, _LONGEST_GAP_SECONDS)
            due, previous = max(due + gap, now), frame.time
            time.sleep(due - now)
            yield frame
