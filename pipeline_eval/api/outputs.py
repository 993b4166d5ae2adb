"""Output files: cleared before a run starts, and each written in one step when it ends."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pipeline_eval.config.raw_settings import RawSettings, is_gate_file
from pipeline_eval.config.scalars import STDOUT
from pipeline_eval.engines.embedded.files.locate import format_of, would_read
from pipeline_eval.errors import GateError
from pipeline_eval.query.request import Source


class Outputs:
    def __init__(self, raw: RawSettings, stored: Sequence[Path]) -> None:
        self._clashes = dict(_clashes(raw, stored))
        self.paths = {kind: path for kind, path in raw.outputs.items() if kind not in self._clashes}
        self._modes: dict[str, int] = {}
        self._stale: set[str] = set()  # Earlier outputs that can be neither removed nor emptied.

    def clear(self) -> None:
        """Remove earlier outputs, so that no `pass` outlives a run that is killed."""
        for kind, path in self.paths.items():
            with suppress(OSError):
                if _is_ordinary(path) and (target := Path(os.path.realpath(path))).exists():
                    self._stale.add(kind)
                    self._modes[kind] = target.stat().st_mode
                    try:
                        target.unlink()
                    except OSError:  # The file may be writable although its folder is not.
                        target.write_bytes(b"")
                    self._stale.remove(kind)

    def refuse_clashes(self) -> None:
        if self._clashes:
            raise GateError("\n".join(self._clashes.values()))

    def write(self, kind: str, data: bytes) -> None:
        path = self.paths[kind]
        if path == STDOUT:
            sys.stdout.flush()
            if buffer := getattr(sys.stdout, "buffer", None):
                buffer.write(data)
            else:
                sys.stdout.write(data.decode())
            sys.stdout.flush()
        elif not _is_ordinary(path):
            with path.open("ab") as device:
                device.write(data)
        else:
            try:
                replace_file(Path(os.path.realpath(path)), data, self._modes.get(kind))
            except OSError as error:
                if kind in self._stale:
                    error.strerror = f"{error.strerror}. The file that is there is from an earlier run"
                raise


def _is_ordinary(path: Path) -> bool:
    """False for standard output, a device or a pipe, which are written to and never replaced."""
    streams = path == STDOUT or str(path).startswith(("/dev/std", "/dev/fd/"))
    return not streams and (path.is_file() or not path.exists())


def replace_file(target: Path, data: bytes, mode: int | None = None) -> None:
    """Write a file in one step, so that no reader sees half of it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".pipeline-eval-{os.urandom(6).hex()}.tmp")
    try:
        with partial.open("xb") as file:
            if mode is not None:
                partial.chmod(mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _clashes(raw: RawSettings, stored: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """The outputs that would overwrite an input or one another, each with its message."""
    history = raw.get("history")
    if isinstance(history, str):
        history = raw.folder_of("history") / file if (file := _database_in(history)) else None
    inputs = [raw.file, raw.get("baseline"), history, *stored]
    taken: dict[str, str] = {}
    for kind, path in raw.outputs.items():
        real = "-" if path == STDOUT else os.path.realpath(path)
        if real in taken and real != os.devnull:
            yield kind, f"`{kind}` and `{taken[real]}` are both written to {path}. Give each its own place."
        elif path != STDOUT and (
            any(other and _same(path, other) for other in inputs) or any(_reads(source, path) for source in raw.sources)
        ):
            yield kind, f"`{kind}` would be written to {path}, which the gate reads. Write it elsewhere."
        elif _holds_input(path, sourceless=not ("source" in raw.values or raw.file or stored)):
            yield kind, f"`{kind}` is a file to write, and {path} looks like an input. Give `{kind}` a path of its own."
        taken[real] = kind


def _holds_input(path: Path, *, sourceless: bool) -> bool:
    """Whether a file is data, a database or a gate file, as when `--json gate.yaml` takes the flag for a switch."""
    try:
        if not _is_ordinary(path):
            return False
        with path.open("rb") as file:
            head = file.read(4096)
    except OSError:
        return False
    if not head or head.startswith(b'{\n  "format": '):
        return False
    # These two endings suit an output as well as data.
    data = sourceless if path.suffix.lower() in (".json", ".txt") else format_of(path.name) is not None
    return data or is_gate_file(path) or b"\0" in head[:32]


def _database_in(url: str) -> str:
    """The file that a URL names, or nothing for a server."""
    return url.partition(":///")[2].partition("?")[0]


def _same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)


def _reads(source: Source, output: Path) -> bool:
    """Whether a source's path, database file or query reads this path."""
    if source.path == "-":
        return _same(output, Path("/dev/stdin"))
    quoted = filter(format_of, (source.query or "").split("'")[1::2])
    return any(
        _same(output, source.folder / name) or would_read(replace(source, path=name), output)
        for name in filter(None, [source.path, _database_in(source.url or ""), *quoted])
    )
