"""Write rows as Parquet, as JSON lines, or as CSV whose text stays text in a spreadsheet."""

import csv
import io
import json
import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any
from unicodedata import normalize

from pipeline_eval.counts.values import is_number
from pipeline_eval.result.causes import WrongRows


def to_csv(wrong: WrongRows) -> bytes:
    """Text is always in quotes, so that a spreadsheet which splits at semicolons finds no formula within it either."""
    text = io.StringIO()
    lines = ([_cell(_plain(value)) for value in row] for row in (wrong.columns, *wrong.rows))
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(lines)
    return text.getvalue().encode(errors="backslashreplace")


def to_jsonl(wrong: WrongRows) -> bytes:
    return "".join(f"{json.dumps(_plain(dict(zip(wrong.columns, row, strict=True))))}\n" for row in wrong.rows).encode()


def to_parquet(wrong: WrongRows) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def column(values: Sequence[Any]) -> Any:
        try:
            array = pa.array(values)
            pq.write_table(pa.table({"": array}).slice(0, 0), io.BytesIO())  # Parquet lacks some of Arrow's types.
        except (pa.ArrowException, OverflowError):  # Then, as with values of mixed types, the column is text.
            return pa.array([None if value is None else _text(_plain(value)) for value in values])
        return array.cast(pa.string()) if pa.types.is_null(array.type) else array

    columns = [column([row[at] for row in wrong.rows]) for at in range(len(wrong.columns))]
    pq.write_table(pa.table(columns, list(wrong.columns)), file := io.BytesIO())
    return file.getvalue()


WRITERS: dict[str, Callable[[WrongRows], bytes]] = {".parquet": to_parquet, ".csv": to_csv, ".jsonl": to_jsonl}


def _plain(value: Any) -> Any:
    """A value as JSON can have it. A decimal becomes text if a float would change it."""
    match value:
        case None | str() | int():
            return value
        case float():
            return value if math.isfinite(value) else None if math.isnan(value) else str(value)
        case Decimal() if value.is_finite() and Decimal(repr(float(value))) == value:
            return int(value) if value == int(value) else float(value)
        case dict():
            return {str(key): _plain(part) for key, part in value.items()}
        case list() | tuple():
            return list(map(_plain, value))
        case bytes() | bytearray() | memoryview():
            return bytes(value).decode(errors="backslashreplace")
    return str(value)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _cell(value: Any) -> Any:
    """With an apostrophe before text that a spreadsheet would run as a formula."""
    if value is None or type(value) in (int, float):
        return value
    text = _text(value)
    is_formula = normalize("NFKC", text).lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return f"'{text}" if is_formula and not is_number(text) else text
