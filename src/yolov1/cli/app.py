"""The `yolov1` command."""

import io
import math
import os
import signal
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

import yolov1
from yolov1.cli import (
    check,
    combine,
    demo,
    detect,
    evaluate,
    explain,
    export,
    import_darknet,
    pretrain,
    train,
)
from yolov1.core.errors import Skipped, YoloError, reason
from yolov1.core.terminal import say

_CLOSING_SECONDS = 2.0

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(demo.demo)
app.command()(detect.detect)
app.command()(explain.explain)
app.command()(check.check)
app.command()(train.train)
app.command()(pretrain.pretrain)
app.command("eval")(evaluate.evaluate)
app.command()(combine.combine)
app.command()(export.export)
app.command()(import_darknet.import_darknet)


def _print_version(asked: bool) -> None:
    if asked:
        print(yolov1.__version__)
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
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


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the terminal lacks
    warnings.filterwarnings("ignore", "Image size")  # Pillow's; our own refusal follows it
    _stop_gently_on_signals()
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
