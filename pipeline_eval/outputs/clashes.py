"""Finds the output files that would overwrite an input or one another."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from pipeline_eval.engines.embedded.files.globs import is_data
from pipeline_eval.engines.embedded.files.locate import format_of, would_read
from pipeline_eval.outputs.files import is_ordinary
from pipeline_eval.outputs.settings import DeliverySettings
from pipeline_eval.paths import STDOUT, Place, database_in, identity, is_gate_file
from pipeline_eval.query.request import Source
from pipeline_eval.result.causes import RUN_COLUMN
from pipeline_eval.storage.objects import ObjectPath, address_of

_DATABASE_ENDINGS = (".db", ".sqlite", ".sqlite3", ".duckdb")
_END_BYTES = 2**20


def clashes(settings: DeliverySettings, stored: Sequence[Place]) -> Iterator[tuple[str, str]]:
    """The key of each output file that must not be written, and why. `stored` are the results that the run adds up."""
    inputs = [settings.gate_file, settings.baseline, settings.history and settings.history.file, *stored]
    sources, sourceless = settings.sources, not (settings.has_source or settings.gate_file or stored)
    taken: dict[str, str] = {}
    for key, path in settings.files.items():
        real = identity(path)
        if real in taken and real != os.devnull:
            yield key, f"`{key}` and `{taken[real]}` are both written to {path}. Give each its own place."
        elif path != STDOUT and (
            any(other and _same(path, other) for other in inputs) or any(reads(source, path) for source in sources)
        ):
            yield key, f"`{key}` would be written to {path}, which the gate reads. Write it elsewhere."
        elif _holds_input(path, sourceless=sourceless) and (sourceless or key != "errors" or not _is_export(path)):
            yield key, f"`{key}` is a file to write, and {path} looks like an input. Give `{key}` a path of its own."
        taken[real] = key


def _holds_input(path: Place, *, sourceless: bool) -> bool:
    """Whether a file is data, a database or a gate file, as when `--json gate.yaml` takes the flag for a switch."""
    # These two endings suit an output as well as data.
    data = sourceless if path.suffix.lower() in (".json", ".txt") else format_of(path.name) is not None
    named_as_input = data or is_gate_file(path.name) or path.suffix.lower() in _DATABASE_ENDINGS
    try:
        if isinstance(path, ObjectPath):  # A slow store must not hold up the removal of earlier outputs.
            head = path.first_bytes() if named_as_input else b""
        elif is_ordinary(path):
            with path.open("rb") as file:
                head = file.read(4096)
        else:
            return False
    except OSError:
        return False
    if not head or head.startswith(b'{\n  "format": '):
        return False
    return data or is_gate_file(path.name) or b"\0" in head[:32]


def _is_export(path: Place) -> bool:
    """Whether data is an earlier run's wrong rows. Parquet names its columns at its end, and the others first."""
    at_end = path.suffix.lower() == ".parquet"
    try:
        if isinstance(path, ObjectPath):
            names = path.last_bytes() if at_end else path.first_bytes()
        else:
            with path.open("rb") as file:
                file.seek(max(path.stat().st_size - _END_BYTES, 0) if at_end else 0)
                names = file.read(_END_BYTES)
    except OSError:
        return False
    return RUN_COLUMN.encode() in names


def _same(one: Place, other: Place) -> bool:
    if isinstance(one, ObjectPath) or isinstance(other, ObjectPath):
        if not (isinstance(one, ObjectPath) and isinstance(other, ObjectPath)):
            return False
        return _fits(address_of(one.url), address_of(other.url))  # Stored results may be given as a glob.
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)


def reads(source: Source, output: Place) -> bool:
    """Whether a source's path, database file or query reads this path."""
    if isinstance(output, ObjectPath):
        return _reads_object(source, output)
    if source.path == "-":
        return _same(output, Path("/dev/stdin"))
    quoted = filter(format_of, re.split("['\"]", source.query or ""))
    return any(
        _same(output, source.folder / name) or would_read(replace(source, path=name), output)
        for name in filter(None, [source.path, database_in(source.url or ""), *quoted])
    )


def _reads_object(source: Source, output: ObjectPath) -> bool:
    """Whether a source's object, folder or glob takes in this object, or would once it is written."""
    if not source.is_lake:
        return False
    pattern, address = address_of(str(source.path)), address_of(output.url)
    candidates = [address, *(address.parents if is_data(address.name) else ())]
    return any(_fits(candidate, pattern) for candidate in candidates)


def _fits(address: PurePosixPath, pattern: PurePosixPath) -> bool:
    if "**" in pattern.parts:
        return fnmatchcase(str(address), str(pattern).replace("**/", "*"))
    return address == pattern or address.match(str(pattern))
