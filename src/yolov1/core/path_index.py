"""Finding files by the end of their paths, which is what survives a move between computers."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path


def comparable(path: str) -> str:
    """A path as macOS, Windows and Linux would all write it."""
    return unicodedata.normalize("NFC", path).replace("\\", "/")


class PathIndex:
    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._by_name: dict[str, list[int]] = defaultdict(list)
        self._by_folder: dict[tuple[str, ...], dict[str, list[int]]] = {}
        self._folders = {comparable(path.parts[-2]) for path in paths if len(path.parts) > 1}
        for index, path in enumerate(paths):
            for name in {path.name, path.stem}:
                self._by_name[comparable(name)].append(index)

    def find(self, stated: str) -> list[int]:
        """The paths that share the longest ending with this one, which may lack its suffix."""
        parts = comparable(stated).split("/")[::-1]
        matches = self._by_name.get(parts[0], [])
        for depth in range(1, len(parts)):
            narrower = self._grouped(tuple(parts[:depth]), matches).get(parts[depth])
            if narrower is None:
                # A folder that is here and lacks the file does not mean its namesake elsewhere.
                return [] if depth == 1 and parts[1] in self._folders else matches
            matches = narrower
        return matches

    def _grouped(self, ending: tuple[str, ...], matches: list[int]) -> dict[str, list[int]]:
        """The paths with this ending, by the folder before it."""
        if ending in self._by_folder:
            return self._by_folder[ending]
        groups = defaultdict(list)
        for index in matches:
            for folder in self._paths[index].parts[: -len(ending)][-1:]:
                groups[comparable(folder)].append(index)
        if len(matches) > 1:
            self._by_folder[ending] = groups
        return groups
