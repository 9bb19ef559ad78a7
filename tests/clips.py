"""Video files and a live stream for the tests."""

import io
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer

import av
import numpy as np
from PIL import Image

from tests.support import CAT


def write_clip(path, times, pixels=None, rotation=0, sound=0, mirrored=False):
    """`pixels` are one picture for all frames, or a list of them. `sound` is in seconds."""
    pixels = np.asarray(Image.open(CAT)) if pixels is None else pixels  # 451 wide, which is odd
    pictures = pixels if isinstance(pixels, list) else [pixels] * len(times)
    options = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with av.open(str(path), "w", options=options) as file:
        video = file.add_stream("libx264", 30, {"preset": "ultrafast", "g": "5"})
        encoder = video.codec_context
        encoder.height, encoder.width, _ = pictures[0].shape
        encoder.pix_fmt, encoder.time_base = "yuv444p", Fraction(1, 30_000)
        if rotation or mirrored:
            video.set_display_rotation(rotation, hflip=mirrored)
        audio = file.add_stream("aac", 44_100, layout="mono") if sound else None
        for seconds, shown in zip(times, pictures, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(shown), "rgb24")
            frame.pts, frame.time_base = round(seconds * 30_000), Fraction(1, 30_000)
            file.mux(video.encode(frame))
        file.mux(video.encode())
        if audio:
            clock = np.arange(round(sound * 44_100)) / 44_100
            beep = (np.sin(2000 * clock) * (clock > 0.5)).astype(np.float32)  # from 0.5 s on
            frame = av.AudioFrame.from_ndarray(beep[None], "fltp", "mono")
            frame.sample_rate, frame.pts = 44_100, 0
            file.mux([*audio.encode(frame), *audio.encode()])
    return path


def write_noise(path, encoding, **metadata):
    """Five seconds at ten frames a second."""
    rng, options = np.random.default_rng(0), {"movflags": "faststart"}
    with av.open(str(path), "w", options=options if path.suffix == ".mov" else {}) as file:
        file.metadata.update(metadata)
        video = file.add_stream("libx264", 10, encoding, width=64, height=64)
        for number in range(50):
            frame = av.VideoFrame.from_ndarray(
                rng.integers(9, size=(64, 64, 3), dtype=np.uint8) * 9
            )
            frame.pts = number
            file.mux(video.encode(frame))
        file.mux(video.encode())
    return path


@contextmanager
def camera_server(frames, then_silent=False):
    """Motion JPEG on loopback, 30 a second. Yields its host and the numbers of the frames sent."""
    sent, jpeg = [], io.BytesIO()
    Image.open(CAT).save(jpeg, "JPEG")
    head = f"--x\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}\r\n\r\n".encode()

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=x")
            self.end_headers()
            for number in range(frames):
                self.wfile.write(head + jpeg.getvalue() + b"\r\n")
                sent.append(number)
                time.sleep(1 / 30)
            if then_silent:
                self.rfile.read()  # until the other side hangs up

        def log_message(self, *_):
            pass

    with serving(Camera) as host:
        yield host, sent


def file_server(folder):
    class Files(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    return serving(partial(Files, directory=folder))


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def frames_of(path):
    with av.open(str(path)) as file:
        return list(file.decode(video=0))


@contextmanager
def running(*arguments):
    """`yolov1 detect --json` in a process of its own."""
    with subprocess.Popen(
        [sys.executable, "-m", "yolov1", "detect", "--json", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=_heed_signals,
    ) as job:
        try:
            yield job
        finally:
            job.kill()


def _heed_signals():
    """A test run in the background ignores some, and would pass that on."""
    for kind in (signal.SIGINT, signal.SIGHUP):
        signal.signal(kind, signal.SIG_DFL)
