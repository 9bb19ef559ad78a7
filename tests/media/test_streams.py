import gc
import shutil
import signal
import socket
import time

import numpy as np
import pytest

from tests.clips import camera_server, file_server, frames_of, running, write_clip
from tests.support import CAT, write
from yolov1 import YoloError
from yolov1.media.sources import without_password


def test_a_slow_consumer_gets_the_newest_frame(detector):
    def consume():
        for frame, _ in detector.stream(f"http://{host}/camera"):
            held.append(sum(type(thing) is type(frame) for thing in gc.get_objects()))
            behind.append(sent[-1] - frame.index)
            time.sleep(0.3)

    behind, held = [], []
    with camera_server(frames=100) as (host, sent), pytest.raises(YoloError, match="stream ended"):
        consume()
    assert 3 < len(behind) < 20
    assert behind[-2] < 15  # a queue would by now be some 80 frames long
    assert max(held) < held[0] + 4


def test_a_dropped_stream_is_playable_and_its_password_is_secret(cli, tmp_path):
    formats = ("--format", "pictures", "--format", "coco")
    with camera_server(frames=40) as (host, _):
        result = cli(
            "detect",
            f"http://me:hunter2@{host}/?token=hunter2",
            "--json",
            "--out",
            "found",
            *formats,
        )
    assert result.status == 1
    assert "the stream ended" in result.err
    assert len(frames_of(tmp_path / "found" / "stream.mp4")) == len(result.out.splitlines()) > 0
    refused = cli("detect", f"rtsp://me:hunter2@{host}/")
    assert "cannot be opened" in refused.err
    assert "hunter2" not in result.out + result.err + refused.err
    written = list((tmp_path / "found").iterdir())
    assert len(written) == 2
    assert not any(b"hunter2" in file.read_bytes() + bytes(file) for file in written)


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://me:s3@c/r#t@cam/1",
        "rtsp://cam/user=me&password=p@s3&channel=1",
        "rtsp://cam/?loginpas=s3&pw=s3",
        "rtsp://me:s3key=1@cam/1",
        "rtsp://cam/?u=me&p=s3&psw=s3",
    ],
)
def test_passwords_as_people_type_them_are_hidden(address):
    assert "s3" not in without_password(address)
    assert without_password(address).startswith("rtsp://cam/")


def test_an_address_in_the_wrong_place_is_not_repeated(cli):
    for command, address in (("explain", "http://me:s3@localhost/a"), ("detect", "me:s3@cam/a?b")):
        result = cli(command, address)
        assert "address" in result.err
        assert "s3" not in result.err


def test_a_stream_that_falls_silent_ends_with_a_message(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("yolov1.media.video_opening._SILENCE_SECONDS", 1.0)
    with camera_server(frames=40, then_silent=True) as (host, _):
        result = cli("detect", f"http://{host}/", "--out", "found")
    assert result.status == 1
    assert "the stream ended" in result.err
    assert frames_of(tmp_path / "found" / "stream.mp4")


def test_a_recording_outlasts_a_crash(tmp_path):
    with (
        camera_server(frames=3000) as (host, _),
        running(f"http://{host}/", "--out", tmp_path) as job,
    ):
        for _ in range(70):  # over two seconds of it
            job.stdout.readline()
    assert frames_of(tmp_path / "stream.mp4")[-1].time > 0.5


def test_ctrl_c_is_heard_while_a_stream_is_being_opened():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        address = f"http://127.0.0.1:{silent.getsockname()[1]}/"
        with running(address, CAT) as job, silent.accept()[0]:
            job.send_signal(signal.SIGINT)
            assert job.communicate(timeout=60) == ("", "")


def test_files_on_a_server_are_read_whole(cli, tmp_path):
    write_clip(tmp_path / "clip.ts", np.arange(20) / 30)
    shutil.copy(CAT, tmp_path / "snapshot")
    with file_server(tmp_path) as host:
        clip = cli("detect", f"http://{host}/clip.ts", "--json")
        still = cli("detect", f"http://{host}/snapshot", "--out", "found")
    assert (clip.status, len(clip.out.splitlines())) == (0, 20)
    assert (still.status, [*(tmp_path / "found").iterdir()]) == (0, [tmp_path / "found/stream.jpg"])


def test_a_live_playlist_is_seen_between_the_ends_of_its_parts(detector, tmp_path):
    write_clip(tmp_path / "0.ts", np.arange(30) / 5, np.zeros((64, 64, 3), np.uint8))
    write(tmp_path / "live.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n0.ts\n")
    with file_server(tmp_path) as host:
        frame, _ = next(detector.stream(f"http://{host}/live.m3u8"))
    assert frame.origin.live
    assert frame.time < 5
