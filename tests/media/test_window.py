import os
import shutil
import subprocess
import sys

import pytest

from tests.support import CAT

pytest.importorskip("tkinter")


@pytest.mark.skipif(not shutil.which("Xvfb"), reason="needs Xvfb")
def test_a_picture_appears_on_the_screen(monkeypatch):
    reader, writer = os.pipe()
    command = ["Xvfb", "-displayfd", str(writer), "-screen", "0", "640x480x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, pass_fds=[writer]) as server:
        try:
            monkeypatch.setenv("DISPLAY", display := f":{int(os.read(reader, 16))}")
            script = (
                "from PIL import Image, ImageGrab; from yolov1.media.window import Window;"
                "window, red = Window(), Image.new('RGB', (2000, 1000), 'red');"
                "[window.show(red, '9 frames/s') for _ in range(3)];"
                f"print(ImageGrab.grab(xdisplay='{display}').getpixel((500, 100)))"
            )
            shown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
        finally:
            server.terminate()
    assert shown.stdout.strip() == "(255, 0, 0)", shown.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_it_says_so(cli, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    result = cli("detect", CAT, "--show")
    assert (result.status, result.err) == (
        1,
        "error: --show needs a display, and there is none; use --out\n",
    )
