"""Commands and API calls on an input of the usual size and on one ten times as large.

python benchmarks/growth.py VOC2007 /tmp/yolov1-benchmark
"""

import io
import os
import shutil
import sys
import tempfile
import timeit
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import av
import inputs
from PIL import Image
from timing import whole_process

import yolov1
from yolov1.core.model_paths import ASSETS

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


def first_tests(voc: Path, count: int, out: Path) -> Path:
    (out / "test").mkdir(parents=True)
    for name in (voc / "ImageSets" / "Main" / "test.txt").read_text().split()[:count]:
        for file in (voc / "JPEGImages" / f"{name}.jpg", voc / "Annotations" / f"{name}.xml"):
            shutil.copy(file, out / "test")
    return out


def first_frames(clip: Path, count: int, out: Path) -> Path:
    with av.open(str(clip)) as source, av.open(str(out), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet, _ in zip(source.demux(video=0), range(count), strict=False):
            packet.stream = stream
            target.mux(packet)
    return out


def report(what: str, arguments: list[Any], call: Callable[[], object]) -> None:
    """The command in its own process, and the same work through the API in this one."""
    seconds, memory = whole_process(COMMAND, *arguments)
    api_seconds = timeit.timeit(call, number=1)
    print(f"| {what} | {seconds:.1f} s | {memory:.0f} MB | {api_seconds:.1f} s |", flush=True)


def draw_all(source: Path | str, tile: bool = False) -> None:
    for frame, found in yolov1.Detector(tile=tile).stream(source):
        found.draw(frame.pixels)


def time_data_sets(voc: Path) -> None:
    for count in (10_000, 100_000):
        data = labelled_set(Path(f"set{count}"), count)
        report(f"`check`, {count:,} pictures", ["check", data], partial(yolov1.check, data))
    for count in (495, 4952):
        data = first_tests(voc, count, Path(f"voc{count}"))
        report(
            f"`eval --report`, {count:,} pictures",
            ["eval", data, "--report", "report"],
            partial(yolov1.evaluate, data, report="report"),
        )


def time_drawing(work: Path) -> None:
    photos = sorted((work / "folder").iterdir())
    for count in (len(photos) // 10, len(photos)):
        (folder := Path(f"photos{count}")).mkdir()
        for photo in photos[:count]:
            shutil.copy(photo, folder)
        what = f"`detect --out`, {count:,} pictures"
        report(what, ["detect", folder, "--out", f"found{count}"], partial(draw_all, folder))
    for count in (inputs.VIDEO_FRAMES // 10, inputs.VIDEO_FRAMES):
        clip = first_frames(work / "1080p.mp4", count, Path(f"{count}.mp4"))
        what = f"`detect --out`, {count} frames of 1080p"
        report(what, ["detect", clip, "--out", "found"], partial(draw_all, clip))
    for size in ((2600, 1920), (8200, 6100)):
        inputs.wall(photos, size, size[0] // 500).save("wall.jpg")
        report(
            f"`detect --tile --out`, {size[0] * size[1] / 1e6:.0f} megapixels",
            ["detect", "wall.jpg", "--tile", "--out", "found"],
            partial(draw_all, "wall.jpg", tile=True),
        )


def time_export(work: Path) -> None:
    models = {"3": ASSETS, "27": inputs.untrained("yolov1-tiny", work)}
    for (millions, model), int8 in product(models.items(), (None, work / "data")):
        report(
            f"`export{' --int8' if int8 else ''}`, {millions} million parameters",
            ["export", model, "--out", "a.onnx", *(["--int8", int8] if int8 else [])],
            partial(yolov1.export, model, "b.onnx", int8=int8),
        )


def main(voc: Path, work: Path) -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    inputs.prepare(voc, work)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        time_data_sets(voc)
        time_drawing(work)
        time_export(work)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
