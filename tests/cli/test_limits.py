"""Input that would take gigabytes or hours is refused by a process that may have neither."""

import json
import struct
import subprocess
import sys
import zlib

import pytest

from tests.support import CAT, TINY_CFG, picture, write
from yolov1.core import limits

CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from yolov1.cli.app import main
for sys.argv[1:] in json.loads(sys.argv[1]):
    try:
        main()
    except SystemExit as stop:
        print("status", stop.code)
"""


def huge_png(path):
    content = bytearray(picture(path).read_bytes())
    content[16:24] = struct.pack(">2I", 60_000, 60_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    return write(path, bytes(content))


def sparse(path, size, start=b""):
    with write(path, start).open("rb+") as file:
        file.truncate(size)
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on data")
def test_each_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    def labelled(name, content):
        picture(tmp_path / name / "a.png")
        return write(tmp_path / name / name, content).parent

    def darknet(name, cfg):
        weights = write(tmp_path / "a.weights", bytes(99))
        return "import-darknet", write(tmp_path / name, cfg), weights, "--out", tmp_path / "out"

    laughs = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
    header = sparse(tmp_path / "m.safetensors", 2**32, struct.pack("<Q", 2**31) + b"{")
    commands = [
        ("detect", huge_png(tmp_path / "huge.png")),
        ("detect", CAT, "--model", header),
        ("check", sparse(tmp_path / "huge.json", 4 * limits.JSON_FILE_BYTES)),
        ("check", sparse(tmp_path / "huge.yaml", 2**32)),
        ("check", sparse(labelled("huge.yml", "") / "huge.yml", 2**32).parent),
        ("check", write(tmp_path / "deep.json", "[" * 10**6)),
        ("check", write(tmp_path / "deep.yaml", "names: " + "[" * 10**5)),
        ("check", write(tmp_path / "laughs.yaml", f"a0: &a0 x\n{laughs}names: *a12\ntrain: *a12")),
        ("check", labelled("a.xml", "<annotation>" + "<object>" * 10**6)),
        darknet("wide.cfg", TINY_CFG.replace("filters=8", "filters=800000000")),
        darknet("deep.cfg", TINY_CFG.replace("[maxpool]", "[dropout]\n" * 999 + "[maxpool]")),
    ]
    result = subprocess.run(
        [sys.executable, "-c", CAPPED, json.dumps(commands, default=str)],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    statuses = [line for line in result.stdout.splitlines() if line.startswith("status")]
    assert statuses == ["status 1"] * len(commands)
