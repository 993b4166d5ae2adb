"""Refuse a key that many cases seem to share, since `repeats` would keep one row of them all.

No list has every value that is written for no key. But such a value is one of few, and stands out from the real keys.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from pipeline_eval.counts.values import canonical_text
from pipeline_eval.engines.base import Engine, Row
from pipeline_eval.errors import DataError, listed
from pipeline_eval.query.request import Request
from pipeline_eval.query.scan import Scan, render

_PLACEHOLDERS = (
    *("unknown", "unk", "undefined", "unset", "unassigned", "missing", "(missing)", "(none)", "not set", "(not set)"),
    *("anonymous", "anon", "guest", "default", "empty", "blank", "tbd", "-", "--", "?", "-1", "-1.0"),
    *("0" * 32, "00000000-0000-0000-0000-000000000000"),
)
_LISTED = 3  # As `odd`, a key that repeats and is one of those.
_FEW = 5  # Keys. What more of them have in common is the habit of real keys.
_TIMES_AS_MANY = 3
_MANY_ROWS = 5
_MOST_TRIES, _LARGE_SHARE = 20, 0.01  # One case may be scored so often, unless that is such a share of all rows.


class _Keys(NamedTuple):
    """Keys that are alike."""

    rows: int  # Of each.
    odd: int  # 0, or in which way they are written like no id.
    mixed: bool  # Whether the rows of each differ in the actual label.
    keys: int
    example: str


def sizes_sql(engine: Engine, scan: Scan) -> dict[str, str]:
    """What `sql/keys.sql` needs to tell keys apart."""
    cast, words = scan.dialect.cast, ", ".join(map(scan.dialect.literal, _PLACEHOLDERS))
    # Embedded DuckDB has MIN for every type, and is slow to make text.
    label = scan.actual.sql if engine.looks_cheaply else cast(scan.actual.sql, "TEXT")
    return {
        "odd": render("odd_key", key=scan.key, words=words, texts=[cast(column.value, "TEXT") for column in scan.key]),
        "mixed": "0" if scan.truth else f"CASE WHEN MIN({label}) <> MAX({label}) THEN 1 ELSE 0 END",
    }


def refuse_placeholders(request: Request, groups: Iterable[Row]) -> None:
    """`groups` has the columns that `sizes` adds to `sql/keys.sql`."""
    sizes = [
        _Keys(int(rows), int(odd), bool(mixed), int(keys), ", ".join(str(canonical_text(part)) for part in example))
        for rows, odd, mixed, keys, *example in groups
        if odd is not None
    ]
    sizes.sort(reverse=True)
    if found := next(_standing_out(sizes), None):
        raise DataError(
            f"The key {listed(request.key)} is {listed([found.example])} in {found.rows:,} rows. It may stand for no"
            " key, and `repeats` would keep only one of them. List it under `missing_ids`, so that each row is kept, or"
            " set that to `none` if it is one case."
        )


def _standing_out(sizes: Sequence[_Keys]) -> Iterator[_Keys]:
    """From the keys with the most rows to those with the fewest."""
    yield from (size for size in sizes if size.odd == _LISTED)
    most_tries = min(_MOST_TRIES, _LARGE_SHARE * sum(size.rows * size.keys for size in sizes))
    for at, (size, smaller) in enumerate(pairwise(sizes[: _FEW + 1]), 1):
        is_gap = size.rows >= max(_MANY_ROWS, _TIMES_AS_MANY * smaller.rows)
        if is_gap and _number(sizes[:at]) <= min(_FEW, _number(sizes[at:]) - 1):
            yield from (size for size in sizes[:at] if size.odd or size.mixed or size.rows > most_tries)
    odd = ([size for size in sizes if size.odd == way] for way in (1, 2))
    for marked in (*odd, [size for size in sizes if size.mixed]):
        others = [size for size in sizes if size not in marked]
        if _number(marked) <= min(_FEW, max(_number(others), 1)):
            usual = sum(size.rows * size.keys for size in others) / _number(others) if others else 1
            yield from (size for size in marked if size.rows >= _TIMES_AS_MANY * usual or (size.odd and size.mixed))


def _number(sizes: Sequence[_Keys]) -> int:
    return sum(size.keys for size in sizes)
