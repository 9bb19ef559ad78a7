"""Opening video files, cameras and network streams, through PyAV."""

import os
import sys
from concurrent.futures import Future
from threading import Thread

import av
from av.container import InputContainer

from yolov1.core.errors import YoloError, reason
from yolov1.media.frames import Origin

_SILENCE_SECONDS = 10.0  # after which a stream counts as dropped
_STREAM_OPTIONS = {"rtsp_transport": "tcp", "analyzeduration": "500000", "fpsprobesize": "3"}


def open_video(origin: Origin, target: str | int) -> InputContainer:
    try:
        container = _open(origin, target)
    except (av.FFmpegError, IndexError, ValueError) as error:
        # Not chained: PyAV's own message holds the address, password and all.
        raise YoloError(f"{origin.source}: cannot be opened ({reason(error)})") from None
    if not container.streams.video or container.streams.video[0].codec_context is None:
        container.close()
        raise YoloError(f"{origin.source}: holds no video in a codec that FFmpeg knows")
    return container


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
