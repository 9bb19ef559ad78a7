import os
import subprocess
import sys

import pytest

from tests.support import CAT, shapes_dataset
from yolov1.cli.app import app

WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys("torch timm onnx nncf safetensors matplotlib av".split()))
from yolov1.cli.app import main
main()
"""
# Python's own sockets are audited, and threads that would connect at exit are given the time.
AUDITED = """
import atexit, sys, time
def audit(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        print("NETWORK", event, arguments, flush=True)
sys.addaudithook(audit)
atexit.register(time.sleep, 1)
import yolov1
data, out, photo = sys.argv[1:]
yolov1.train(data, out=out, epochs=1, size=64)
yolov1.evaluate(data, model=out, report=out)
yolov1.Detector()(photo)
print(open("/proc/net/snmp").read())
"""


@pytest.mark.parametrize("command", app.commands)
def test_every_command_has_an_example(cli, command):
    assert f"Example: yolov1 {command}" in cli(command, "--help").out


def test_help_loads_nothing_heavy():
    script = (
        "import sys, yolov1.cli.app; print({'numpy', 'PIL', 'openvino', 'torch'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize(
    "arguments",
    [
        ["detect"],
        ["detect", "a.jpg", "--conf", "7"],
        ["detect", "a.jpg", "--format", "voc"],
        ["train", "d", "--minutes", "1", "--epochs", "1"],
        ["eval", "d", "--model", "m", "--predictions", "p"],
    ],
)
def test_wrong_usage_has_status_2(cli, arguments):
    assert cli(*arguments).status == 2


@pytest.mark.parametrize(
    "arguments",
    [
        ["detect", "nowhere"],
        ["detect", CAT, "--model", "nowhere"],
        ["detect", CAT, "--device", "nowhere"],
        ["explain", "nowhere"],
        ["check", "nowhere"],
        ["train", "nowhere"],
        ["pretrain", "nowhere", "--network", "yolo", "--out", "o"],
        ["eval", "nowhere"],
        ["combine", "nowhere", "b", "--out", "c"],
        ["export", "nowhere", "--out", "m.onnx"],
        ["import-darknet", "nowhere", "b", "--out", "c"],
        ["import-darknet", "a.weights", "nowhere.cfg", "--out", "c"],
    ],
)
def test_bad_input_gets_one_line_that_names_it(cli, tmp_path, arguments):
    result = cli(*arguments)
    assert (result.status, result.out, result.err.count("\n")) == (1, "", 1)
    assert "nowhere" in result.err
    assert not any(tmp_path.iterdir())


def test_ctrl_c_while_a_library_loads_is_no_crash(cli, monkeypatch):
    def load(**_):
        raise ImportError("initialization failed") from KeyboardInterrupt()

    monkeypatch.setattr("yolov1.Detector", load)
    assert cli("detect", CAT).status == 130


def test_the_base_install_detects_checks_and_evaluates_and_names_the_extras(
    shapes, shapes_model, tmp_path
):
    def run(*arguments):
        command = [sys.executable, "-c", WITHOUT_EXTRAS, *arguments]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)

    for arguments in (
        ["demo"],
        ["check", shapes],
        ["eval", shapes, "--model", shapes_model, "--report", "r"],
    ):
        assert run(*arguments).returncode == 0
    assert 'pip install ".[train]"' in run("train", shapes).stderr
    assert 'pip install ".[video]"' in run("detect", "0").stderr


def test_nothing_opens_a_connection(tmp_path):
    isolated = ["unshare", "--net", "--map-root-user"]
    if sys.platform != "linux" or subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("needs a network namespace")
    # CI=true would switch OpenVINO's telemetry off for us, and so would an earlier opt-out.
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "OMP_NUM_THREADS": "2"}
    data = shapes_dataset(tmp_path / "d", train=4, val=2)
    command = [*isolated, sys.executable, "-c", AUDITED, data, tmp_path / "run", CAT]
    output = subprocess.check_output(command, env=environment, text=True)
    assert "NETWORK" not in output
    # The kernel counts what native code tried to send, too.
    names, values = (line.split() for line in output.splitlines() if line.startswith("Ip:"))
    counters = dict(zip(names, values, strict=True))
    assert (counters["OutRequests"], counters["OutNoRoutes"]) == ("0", "0")
