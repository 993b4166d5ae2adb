"""Output files, which are cleared before a run starts and each written in one step when it ends."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pipeline_eval.outputs.base import Delivery, Output
from pipeline_eval.outputs.formats import FILE_FORMATS
from pipeline_eval.paths import STDOUT, Place
from pipeline_eval.storage.objects import ObjectPath

Content = bytes | Iterator[bytes]  # Whole, or in pieces that go to a file as they come.


class FileOutput(Output):
    """Writes the result in one format to a file, an object, a device or standard output."""

    def __init__(self, key: str, path: Place) -> None:
        self._key, self._path = key, path
        self._mode: int | None = None  # Of the earlier file.
        self._stale = False  # Whether the earlier file could be neither removed nor emptied.

    def clear(self) -> None:
        with suppress(OSError):
            if isinstance(self._path, ObjectPath):
                self._remove(self._path)
            elif is_ordinary(self._path) and (target := Path(os.path.realpath(self._path))).exists():
                self._mode = target.stat().st_mode
                self._remove(target)

    def _remove(self, target: Place) -> None:
        self._stale = True
        try:
            target.unlink()
        except OSError:  # One may have the right to write it, and not to remove it.
            target.write_bytes(b"")
        self._stale = False

    def deliver(self, delivery: Delivery) -> None:
        with delivery.logged(self._key), delivery.attempt(f"`{self._key}` could not be written to {self._path}"):
            if (data := FILE_FORMATS[self._key].render(delivery)) is not None:
                self.write(data)

    def write(self, data: Content) -> None:
        if self._path == STDOUT:
            data = _whole(data)
            sys.stdout.flush()
            if buffer := getattr(sys.stdout, "buffer", None):
                buffer.write(data)
            else:
                sys.stdout.write(data.decode())
            sys.stdout.flush()
        elif isinstance(self._path, Path) and not is_ordinary(self._path):
            with self._path.open("ab") as device:
                device.write(_whole(data))
        else:
            try:
                write_whole(self._path, data, self._mode)
            except OSError as error:
                if self._stale:
                    left = "The file that is there" if isinstance(self._path, Path) else "Any object that is there"
                    error.strerror = f"{error.strerror}. {left} is from an earlier run"
                raise


def is_ordinary(path: Place) -> bool:
    """False for standard output, a device or a pipe, which are written to and never replaced."""
    if isinstance(path, ObjectPath):
        return True
    streams = path == STDOUT or str(path).startswith(("/dev/std", "/dev/fd/"))
    return not streams and (path.is_file() or not path.exists())


def _whole(data: Content) -> bytes:
    return data if isinstance(data, bytes) else b"".join(data)


def write_whole(place: Place, data: Content, mode: int | None = None) -> None:
    """Replace an object, or the file that a path leads to. A file keeps its permissions, unless `mode` gives others."""
    if isinstance(place, ObjectPath):
        place.write_bytes(_whole(data))
    else:
        target = Path(os.path.realpath(place))
        replace_file(target, data, mode or (target.stat().st_mode if target.exists() else None))


def replace_file(target: Path, data: Content, mode: int | None = None) -> None:
    """Write a file in one step, so that no reader sees half of it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".pipeline-eval-{os.urandom(6).hex()}.tmp")
    try:
        with partial.open("xb") as file:
            if mode is not None:
                partial.chmod(mode)
            file.writelines([data] if isinstance(data, bytes) else data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
