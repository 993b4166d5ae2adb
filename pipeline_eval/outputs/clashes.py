"""Finds the output files that would overwrite an input or one another."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pipeline_eval.engines.embedded.files.locate import format_of, would_read
from pipeline_eval.outputs.files import is_ordinary
from pipeline_eval.outputs.settings import DeliverySettings
from pipeline_eval.paths import STDOUT, database_in, is_gate_file
from pipeline_eval.query.request import Source


def clashes(settings: DeliverySettings, stored: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """The key of each output file that must not be written, and why. `stored` are the results that the run adds up."""
    inputs = [settings.gate_file, settings.baseline, settings.history and settings.history.file, *stored]
    sources = [source for source in (settings.source, settings.truth_source) if source]
    taken: dict[str, str] = {}
    for key, path in settings.files.items():
        real = "-" if path == STDOUT else os.path.realpath(path)
        if real in taken and real != os.devnull:
            yield key, f"`{key}` and `{taken[real]}` are both written to {path}. Give each its own place."
        elif path != STDOUT and (
            any(other and _same(path, other) for other in inputs) or any(_reads(source, path) for source in sources)
        ):
            yield key, f"`{key}` would be written to {path}, which the gate reads. Write it elsewhere."
        elif _holds_input(path, sourceless=not (settings.has_source or settings.gate_file or stored)):
            yield key, f"`{key}` is a file to write, and {path} looks like an input. Give `{key}` a path of its own."
        taken[real] = key


def _holds_input(path: Path, *, sourceless: bool) -> bool:
    """Whether a file is data, a database or a gate file, as when `--json gate.yaml` takes the flag for a switch."""
    try:
        if not is_ordinary(path):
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
        for name in filter(None, [source.path, database_in(source.url or ""), *quoted])
    )
