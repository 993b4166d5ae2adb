"""Open frames in the caller's memory, which DuckDB scans as Arrow data without a copy."""

from collections.abc import Callable, Mapping
from typing import Any

from pipeline_eval.counts.values import canonical_text
from pipeline_eval.engines.base import ColumnRequest
from pipeline_eval.engines.embedded.workspace import ArrowStream, Workspace
from pipeline_eval.engines.libraries import pa, packages_of, pl
from pipeline_eval.errors import DataError, GateError
from pipeline_eval.query.table import Column, Table


class _InMemory(ArrowStream):
    """Arrow data that is all in memory, so that its number of rows is known."""

    def __init__(self, data: Any) -> None:
        super().__init__(lambda: data)
        self.rows = len(data)


def open_frame(workspace: Workspace, frame: Any, needs: ColumnRequest) -> Table:
    label = "The frame"
    names, select = _reader(frame)
    chosen = needs.positions_in([Column(str(name), "unknown") for name in names], label)
    table = workspace.register(data := select(chosen))
    columns = workspace.columns(table, (str(names[at]) for at in chosen))
    unread = tuple(str(name) for at, name in enumerate(names) if at not in chosen)
    return Table(table, columns, label, unread=unread, rows=data.rows if isinstance(data, _InMemory) else None)


def _reader(frame: Any) -> tuple[list[Any], Callable[[list[int]], object]]:
    """A frame's column names, and a function from some of their positions to data that DuckDB can scan."""
    library = packages_of(frame)
    if "polars" in library and hasattr(frame, "collect_schema"):

        def scan(at: list[int]) -> ArrowStream:
            if isinstance(frame, pl.LazyFrame):  # Given the frame itself, DuckDB would collect it whole.
                return ArrowStream(lambda: frame.select(pl.nth(at)).collect_batches(maintain_order=False, lazy=True))
            return _InMemory(frame[:, at])

        return frame.collect_schema().names(), scan
    if "pandas" in library and hasattr(frame, "columns"):
        frame = frame.reset_index() if any(n and n not in frame.columns for n in frame.index.names) else frame
        return list(frame.columns), lambda at: _arrow([(str(frame.columns[i]), frame.iloc[:, i]) for i in at])
    if "duckdb" in library and hasattr(frame, "project"):
        return frame.columns, lambda at: ArrowStream(lambda: frame.project(", ".join(f"#{i + 1}" for i in at)))
    if isinstance(frame, Mapping):
        items = list(frame.items())
        return list(frame), lambda at: _arrow([(str(items[i][0]), items[i][1]) for i in at])
    if "pyarrow" in library and hasattr(frame, "scanner"):
        return frame.schema.names, lambda at: _projected(frame, [frame.schema.names[i] for i in at])
    if hasattr(frame, "__arrow_c_stream__"):
        table = frame if isinstance(frame, pa.Table) else pa.table(frame)
        return table.column_names, lambda at: _InMemory(table.select(at))
    raise GateError(
        f"A {type(frame).__name__} is no source. Give a path, a Polars, pandas, Arrow, DuckDB or Spark frame,"
        " or a mapping of column names to arrays."
    )


def _projected(dataset: Any, names: list[str]) -> Any:
    return dataset.replace_schema(pa.schema([dataset.schema.field(name) for name in names]))


def _arrow(columns: list[tuple[str, Any]]) -> ArrowStream:
    arrays = [_array(name, values) for name, values in columns]
    if len(set(map(len, arrays))) > 1:
        lengths = ", ".join(f"{name!r} has {len(array):,}" for (name, _), array in zip(columns, arrays, strict=True))
        raise DataError(f"The columns differ in length: {lengths}. Give one value per row in each.")
    return _InMemory(pa.Table.from_arrays(arrays, [name for name, _ in columns]))


def _array(name: str, values: Any) -> Any:
    if "numpy" in packages_of(values) and values.ndim == 2 and values.shape[1]:  # As `predict_proba` gives.
        return pa.FixedSizeListArray.from_arrays(_array(name, values.ravel()), values.shape[1])
    if (
        isinstance(values, str | bytes | Mapping | set)
        or not hasattr(values, "__len__")
        or getattr(values, "ndim", 1) != 1
    ):
        raise DataError(f"The column {name!r} must be a one-dimensional array or list, with one value per row.")
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    try:
        array = pa.array(values, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError, OverflowError):  # Values of mixed types.
        return pa.array(
            [None if str(value) in ("<NA>", "NaT") else canonical_text(value) for value in values], pa.string()
        )
    if pa.types.is_null(array.type):
        return array.cast(pa.string())
    return array.cast(pa.float32()) if pa.types.is_float16(array.type) else array
