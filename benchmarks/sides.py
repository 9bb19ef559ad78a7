"""Starting each side of a comparison in a process of its own, in the folder of the inputs."""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

PEER_SCRIPT = Path(__file__).with_name("peer.py").resolve()

os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false"}
os.environ |= {"OPENVINO_TELEMETRY_OPTOUT": "1", "ORT_DISABLE_TELEMETRY": "1"}


def read_arguments(description: str) -> tuple[Path, Path | None, Path]:
    """VOC 2007, the peer's environment and the folder of the inputs."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("voc", type=Path, help="the VOC2007 folder")
    parser.add_argument("--peer", type=Path, help="a virtual environment that has Ultralytics")
    parser.add_argument("--work", type=Path, required=True, help="keeps inputs and exported models")
    given = parser.parse_args()
    return given.voc.resolve(), given.peer and given.peer.resolve(), given.work.resolve()


def run_peer(environment: Path, *arguments: object) -> Any:
    command = [environment / "bin" / "python", PEER_SCRIPT, *map(str, arguments)]
    run = subprocess.run(command, capture_output=True, text=True)
    if run.returncode:
        sys.exit(run.stderr)
    return json.loads(run.stdout.splitlines()[-1])


def own_epochs(size: int, batch: int, epochs: int, device: str = "cpu") -> list[float]:
    """The seconds that each epoch takes."""
    with tempfile.TemporaryDirectory() as out:
        options = (f"--size={size}", f"--batch={batch}", f"--epochs={epochs}")
        command = (sys.executable, "-m", "yolov1", "train", "data", f"--device={device}")
        subprocess.run([*command, *options, "--out", out], check=True, stdout=sys.stderr)
        with Path(out, "metrics.csv").open() as file:
            return np.diff([0, *(float(row["seconds"]) for row in csv.DictReader(file))]).tolist()
