"""yolov1 and Ultralytics YOLO26n in turn on the same inputs, as a table of ratios.

    python benchmarks/speed.py VOC2007 --peer .venv-peer --work /tmp/yolov1-benchmark

Without --peer, only the comparisons with PyTorch float32 are made.
"""

import compileall
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import inputs
from sides import PEER_SCRIPT, own_epochs, read_arguments, run_peer
from timing import in_turn, median_ms, whole_process

import yolov1
from yolov1.core.model_paths import ASSETS, DEPLOYABLE, TRAINABLE
from yolov1.media.images import read_image
from yolov1.media.resize import resize

type Row = tuple[str, str, float, float, str]  # what, unit, ours, theirs, their form

PEER_SIZE = 640
COMMAND = Path(sys.executable).with_name("yolov1")


def photos(folder: str) -> list[Path]:
    return sorted(Path(folder).glob("*.jpg"))[:60]


def against_pytorch() -> Iterator[Row]:
    for name in ("bundled", "yolov1-tiny", "yolo"):
        model = ASSETS if name == "bundled" else inputs.untrained(name, Path())
        images = photos("folder")[: 12 if name == "yolo" else None]
        conf = None if name == "bundled" else 1  # random weights would flood NMS
        pair = [yolov1.Detector(model / file, conf=conf) for file in (DEPLOYABLE, TRAINABLE)]
        arrays = [resize(read_image(image).pixels, pair[0].spec.input_size) for image in images]
        ours, theirs = in_turn(*(partial(median_ms, each.predict_grid, arrays) for each in pair))
        yield f"`{name}` in int8, the network", "ms", ours, theirs, "PyTorch float32"
        ours, theirs = in_turn(*(partial(median_ms, each, images) for each in pair))
        yield f"`{name}` in int8, JPEG file to boxes", "ms", ours, theirs, "PyTorch float32"


def against_peer(environment: Path) -> Iterator[Row]:
    python, yolo = environment / "bin" / "python", environment / "bin" / "yolo"
    peer = partial(run_peer, environment)

    def calls(model: str, size: int, folder: str) -> tuple[float, float]:
        ours = partial(median_ms, detector, photos(folder))
        return in_turn(ours, partial(peer, "latency", model, size, folder))

    def predict(model: str, source: str | Path) -> tuple[float, float]:
        options = (f"model={model}", f"source={source}", "task=detect", "save=False")
        return whole_process(yolo, "predict", *options)

    def commands(model: str, source: str | Path, rounds: int = 3) -> tuple[float, float]:
        return in_turn(
            lambda: whole_process(COMMAND, "detect", source)[0],
            lambda: predict(model, source)[0],
            rounds,
        )

    detector, fastest = yolov1.Detector(), {}
    own_size = detector.spec.input_size[0]
    forms = {size: peer("export", size) for size in (PEER_SIZE, own_size)}
    for size, models in forms.items():
        # Twice, lest a slow moment of the machine cost the peer its fastest form.
        first = {model: peer("latency", model, size, "folder") for model in models}
        times = {
            model: min(first[model], peer("latency", model, size, "folder")) for model in models
        }
        print({model: round(ms, 1) for model, ms in times.items()}, file=sys.stderr)
        best = fastest[size] = min(times, key=times.__getitem__)
        yield f"JPEG file to boxes, peer at {size}", "ms", *calls(best, size, "folder"), best

    best = fastest[PEER_SIZE]
    yield "12-megapixel JPEG to boxes", "ms", *calls(best, PEER_SIZE, "large"), best
    yield "the same, with restart markers", "ms", *calls(best, PEER_SIZE, "restarts"), best
    yield "1,000 pictures, whole command", "s", *commands(best, "folder"), best
    what = f"{inputs.LARGE_IMAGES} 12-megapixel JPEGs, whole command"
    yield what, "s", *commands(best, "large"), best

    one = photos("folder")[0]
    runs = {model: predict(model, one) for model in forms[PEER_SIZE]}
    quickest, smallest = (min(runs, key=lambda model: runs[model][part]) for part in (0, 1))
    yield "one picture, whole process: time", "s", *commands(quickest, one, rounds=6), quickest
    memory = whole_process(COMMAND, "detect", one)[1]
    yield "one picture, whole process: memory", "MB", memory, runs[smallest][1], smallest

    ours, theirs = in_turn(
        lambda: whole_process(COMMAND, "detect", "1080p.mp4", "--json")[0],
        lambda: whole_process(python, PEER_SCRIPT, "video", best, "1080p.mp4")[0],
        rounds=2,
    )
    what = f"{inputs.VIDEO_FRAMES} frames of 1080p to JSON lines, whole command"
    yield what, "s", ours, theirs, best

    what = f"an epoch of {inputs.TRAINING_IMAGES} pictures at {own_size}"
    yield (
        what,
        "s",
        min(own_epochs(own_size, 16, 3)),
        min(peer("train", own_size, 16, 3)),
        "PyTorch",
    )


def main() -> None:
    voc, peer, work = read_arguments(__doc__)
    inputs.prepare(voc, work)
    os.chdir(work)
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    compileall.compile_dir(Path(yolov1.__file__).parent, quiet=1)  # as pip has done for the peer

    print("| what | yolov1 | other | ratio | the other's best form |\n|---|--:|--:|--:|---|")
    for rows in (against_peer(peer) if peer else [], against_pytorch()):
        for what, unit, ours, theirs, form in rows:
            print(
                f"| {what} | {ours:.3g} {unit} | {theirs:.3g} {unit} "
                f"| {theirs / ours:.1f} | {form} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
