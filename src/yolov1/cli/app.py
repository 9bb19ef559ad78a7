"""The `yolov1` command."""

import atexit
import gc
import io
import math
import os
import signal
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

import yolov1
from yolov1.cli.check import check
from yolov1.cli.combine import combine
from yolov1.cli.demo import demo
from yolov1.cli.detect import detect
from yolov1.cli.evaluate import evaluate
from yolov1.cli.explain import explain
from yolov1.cli.export import export
from yolov1.cli.import_darknet import import_darknet
from yolov1.cli.pretrain import pretrain
from yolov1.cli.train import train
from yolov1.core.errors import Skipped, YoloError, reason
from yolov1.core.terminal import say

_CLOSING_SECONDS = 2.0


class _Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # as a newcomer meets them, and not by name

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except (KeyboardInterrupt, ImportError) as error:
            # A native module that is interrupted while it loads reports an ImportError.
            if KeyboardInterrupt not in (type(error), type(error.__cause__)):
                raise
            sys.exit(128 + signal.SIGINT)  # what shells expect; Click would give 1


@click.group(
    cls=_Program,
    commands=[
        demo,
        detect,
        explain,
        check,
        train,
        pretrain,
        evaluate,
        combine,
        export,
        import_darknet,
    ],
)
@click.version_option(yolov1.__version__, message="%(version)s", help="Print the version.")
def app() -> None:
    """YOLOv1: train on your own pictures in minutes, and detect fast on a plain CPU.

    Start with: yolov1 demo
    """


@contextmanager
def _reporting_skipped() -> Iterator[list[Skipped]]:
    skipped, show_others = list[Skipped](), warnings.showwarning

    def show(message: Warning | str, *details: Any) -> None:
        if isinstance(message, Skipped):
            skipped.append(message)
            say(f"warning: {message}")
        else:
            show_others(message, *details)

    with warnings.catch_warnings(action="always", category=Skipped):
        warnings.showwarning = show  # type: ignore[assignment]
        yield skipped


def _stop_gently_on_signals() -> None:
    """So that outputs are closed whole, also when a terminal is closed or Ctrl-C comes twice."""
    last = -math.inf

    def interrupt(*_: object) -> None:
        nonlocal last
        if time.monotonic() > last + _CLOSING_SECONDS:
            last = time.monotonic()
            raise KeyboardInterrupt

    for kind in signal.Signals:
        is_stop = kind.name in ("SIGINT", "SIGTERM", "SIGHUP")  # Windows lacks the last
        if is_stop and signal.getsignal(kind) != signal.SIG_IGN:  # as under nohup
            signal.signal(kind, interrupt)


def _skip_last_collections() -> None:
    """They take a tenth of a short job. PyTorch's Triton would report its objects as leaked."""
    if "torch" not in sys.modules:
        gc.freeze()


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the terminal lacks
    warnings.filterwarnings("ignore", "Image size")  # Pillow's; our own refusal follows it
    _stop_gently_on_signals()
    atexit.register(_skip_last_collections)
    try:
        with _reporting_skipped() as skipped:
            app(prog_name="yolov1")
    except SystemExit as stop:
        # If another process failed, torchrun would stop the first before it has saved the model.
        is_first = os.environ.get("RANK", "0") == "0"
        sys.exit(stop.code or (1 if skipped and is_first else 0))
    except YoloError as error:
        say(f"error: {error}")
        sys.exit(1)
    except OSError as error:
        say(f"error: {error.filename or 'the system reports'}: {reason(error)}")
        sys.exit(1)
