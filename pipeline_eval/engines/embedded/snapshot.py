"""Notice that a file changed during a run. A run reads its files several times, and must see one version of each."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from pipeline_eval.errors import SourceError

Versions = Mapping[str, object]  # By a file's name in messages, a value that changes when the file does.


class Snapshot:
    """The versions that some files had before they were read."""

    def __init__(self) -> None:
        self._watched: list[tuple[Callable[[], Versions], Versions]] = []

    def watch(self, versions: Callable[[], Versions]) -> None:
        self._watched.append((versions, versions()))

    def watch_files(self, paths: Mapping[str, Path]) -> None:
        """Watch local files, given by their names in messages. A pipe is read only once, so it is left out."""
        regular = {name: path for name, path in paths.items() if path.is_file()}
        self.watch(lambda: {name: local_version(path) for name, path in regular.items()})

    def include(self, other: "Snapshot") -> None:
        self._watched += other._watched

    def refuse_changes(self) -> None:
        for versions, before in self._watched:
            if (now := versions()) != before:
                name = next(name for name in [*before, *now] if before.get(name) != now.get(name))
                raise SourceError(
                    f"{name} changed while the gate was reading it. Run the gate once the writing is done, or on a"
                    " copy."
                )


def local_version(path: Path | str) -> object:
    """None for a file that is gone. The time of the last change of status shows a copy that keeps the old times."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
