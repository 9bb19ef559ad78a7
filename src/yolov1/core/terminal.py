"""Messages and progress bars, on standard error. Users' text stays text."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: object) -> str:
    """Control characters, which a terminal would obey, as their escapes."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))


def say(message: object) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def count_of(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def table(rows: Iterable[Sequence[object]]) -> list[str]:
    """Lines with the first column to the left and the others to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            [first.ljust(widths[0]), *map(str.rjust, others, widths[1:], strict=True)]
        ).rstrip()
        for first, *others in cells
    ]


@contextmanager
def progress_bar(title: str, shown: bool = True) -> Iterator[Callable[[float | None, str], None]]:
    """Yields a function that takes the share done, if known, and a note. Needs a terminal."""
    if not (shown and sys.stderr and sys.stderr.isatty()):
        yield lambda share, note: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn(title),
        progress.BarColumn(bar_width=24),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(compact=True),
        progress.TextColumn("{task.description}", markup=False),
    )
    # Rich would send redirected results to standard error along with the bar.
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda share, note: bar.update(
            task, total=None if share is None else 1, completed=share or 0, description=note
        )
