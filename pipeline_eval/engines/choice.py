"""Tell from its URL, its connection or its frame which kind of engine a source needs."""

from contextlib import suppress
from pathlib import Path

from pipeline_eval.engines.libraries import packages_of
from pipeline_eval.engines.registry import SPARK, SQLITE, engines_by_any_name, engines_by_dialect
from pipeline_eval.engines.spec import EMBEDDED, EngineSpec
from pipeline_eval.errors import GateError, nearest
from pipeline_eval.query.request import Source


def choose(source: Source, truth: Source | None) -> EngineSpec:
    """The kind of engine that can read a source, and join it to a truth."""
    spec = _engine_of(source)
    for each in filter(None, (source, truth)):
        if each.connect_args and not (each.url and _engine_of(each) not in (EMBEDDED, SQLITE, SPARK)):
            raise GateError(f"`connect_args` is for the `url` of a database server. Leave it out for {each}.")
    if truth and truth.connect_args and truth.connect_args != source.connect_args:
        raise GateError("The truth is read on the source's connection. Give `connect_args` under `source` alone.")
    if truth and not _can_join(source, truth):
        raise GateError(
            f"No one engine can join {source} to {truth}. Put both in one database and leave the truth's `url` out, or"
            " export both to files."
        )
    return spec


def _can_join(source: Source, truth: Source) -> bool:
    ours, theirs = _engine_of(source), _engine_of(truth)
    if ours is theirs is EMBEDDED:  # It joins any files and frames, and one database file.
        return len({source.url, truth.url} - {None}) <= 1
    if truth.path is None and truth.frame is None:
        return truth.url == source.url and truth.connection is source.connection
    return ours is theirs is SPARK and source.url is None


def _engine_of(source: Source) -> EngineSpec:
    if source.connection is not None:
        return _engine_of_connection(source.connection)
    if source.url is None:
        return SPARK if "pyspark" in packages_of(source.frame) else EMBEDDED
    spec = _engine_named(source.url.partition("://")[0].partition("+")[0].lower())
    name = spec.dialect.name
    return EMBEDDED if name == "duckdb" or (name == "sqlite" and _is_duckdb(source.database_file)) else spec


def _engine_of_connection(connection: object) -> EngineSpec:
    packages = packages_of(connection)
    if "sqlalchemy" in packages and (dialect := getattr(connection, "dialect", None)):
        return _engine_named(dialect.name)
    if known := [package for package in packages if package in engines_by_any_name()]:
        return _engine_named(known[0])
    raise GateError(
        f"A {type(connection).__name__} is no connection. With `table` or `query`, give a SQLAlchemy engine or"
        " connection, a driver's own connection, or a Spark session."
    )


def _engine_named(name: str) -> EngineSpec:
    if spec := engines_by_any_name().get(name):
        return spec
    raise GateError(f"Databases of the kind {name!r} are not supported. {nearest(name, engines_by_dialect())}")


def _is_duckdb(path: Path) -> bool:
    """Both SQLite and DuckDB files are named *.db."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(12)[8:] == b"DUCK"
    return False
