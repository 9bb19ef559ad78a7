"""Reading and writing files, with errors that name them."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from yolov1.core import limits
from yolov1.core.errors import YoloError, reason, report_skipped

type PathLike = str | os.PathLike[str]

_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "lost+found", "System Volume Information", "$RECYCLE.BIN")


def as_path(value: object, expected: str) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise YoloError(f"expected {expected}, not {type(value).__name__}")
    return Path(value)


def read_bytes(path: Path, max_bytes: int = limits.LABEL_FILE_BYTES) -> bytes:
    try:
        if path.stat().st_size > max_bytes:
            raise YoloError(f"{path}: larger than the limit of {max_bytes:,} bytes")
        return path.read_bytes()
    except OSError as error:
        raise YoloError(f"{path}: {reason(error)}") from error


def read_text(path: Path, max_bytes: int = limits.LABEL_FILE_BYTES) -> str:
    try:
        text = read_bytes(path, max_bytes).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise YoloError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    if "\0" in text:
        raise YoloError(f"{path}: not UTF-8 text; save it as UTF-8")
    return text


def read_lines(path: Path) -> list[str]:
    """The lines that are not blank, stripped."""
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path, limits.JSON_FILE_BYTES))
    except json.JSONDecodeError as error:
        raise YoloError(f"{path}:{error.lineno}: not valid JSON ({error.msg})") from error
    except (RecursionError, ValueError) as error:
        raise YoloError(f"{path}: not valid JSON ({reason(error)})") from error


def walk_files(folder: Path) -> Iterator[Path]:
    """Every file below a folder, in a stable order, without hidden and system files."""
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=_warn_of_closed_folder, followlinks=True):
        visited.add(os.path.realpath(parent))
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".")
            and name not in _SYSTEM_FOLDERS
            and os.path.realpath(os.path.join(parent, name)) not in visited  # a link in a circle
        )
        directory = Path(parent)
        yield from (directory / name for name in sorted(names) if not name.startswith("."))


def numbered(stem: str) -> Iterator[str]:
    """The stem, then stem-2, stem-3 and so on, for as long as names are taken."""
    yield stem
    yield from (f"{stem}-{number}" for number in count(2))


def _warn_of_closed_folder(error: OSError) -> None:
    if isinstance(error, PermissionError):
        report_skipped(f"{error.filename}: {reason(error)}: left out")


def refuse_folder(path: Path) -> None:
    if path.is_dir():
        raise YoloError(f"{path}: is a folder; give a file's name")


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path that takes `path`'s place once it is whole.

    A `durable` file also survives a power cut, which takes too long for a file a picture.
    """
    refuse_folder(path)
    partial = path.with_name(f".{path.name[-60:]}.partial")  # a name may be at its limit
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            if durable:
                with partial.open("rb+") as file:
                    os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise YoloError(f"{path}: cannot be written ({reason(error)})") from error


def write_file(path: Path, content: str | bytes, durable: bool = False) -> None:
    """Write all of `content` or, if that fails, leave the old file."""
    with replacing(path, durable) as partial:
        partial.write_bytes(
            content.encode(errors="replace") if isinstance(content, str) else content
        )
