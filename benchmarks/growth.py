"""Whole commands on an input of the usual size and on one ten times as large.

python benchmarks/growth.py VOC2007 /tmp/yolov1-benchmark
"""

import io
import os
import sys
import tempfile
from pathlib import Path

import av
import inputs
from PIL import Image
from timing import whole_process

COMMAND = Path(sys.executable).with_name("yolov1")


def labelled_set(folder: Path, count: int) -> Path:
    """Tiny pictures that all differ, with three boxes each."""
    Image.new("RGB", (64, 48)).save(jpeg := io.BytesIO(), "JPEG")
    for number in range(count):
        path = folder / ("train" if number % 5 else "val") / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(jpeg.getvalue() + str(number).encode())
        path.with_suffix(".txt").write_text(
            "".join(f"{n} 0.{n + 2} 0.5 0.2 0.3\n" for n in range(3))
        )
    return folder


def first_frames(clip: Path, count: int, out: Path) -> Path:
    with av.open(str(clip)) as source, av.open(str(out), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet, _ in zip(source.demux(video=0), range(count), strict=False):
            packet.stream = stream
            target.mux(packet)
    return out


def report(what: str, *arguments: str | Path) -> None:
    seconds, memory = whole_process(COMMAND, *arguments)
    print(f"| {what} | {seconds:.1f} s | {memory:.0f} MB |", flush=True)


def main(voc: Path, work: Path) -> None:
    inputs.prepare(voc, work)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for count in (10_000, 100_000):
            report(
                f"`check`, {count:,} pictures", "check", labelled_set(Path(f"set{count}"), count)
            )
        clip = work / "1080p.mp4"
        short = first_frames(clip, inputs.VIDEO_FRAMES // 10, Path("short.mp4"))
        for frames, file in ((inputs.VIDEO_FRAMES // 10, short), (inputs.VIDEO_FRAMES, clip)):
            report(f"`detect --out`, {frames} frames of 1080p", "detect", file, "--out", "found")
        for size in ((2600, 1920), (8200, 6100)):
            inputs.wall(sorted((work / "folder").iterdir()), size, size[0] // 500).save("wall.jpg")
            what = f"`detect --tile --out`, {size[0] * size[1] / 1e6:.0f} megapixels"
            report(what, "detect", "wall.jpg", "--tile", "--out", "found")
        report("`eval --report`, VOC 2007 test", "eval", voc, "--split", "test", "--report", "r")
        os.chdir(work)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
