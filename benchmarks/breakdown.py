"""Where the milliseconds of one detection go, and how near the network is to the int8 peak.

python benchmarks/breakdown.py VOC2007/JPEGImages
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from timing import median_ms
from torch.utils.flop_counter import FlopCounterMode

import yolov1
from yolov1.core.grid import select
from yolov1.core.model_paths import ASSETS
from yolov1.core.spec import ModelSpec
from yolov1.inference.openvino_runtime import OpenVinoRuntime
from yolov1.media.images import read_image
from yolov1.media.resize import resize
from yolov1.networks.darknet.cfg import Section, render_cfg
from yolov1.networks.int8.quantise import quantise
from yolov1.networks.network import Network, build_network
from yolov1.networks.onnx_export import save_onnx, to_onnx
from yolov1.networks.storage import load_network


def giga_operations(network: Network) -> float:
    with FlopCounterMode(display=False) as counter:
        network.eval()(torch.zeros(1, 3, *network.spec.input_size))
    return counter.get_total_flops() / 1e9


def peak_giga_operations_per_ms() -> float:
    """A stack of wide 3 x 3 convolutions, which is what int8 instructions are best at."""
    wide = Section("convolutional", {"filters": 256, "size": 3, "pad": 1, "activation": "relu"})
    detection = Section("detection", {"classes": 251, "coords": 4, "side": 1, "sqrt": 1})
    cfg = render_cfg([Section("net"), *[wide] * 8, Section("avgpool"), detection])
    spec = ModelSpec("peak", ("",) * 251, (48, 48), (1, 1), 1, cfg=cfg, encoding="linear")
    network, pixels = (
        build_network(spec),
        np.random.default_rng(0).integers(256, size=(48, 48, 3), dtype=np.uint8),
    )
    with tempfile.TemporaryDirectory() as folder:
        save_onnx(quantise(to_onnx(network), [pixels]), spec, path := Path(folder, "peak.onnx"))
        return giga_operations(network) / median_ms(OpenVinoRuntime(path).predict, [pixels] * 50)


def main() -> None:
    files, runtime = (
        sorted(Path(sys.argv[1]).glob("*.jpg"))[:300],
        OpenVinoRuntime(ASSETS / "model.onnx"),
    )
    spec, detector = runtime.spec, yolov1.Detector(device="cpu")
    pictures = [read_image(file).pixels for file in files]
    inputs = [resize(pixels, spec.input_size) for pixels in pictures]
    grids = [runtime.predict(pixels) for pixels in inputs]
    stages = {
        "decoding the JPEG": median_ms(read_image, files),
        "resizing": median_ms(lambda pixels: resize(pixels, spec.input_size), pictures),
        "the network": median_ms(runtime.predict, inputs),
        "threshold, NMS and voting": median_ms(
            lambda g: select(g, (1, 1), (), spec.conf, spec.largest_iou, spec.voting), grids
        ),
        "the whole call": median_ms(detector, files),
        "drawing": median_ms(lambda found: found.draw(), [detector(p) for p in pictures]),
    }
    for stage, ms in stages.items():
        print(f"{stage}: {ms:.2f} ms")
    work, peak = (
        giga_operations(load_network(ASSETS / "model.safetensors")),
        peak_giga_operations_per_ms(),
    )
    print(f"{work:.2f} GFLOPs, at {work / stages['the network'] / peak:.0%} of {peak:.2f} TOPS")


if __name__ == "__main__":
    main()
