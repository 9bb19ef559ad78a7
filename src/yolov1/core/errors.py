"""The one exception that bad input raises."""

from collections.abc import Iterator
from contextlib import contextmanager


class YoloError(Exception):
    """Bad input or a missing part. The message is one line that names it and the cause."""


def reason(error: BaseException) -> str:
    """A library's error as one line, without the errno and path that we give ourselves."""
    text = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return text.splitlines()[0]


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import into advice on what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise YoloError(
            f"{purpose} needs the '{extra}' extra ({error.name} is missing): "
            f'run pip install ".[{extra}]" in the yolov1 folder'
        ) from error
