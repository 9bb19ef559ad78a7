import json
import signal
import subprocess
import sys
import time

import av
import numpy as np
import pytest
from av.video.reformatter import ColorRange, Colorspace
from PIL import Image

from tests.clips import frames_of, running, write_clip, write_noise
from tests.support import CAT, PORTRAIT, write
from yolov1.core.boxes import iou
from yolov1.media.resize import resize
from yolov1.media.video_joins import _Joins
from yolov1.media.video_pixels import Decoded

RGB = np.asarray(Image.open(CAT))


@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_a_portrait_video_is_upright(detector, tmp_path, rotation):
    stored = np.rot90(PORTRAIT, -rotation // 90)
    frame, found = next(
        detector.stream(write_clip(tmp_path / "phone.mp4", [0, 0.1], stored, rotation))
    )
    assert np.abs(np.asarray(frame).astype(int) - PORTRAIT).mean() < 4
    assert found.size_px == (451, 512)
    assert iou(found.xyxy[0], detector(PORTRAIT).xyxy[0]) > 0.8


@pytest.mark.parametrize(
    "times", [[n * 1001 / 30_000 for n in range(30)], [0, 0.02, 0.3, 0.35, 0.9, 1]]
)
def test_the_output_keeps_times_colours_and_sound(cli, tmp_path, times):
    clip = write_clip(tmp_path / "clip.mp4", times, sound=times[-1])
    result = cli("detect", clip, "--out", "found", "--json", "--conf", 1)
    lines = [json.loads(line) for line in result.out.splitlines()]
    assert result.status == 0
    assert [line["frame"] for line in lines] == list(range(len(times)))
    assert [line["time"] for line in lines] == pytest.approx(times, abs=1e-3)

    frames = frames_of(tmp_path / "found" / "clip.mp4")
    assert [frame.time for frame in frames] == pytest.approx(times, abs=1e-3)
    assert (frames[0].format.name, frames[0].width) == ("yuv420p", 452)
    shown = frames[0].to_ndarray(format="rgb24")[:, :451]
    np.testing.assert_allclose(shown.mean(axis=(0, 1)), RGB.mean(axis=(0, 1)), atol=2.5)
    with av.open(str(tmp_path / "found" / "clip.mp4")) as file:
        assert file.streams.video[0].codec_context.name == "h264"
        beep = next(part for part in file.decode(audio=0) if np.abs(part.to_ndarray()).max() > 0.2)
    assert beep.time == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_cut_off_file_gives_a_message_and_what_was_done(cli, tmp_path, suffix):
    whole = write_clip(tmp_path / f"whole{suffix}", np.arange(60) / 30).read_bytes()
    result = cli(
        "detect", write(tmp_path / f"cut{suffix}", whole[: len(whole) // 2]), "--out", "found"
    )
    assert result.status == 1
    assert f"cut{suffix}: cut off at" in result.err
    assert 15 < len(frames_of(tmp_path / "found" / "cut.mp4")) < 45


@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
def test_a_mirrored_video_is_seen_as_it_is_shown(detector, tmp_path, rotation):
    stored = np.rot90(PORTRAIT[:, ::-1], -rotation // 90)
    clip = write_clip(tmp_path / "selfie.mp4", [0], stored, rotation, mirrored=True)
    frame, found = next(detector.stream(clip))
    assert np.abs(np.asarray(frame).astype(int) - PORTRAIT).mean() < 4
    assert iou(found.xyxy[0], detector(PORTRAIT).xyxy[0]) > 0.8


def test_an_avi_with_reordered_frames_keeps_its_times(detector, tmp_path):
    clip = write_noise(tmp_path / "a.avi", {"bf": "3", "b_strategy": "0"})
    assert [frame.time for frame, _ in detector.stream(clip)] == pytest.approx(np.arange(50) / 10)


@pytest.mark.parametrize("name", ["a.avi", "a.mov"])
def test_a_cameras_cut_off_file_does_not_pass_as_whole(cli, tmp_path, name):
    clip = write_noise(tmp_path / name, {"crf": "5"}, timecode="01:00:00:00")
    assert cli("detect", clip).status == 0
    write(clip, clip.read_bytes()[: clip.stat().st_size // 2])
    assert "s of 5.0 s" in cli("detect", clip).err


def test_colours_that_cannot_be_converted_stop_only_their_video(cli, tmp_path):
    clip = write_noise(tmp_path / "odd.mp4", {"x264-params": "colormatrix=YCgCo"})
    result = cli("detect", clip, CAT)
    assert result.err.count("odd.mp4: FFmpeg cannot turn its colours") == 1
    assert "cat 0." in result.out


def test_what_is_no_video_is_named(cli, tmp_path):
    assert "x.mp4: cannot be opened" in cli("detect", write(tmp_path / "x.mp4", "words")).err
    assert "camera 97: cannot be opened" in cli("detect", "97").err


def test_frames_are_saved_beside_their_labels(cli, tmp_path):
    cli("detect", write_clip(tmp_path / "a.mp4", [0, 0.1]), "--out", "found", "--format", "voc")
    assert json.loads(cli("check", "found", "--json").out)["classes"] == ["cat"]
    assert (tmp_path / "found" / "a-000001.jpg").exists()


def test_an_odd_height_is_padded(cli, tmp_path):
    cli("detect", write_clip(tmp_path / "a.mp4", [0, 0.1], RGB[:99, :98]), "--out", "found")
    assert [(f.width, f.height) for f in frames_of(tmp_path / "found" / "a.mp4")] == [(98, 100)] * 2


def test_an_unknown_codec_is_named(cli, tmp_path):
    content = write_clip(tmp_path / "a.mkv", [0, 0.1]).read_bytes()
    odd = write(tmp_path / "odd.mkv", content.replace(b"V_MPEG4/ISO/AVC", b"V_MPEG4/XXX/XXX"))
    assert "odd.mkv: holds no video in a codec" in cli("detect", odd).err


def test_sound_that_cannot_be_kept_is_named(cli, tmp_path):
    content = write_clip(tmp_path / "a.mkv", [0, 0.1], sound=0.1).read_bytes()
    odd = write(tmp_path / "odd.mkv", content.replace(b"A_AAC", b"A_XXX"))
    result = cli("detect", odd, "--out", "found")
    assert (result.status, len(frames_of(tmp_path / "found" / "odd.mp4"))) == (1, 2)
    assert "odd.mkv: its sound is in an unknown codec" in result.err


AT_THE_END_OF_MEMORY = """
import ctypes, mmap, pathlib, sys, numpy
from yolov1.media.video_writer import Origin, VideoWriter
end = 200 * mmap.PAGESIZE
memory = numpy.frombuffer(mmap.mmap(-1, end + mmap.PAGESIZE), numpy.uint8)
assert not ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + end), mmap.PAGESIZE, 0)
writer = VideoWriter(path := pathlib.Path(sys.argv[1]), Origin("a", path), (452, 300))
writer.write(memory[end - 300 * 452 * 3 : end].reshape(300, 452, 3), 0)
writer.close()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="closes a page of memory")
def test_the_encoder_reads_nothing_past_a_frame(tmp_path):
    subprocess.run([sys.executable, "-c", AT_THE_END_OF_MEMORY, tmp_path / "a.mp4"], check=True)
    assert len(frames_of(tmp_path / "a.mp4")) == 1


@pytest.mark.parametrize("colour_range", [ColorRange.MPEG, ColorRange.JPEG])
def test_a_shrunk_frame_has_the_colours_of_the_full_one(colour_range):
    frame = av.VideoFrame.from_ndarray(resize(RGB, (1280, 720)), "rgb24").reformat(
        format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=colour_range
    )
    small, _ = Decoded(frame).resized((448, 448), "stretch")
    np.testing.assert_allclose(
        small.mean(axis=(0, 1)), Decoded(frame).pixels().mean(axis=(0, 1)), atol=0.6
    )


def test_a_tag_that_is_not_utf8_does_no_harm(cli, tmp_path):
    content = write_clip(tmp_path / "a.mkv", [0, 0.1]).read_bytes()
    assert (
        cli("detect", write(tmp_path / "b.mkv", content.replace(b"Lavf", b"\xe9avf"))).status == 0
    )


@pytest.mark.parametrize("kind", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_job_that_is_told_to_stop_twice_leaves_a_playable_file(tmp_path, kind):
    clip = write_clip(tmp_path / "clip.mp4", np.arange(1500) / 30, RGB[:64, :64])
    with running(clip, "--out", tmp_path / "found") as job:
        for _ in range(20):
            job.stdout.readline()
        for _ in range(2):
            job.send_signal(kind)
            time.sleep(0.01)
        _, errors = job.communicate(timeout=60)
    assert (job.returncode, errors) == (130, "")
    (written,) = (tmp_path / "found").iterdir()
    assert 15 < len(frames_of(written)) < 1500


def test_sound_that_goes_on_after_the_last_frame_is_kept(cli, tmp_path):
    cli("detect", write_clip(tmp_path / "screen.mp4", [0, 0.1], sound=3), "--out", "found")
    with av.open(str(tmp_path / "found" / "screen.mp4")) as file:
        lengths = [float(track.duration * track.time_base) for track in file.streams]
    assert lengths == pytest.approx([3, 3], abs=0.1)


@pytest.mark.parametrize("sound", [2, 0.8])
def test_joined_recordings_play_in_turn(cli, tmp_path, sound):
    part = write_clip(tmp_path / "part.ts", np.arange(20) / 10, RGB[:16, :16], sound=sound)
    cli("detect", write(tmp_path / "joined.ts", 3 * part.read_bytes()), "--out", "found")
    times = [frame.time for frame in frames_of(tmp_path / "found" / "joined.mp4")]
    assert times == pytest.approx(np.arange(60) / 10, abs=0.4)
    with av.open(str(tmp_path / "found" / "joined.mp4")) as file:
        loud = [part.time for part in file.decode(audio=0) if part.to_ndarray().max() > 0.2]
    third_beep = next(moment for moment in loud if moment > times[40] + 0.3)
    assert third_beep == pytest.approx(times[45], abs=0.05)


@pytest.mark.parametrize("error", [-30, 30])
def test_one_damaged_stamp_moves_nothing_after_it(error):
    joins, stamps = _Joins(), [0, 1, 2 + error, 3 + error, 4, 5]
    assert [joins.shift(0, stamp, 1) for stamp in stamps][4:] == [0, 0]


def test_a_trimmed_file_plays_only_what_was_kept(detector, tmp_path):
    """Editors trim without encoding again: the packets stay, and an edit list hides them."""
    clip = write_clip(tmp_path / "a.mp4", np.arange(30) / 10, RGB[:16, :16])
    content = bytearray(clip.read_bytes())
    length = slice(at := content.index(b"elst") + 12, at + 4)
    content[length] = (int.from_bytes(content[length]) * 2 // 5).to_bytes(4)
    clip.write_bytes(content)
    frames = [frame for frame, _ in detector.stream(clip)]
    assert (len(frames), frames[-1].video_end) == (12, pytest.approx(1.2))


def test_a_clock_that_wraps_round_is_no_cut(detector, tmp_path):
    times = 2**33 / 90_000 - 1 + np.arange(20) / 10
    clip = write_clip(tmp_path / "a.ts", times, RGB[:16, :16])
    assert [frame.time for frame, _ in detector.stream(clip)] == pytest.approx(
        np.arange(20) / 10, abs=0.01
    )


def test_a_second_video_track_is_named(cli, tmp_path):
    with av.open(str(tmp_path / "dash.mp4"), "w") as file:
        for track in [file.add_stream("libx264", 10, width=64, height=64) for _ in range(2)]:
            file.mux([*track.encode(av.VideoFrame.from_ndarray(RGB)), *track.encode()])
    assert "only the first of its 2 video tracks" in cli("detect", "dash.mp4").err


def test_a_turned_videos_pixels_keep_their_shape(detector, tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as file:
        track = file.add_stream("libx264", 10, {"x264-params": "sar=4/3"}, width=64, height=64)
        track.set_display_rotation(90)
        file.mux([*track.encode(av.VideoFrame.from_ndarray(RGB)), *track.encode()])
    assert next(detector.stream(tmp_path / "a.mp4"))[0].origin.pixel_aspect == 3 / 4


def test_frames_take_further_labels_and_a_namesakes_frames_a_number(cli, tmp_path):
    for card, pixels in (("a", RGB), ("b", PORTRAIT)):
        (tmp_path / card).mkdir()
        write_clip(tmp_path / card / "clip.mp4", [0], pixels)
    for card, form in (("a", "yolo"), ("a", "voc"), ("b", "yolo")):
        assert cli("detect", card, "--out", "out", "--format", form).status == 0
    assert sorted(file.name for file in (tmp_path / "out").glob("clip*")) == [
        *(f"clip-000000{suffix}" for suffix in (".jpg", ".txt", ".xml")),
        *(f"clip-2-000000{suffix}" for suffix in (".jpg", ".txt")),
    ]
