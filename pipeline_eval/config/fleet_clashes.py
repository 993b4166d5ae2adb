"""Finds the gates of one command that would get in each other's way. Nothing is run or written here."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pipeline_eval.config.delivery import delivery_settings
from pipeline_eval.config.dry_run import with_mistakes_of_command
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.errors import listed
from pipeline_eval.outputs.clashes import clashes, reads
from pipeline_eval.outputs.settings import DeliverySettings
from pipeline_eval.paths import STDOUT, Place, identity
from pipeline_eval.query.request import Source

_DIGEST = -1  # In place of a gate's position.


class _Clash(NamedTuple):
    """Why a gate, or the digest, is refused."""

    at: int
    key: str
    mistake: str
    spares_file: bool = False  # Whether the key's file is an input, which must not even get the error.


def with_clashes_refused(
    gates: Sequence[RawSettings], digest: DeliverySettings, *, accept: bool = False
) -> tuple[list[RawSettings], DeliverySettings]:
    """The gates with each clash as a mistake, and with no output that would overwrite another gate's input.

    A mistake in the digest's files is a mistake in the command, and so in every gate.
    """
    refused, files = list(gates), dict(digest.files)
    own = [_Clash(_DIGEST, key, mistake, spares_file=True) for key, mistake in clashes(digest, ())]
    for at, key, mistake, spares_file in [*own, *_Search(gates, digest, accept).clashes()]:
        if at == _DIGEST:
            refused = [with_mistakes_of_command(raw, [mistake]) for raw in refused]
            files = {name: place for name, place in files.items() if name != key or not spares_file}
        else:
            raw = refused[at].with_mistakes(refused[at].placed(key, mistake))
            refused[at] = raw.without(key) if spares_file else raw
    return refused, replace(digest, files=files)


def stream_of(source: Source) -> str | None:
    """What tells standard input or a pipe from other streams. None for a source that can be read again."""
    path = Path("/dev/stdin") if source.path == "-" else source.folder / (source.path or "")
    is_stream = source.path == "-" or (os.path.exists(path) and path.is_fifo())  # noqa: PTH110  # It never raises.
    return os.path.realpath(path) if is_stream else None


def name_clashes(gates: Sequence[RawSettings]) -> dict[int, str]:
    """By its position, the mistake of each gate whose pass could hide the failure of another in their history."""
    named: dict[tuple[str, str], set[int]] = defaultdict(set)
    for at, settings in enumerate(map(delivery_settings, gates)):
        if history := settings.history:
            named[identity(history.file) if history.file else history.url, settings.name].add(at)
    return {
        at: f"The gate is called {name!r} in its history, and so is {_called(gates[min(positions - {at})])}."
        " Give each its own `name`."
        for (_, name), positions in named.items()
        for at in positions
        if len(positions) > 1
    }


def _called(gate: RawSettings) -> str:
    return f"the gate {listed([gate.file or delivery_settings(gate).name])}"


class _Search:
    """What each gate reads and writes. Places are compared by their identity, so that many gates take little time."""

    def __init__(self, gates: Sequence[RawSettings], digest: DeliverySettings, accept: bool) -> None:
        self._gates = gates
        self._writes: dict[int, Mapping[str, Place]] = {_DIGEST: digest.files}
        self._readers: dict[str, set[int]] = defaultdict(set)  # By the identity of a single file.
        self._wide_sources: list[tuple[int, Source]] = []  # Folders, globs, queries and the like.
        for at, (raw, settings) in enumerate(zip(gates, map(delivery_settings, gates), strict=True)):
            self._writes[at] = raw.given(*raw.file_keys, *(["baseline"] if accept else []))
            inputs = [raw.file, raw.get("extends"), settings.baseline, settings.history and settings.history.file]
            for source in settings.sources:
                if source.path and os.path.isfile(file := source.folder / source.path):  # noqa: PTH113
                    inputs.append(file)
                else:
                    self._wide_sources.append((at, source))
            for place in filter(None, inputs):
                self._readers[identity(place)].add(at)

    def clashes(self) -> Iterator[_Clash]:
        yield from self._overwritten_inputs()
        yield from self._shared_outputs()
        yield from self._shared_streams()
        yield from (_Clash(at, "name", mistake) for at, mistake in name_clashes(self._gates).items())

    def _overwritten_inputs(self) -> Iterator[_Clash]:
        for at, files in self._writes.items():
            for key, place in files.items():
                if place == STDOUT:
                    continue
                readers = self._readers[identity(place)] | {by for by, one in self._wide_sources if reads(one, place)}
                if others := readers - {at}:
                    mistake = f"`{key}` would be written to {place}, which {self._named(others)} reads."
                    yield _Clash(at, key, f"{mistake} Write it elsewhere.", spares_file=True)

    def _shared_outputs(self) -> Iterator[_Clash]:
        writers: dict[str, dict[int, str]] = defaultdict(dict)
        for at, files in self._writes.items():
            for key, place in files.items():
                writers[identity(place)][at] = key
        for name, keys in writers.items():
            for at, key in keys.items() if len(keys) > 1 and name != os.devnull else ():
                if at != _DIGEST:
                    mistake = f"`{key}` is written to {self._writes[at][key]}, and {self._named(keys.keys() - {at})}"
                    yield _Clash(at, key, f"{mistake} writes there too. Give each its own place.")

    def _shared_streams(self) -> Iterator[_Clash]:
        """Each row of a stream can be read only once."""
        streams: dict[str, set[int]] = defaultdict(set)
        for at, source in self._wide_sources:
            if stream := stream_of(source):
                streams[stream].add(at)
        for readers in streams.values():
            for at in readers if len(readers) > 1 else ():
                mistake = f"The gate reads a stream that {self._named(readers - {at})} reads too. Save it as a file."
                yield _Clash(at, "source", mistake)

    def _named(self, positions: set[int]) -> str:
        """One of them is enough to find the cause."""
        return "the digest" if (at := min(positions)) == _DIGEST else _called(self._gates[at])
