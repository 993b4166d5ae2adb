"""Find the local files that a source's path means, and their formats."""

import glob
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from pipeline_eval.engines.embedded.files.commits import refuse_uncommitted
from pipeline_eval.engines.embedded.files.copies import refuse_identical_files
from pipeline_eval.engines.embedded.files.globs import data_files, is_data
from pipeline_eval.engines.embedded.files.partitions import partition_folders
from pipeline_eval.errors import DataError, SourceError, nearest
from pipeline_eval.query.request import Source

SUFFIXES = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".psv"), "csv"),
    **dict.fromkeys((".parquet", ".parq", ".pq"), "parquet"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), "arrow"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "xlsx"),
}
_COMPRESSED = (".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz", ".zip")
# Formats that are not read, each with a way to convert it.
_UNREAD = {
    (".npy", ".npz"): ("a NumPy file", "pandas.DataFrame({'actual': y, 'predicted': p}).to_csv('p.csv')"),
    (".arff",): ("an ARFF file", "java weka.core.converters.CSVSaver -i p.arff -o p.csv"),
    (".pkl", ".pickle"): ("a pickle", "pandas.read_pickle(path).to_csv('p.csv')"),
    (".rds", ".rda", ".rdata"): ("a file of R objects", "write.csv(predictions, 'p.csv')"),
    (".h5", ".hdf5"): ("an HDF5 file", "pandas.read_hdf(path).to_csv('p.csv')"),
    (".orc",): ("an ORC file", "pandas.read_orc(path).to_csv('p.csv')"),
    (".avro",): ("an Avro file", "polars.read_avro(path).write_csv('p.csv')"),
}
# What saving a file again adds to its name, or changes in it: a format, a compression, the mark of a backup.
_RESAVED = [*SUFFIXES, *_COMPRESSED, ".snappy", ".bak", ".old", ".orig", ".tmp", "~"]


class File(NamedTuple):
    """One file of a source, or a working copy of it."""

    path: Path
    format: str
    label: str  # How messages name it.
    partitions: tuple[str, ...] = ()  # The folders above it that are named `column=value`.
    encoding: str | None = None  # Of its text, if that is known.
    quoted_text: Path | None = None  # Of a CSV file that may hold quotes, its text before any tidying.
    in_one_thread: bool = False  # Whether DuckDB reads this CSV file so. It then drops all after an unclosed quote.
    guessed_1252: bool = False  # Whether it was taken for Windows-1252 because it is not all UTF-8.
    format_is_given: bool = False
    columns: tuple[str, ...] = ()  # The names for its fields, if it has no header.
    paired: bool = False  # Whether its rows are known by position, so that an empty one must keep its place.


def format_of(name: str) -> str | None:
    return SUFFIXES.get(_suffix(name))


def _suffix(name: str) -> str:
    """The ending of a name before those of any compression."""
    stem, suffix = os.path.splitext(name.lower())  # noqa: PTH122
    return _suffix(stem) if suffix in _COMPRESSED else suffix


def refuse_unread_format(name: str, label: str) -> None:
    for suffixes, (kind, conversion) in _UNREAD.items():
        if _suffix(name) in suffixes:
            raise DataError(f"{label} is {kind}, which is not read. Save it as CSV, as with: {conversion}")


def locate(source: Source) -> list[File]:
    given = source.format and SUFFIXES.get(f".{source.format}")
    new_file = partial(
        File, encoding=source.encoding, format_is_given=bool(given), columns=source.columns, paired=source.paired
    )
    if source.path == "-":
        return [new_file(Path("-"), given or "csv", "Standard input")]
    paths = paths_of(source)
    if not paths:
        raise SourceError(_nothing_at(source))
    refuse_copies(map(str, paths))
    refuse_uncommitted(paths, _names_in, Path.read_bytes)
    if not source.counts_copies:
        refuse_identical_files(paths)
    files, here = [], Path.cwd()
    for path in paths:
        if not (given or format_of(path.name)):
            refuse_unread_format(path.name, str(path))
        known = given or format_of(path.name) or ("csv" if len(paths) == 1 or source.format == "matrix" else None)
        if known is None:
            raise DataError(f"The format of {path} is not known from its name. Give `format`, or a narrower glob.")
        whole = here / path
        files.append(new_file(whole, known, str(path), partition_folders(whole)))
    return files


def refuse_copies(paths: Iterable[str]) -> None:
    """Two files of one folder whose names differ only as p.csv, p.csv.gz and p.parquet do may hold the same rows."""
    endings = re.compile(f"(?:{'|'.join(map(re.escape, _RESAVED))})+$", re.IGNORECASE)
    first_by_stem: dict[str, str] = {}
    for path in paths:
        if (first := first_by_stem.setdefault(endings.sub("", path), path)) != path:
            raise DataError(
                f"{first} and {path} may hold the same rows, which would count twice. Give a glob that matches only"
                " one of them. If they hold different rows, rename one."
            )


def paths_of(source: Source) -> list[Path]:
    """The files of a path, a folder or a glob, each once. A path that exists is never read as a glob."""
    given = _given_path(source)
    if (path := source.folder / given).exists() and not path.is_dir():
        return [path]
    paths = data_files(path, Path(), _names_in) if path.exists() else data_files(source.folder, given, _names_in)
    # A link such as `latest` gives way to what it points to.
    real, resolved = {}, cache(os.path.realpath)
    for path in sorted(paths, key=lambda path: "=" in os.path.dirname(path)):  # noqa: PTH120
        parent, name = os.path.split(path)
        real[resolved(path) if path.is_symlink() else f"{resolved(parent)}{os.sep}{name}"] = path
    for folder in {above for parent in set(map(os.path.dirname, real)) for above in Path(parent, "_").parents}:
        if (folder / "_delta_log").is_dir() or any(folder.glob("metadata/*.metadata.json")):
            raise DataError(
                f"{folder} is a Delta or Iceberg table, which keeps outdated files. Name that folder as the source,"
                " with `format: delta` (--format delta) or `format: iceberg`."
            )
    return list(real.values())


def would_read(source: Source, path: Path) -> bool:
    """Whether a source reads this file, or would once it is written."""
    pattern, real = Path(os.path.realpath(source.folder / _given_path(source))), Path(os.path.realpath(path))
    with suppress(OSError, DataError):
        if real.exists() and is_data(real.name) and any(map(real.samefile, paths_of(source))):
            return True
    candidates = [real, *(real.parents if is_data(real.name) else ())]
    if "**" in pattern.parts:
        return any(fnmatch(str(candidate), str(pattern).replace(f"**{os.sep}", "*")) for candidate in candidates)
    return any(candidate == pattern or candidate.match(str(pattern)) for candidate in candidates)


def _given_path(source: Source) -> Path:
    return Path(os.path.expanduser(str(source.path)))  # noqa: PTH111


def _names_in(path: Path) -> list[str] | None:
    return os.listdir(path) if path.is_dir() else None  # noqa: PTH208


def _nothing_at(source: Source) -> str:
    path = source.folder / _given_path(source)
    if path.is_dir():
        return f"The folder {path} holds no data file."
    if glob.has_magic(str(source.path)):
        return f"No file matches {path}. Check the pattern, and that the export has finished."
    nearby = [entry.name for entry in path.parent.iterdir() if format_of(entry.name)] if path.parent.is_dir() else []
    return f"There is no file {path}. {nearest(path.name, nearby) if nearby else 'Check the path.'}"
