"""The benchmark's tables, as SQL. Every value is a hash of its row's number, so a file is the same on any machine."""

from typing import NamedTuple


def draw(seed):
    """A random whole number. `hash(i, seed)` would not do, since its values for two seeds go together."""
    return f"hash(i * 2048 + {seed})"


def uniform(seed):
    return f"(({draw(seed)} >> 11) / 9007199254740992e0)"


def pick(seed, n):
    return f"({draw(seed)} % {n})::INTEGER"


def skewed(seed, n):
    """One of n numbers, of which the first few are the most common by far."""
    return f"(floor(pow({n + 1}, {uniform(seed)})) - 1)::INTEGER"


def labels(positives=0.2, wrong=0.1, kind="INTEGER"):
    """Labels of 0 and 1, with these shares of positives and of wrong predictions."""
    actual = f"({uniform(1)} < {positives})"
    return f"{actual}::{kind} AS actual, ({actual} <> ({uniform(2)} < {wrong}))::{kind} AS predicted"


def named(sql, *names):
    return f"{list(names)}[1 + {sql}]"


def margin(seed, signal, offset=1.5):
    """A normal number that is higher by `signal` where the column `actual` is 1."""
    noise = f"sqrt(-2 * ln(1 - {uniform(seed)})) * cos(2 * pi() * {uniform(seed + 1)})"
    return f"({signal} * actual::INTEGER - {offset} + {noise})"


def score(*how):
    return f"1 / (1 + exp(-{margin(*how)}))"


def classes(n, confused=10, choose=pick, name="'class-' || "):
    """Labels that are right four times in five, and otherwise one of the next few."""
    actual = choose(1, n)
    guess = f"CASE WHEN {uniform(2)} < 0.8 THEN {actual} ELSE ({actual} + 1 + {choose(3, confused)}) % {n} END"
    return f"{name}{actual} AS actual, {name}{guess} AS predicted"


def class_scores(n):
    """A probability for each class, which tends to be highest for the actual one."""
    odds = ", ".join(f"exp(4 * {uniform(20 + at)} + 2 * (actual = {at})::INTEGER) AS o{at}" for at in range(n))
    total = f"list_sum([{', '.join(f'o{at}' for at in range(n))}])"
    shares = ", ".join(f"(o{at} / total)::FLOAT AS p{at}" for at in range(n))
    return (
        f"SELECT actual, {shares} FROM (SELECT *, {total} AS total FROM (SELECT {pick(1, n)} AS actual, {odds} {{}}))"
    )


def label_columns(n):
    """A column of 0 and 1 for each label, and one for its prediction, which is wrong one time in twenty."""
    has = [f"({uniform(20 + at)} < 0.15)" for at in range(n)]
    return ", ".join(
        f"{own}::TINYINT AS actual_{at}, ({own} <> ({uniform(60 + at)} < 0.05))::TINYINT AS predicted_{at}"
        for at, own in enumerate(has)
    )


def weak_segment(columns):
    """Columns of categories and of numbers. Where c0 is v0 and n0 is 100 or more, errors are six times as common."""
    first, second, *draws = map(uniform, range(2 + columns))
    sizes, count = [3, 4, 5, 6, 8, 12, 20, 50], columns // 3
    categories = [f"'v' || floor({sizes[at % 8]} * {draw})::INTEGER AS c{at}" for at, draw in enumerate(draws[count:])]
    numbers = [f"round(200 * {draw}, 2) AS n{at}" for at, draw in enumerate(draws[:count])]
    wrong = f"({second} < CASE WHEN c0 = 'v0' AND n0 >= 100 THEN 0.3 ELSE 0.05 END)::INTEGER"
    both = [f"({first} < 0.2)::INTEGER AS actual", f"xor(actual, {wrong}) AS predicted"]
    return ", ".join([*categories, *numbers, *both])


ACTUAL = f"({uniform(1)} < 0.2)::INTEGER"
LABELS = labels()
SLICES = (
    f"{named(pick(4, 5), 'EU', 'US', 'APAC', 'LATAM', 'MEA')} AS region,"
    f" {named(pick(5, 4), 'web', 'app', 'store', 'phone')} AS channel"
)
EIGHT = ", ".join(f"{pick(10 + at, n)} AS s{at}" for at, n in enumerate([2, 3, 5, 7, 12, 24, 50, 200]))
LOGGED = (
    f"'req-' || {pick(7, 10**9)} AS id, TIMESTAMP '2026-01-01' + to_seconds(i // 50) AS scored_at, {SLICES},"
    f" round({uniform(8)}, 6) AS score, {labels(0.02, 0.01)}"
)
MILLION = 1_000_000


class Table(NamedTuple):
    rows: int
    columns: str  # As a SELECT list over the row's number `i`, or a whole query with {} for its FROM.
    files: int = 1  # With more than one, its name is a folder's.
    writer: str = "duckdb"  # Or, for Parquet, pyarrow or polars. Each encodes values and sizes row groups its own way.
    options: str = ""  # For DuckDB's COPY.


def csv_shapes(millions):
    rows = millions * MILLION
    return {
        f"{millions}m.csv": Table(rows, f"i AS id, {LABELS}, {SLICES}"),
        f"{millions}m-labels.csv": Table(rows, labels(0.5)),
        f"{millions}m-logs.csv": Table(rows, LOGGED, files=10),
        f"{millions}m-quoted.csv": Table(rows, f"i AS id, {LABELS}, {SLICES}", options="FORCE_QUOTE (region, channel)"),
    }


TABLES = {
    "small.parquet": Table(1000, LABELS),
    "small.csv": Table(1000, f"i AS id, {labels(0.5)}, {SLICES}"),
    "small-logs.parquet": Table(1000, LOGGED, files=10, writer="pyarrow"),
    "int8.parquet": Table(200 * MILLION, labels(kind="TINYINT"), writer="pyarrow"),
    "int8-rare.parquet": Table(200 * MILLION, f"i AS id, {labels(0.02, 0.01, 'TINYINT')}", writer="polars"),
    "int64.parquet": Table(200 * MILLION, labels(0.05, 0.05, "BIGINT"), files=200, writer="pyarrow"),
    "boolean.parquet": Table(200 * MILLION, f"{labels(0.5, kind='BOOLEAN')}, {SLICES}"),
    "ten.parquet": Table(5 * MILLION, classes(10)),
    "sliced.parquet": Table(50 * MILLION, f"{LABELS}, {SLICES}"),
    "scores.parquet": Table(50 * MILLION, f"{ACTUAL} AS actual, {score(6, 2.5)} AS score"),
    "scores-rare.parquet": Table(
        50 * MILLION, f"i AS id, {uniform(1)} < 0.01 AS actual, ({score(6, 3, 6)})::FLOAT AS score", writer="pyarrow"
    ),
    "scores-rounded.parquet": Table(
        50 * MILLION, f"({uniform(1)} < 0.5)::TINYINT AS actual, round({score(6, 3)}, 4) AS score", 50, "polars"
    ),
    **csv_shapes(5),
    **csv_shapes(20),
    "classes.parquet": Table(5 * MILLION, classes(1000)),
    "classes-skewed.parquet": Table(5 * MILLION, classes(1000, 20, skewed, name=""), files=10, writer="polars"),
    "classes-dense.parquet": Table(5 * MILLION, classes(1000, 100, name="")),
    "stores-skewed.parquet": Table(10 * MILLION, f"{labels(0.05)}, 'store-' || {skewed(9, 10_000)} AS store"),
    "stores-in-order.parquet": Table(
        10 * MILLION, f"{labels(kind='BOOLEAN')}, md5((i // 1000)::TEXT) AS store", files=20, writer="pyarrow"
    ),
    "cells-matrix.parquet": Table(10 * MILLION, "i % 2236 AS actual, IF(i < 2236**2, i // 2236, actual) AS predicted"),
    "cells-slices.parquet": Table(
        10 * MILLION, "i % 7 AS actual, IF(i < 4900000, i // 7 % 7, actual) AS predicted, i // 49 % 100000 AS store"
    ),
    "cells-text.parquet": Table(
        10 * MILLION,
        "'class-' || i % 70 AS actual, 'class-' || i // 70 % 70 AS predicted, 'store-' || i // 4900 % 1000 AS store",
        files=10,
    ),
    "wide.parquet": Table(10 * MILLION, f"{LABELS}, {SLICES}, {pick(9, 10_000)} AS store, {EIGHT}"),
    "champion.parquet": Table(
        10 * MILLION,
        f"{ACTUAL} AS actual, {score(6, 2.5)} AS score, {score(6, 2.4)} AS live, 0.5 + {uniform(8)} AS weight,"
        f" round(200 * {uniform(9)}, 2) AS amount",
    ),
    "customers.parquet": Table(5 * MILLION, f"{LABELS}, {pick(4, 200_000)} AS customer, 'c-' || customer AS name"),
    "segment.parquet": Table(MILLION, weak_segment(12)),
    "segment-50m.parquet": Table(50 * MILLION, weak_segment(12)),
    "segment-wide.parquet": Table(MILLION, weak_segment(200)),
    "labels.parquet": Table(5 * MILLION, label_columns(20)),
    "predictions.parquet": Table(50 * MILLION, f"i AS id, xor({ACTUAL}, ({uniform(2)} < 0.1)::INTEGER) AS predicted"),
    "truth.parquet": Table(50 * MILLION, f"i AS id, {ACTUAL} AS actual"),
    "ten-scores.parquet": Table(5 * MILLION, class_scores(10)),
    "thousand-scores.parquet": Table(100_000, class_scores(1000)),
    "many.parquet": Table(5 * MILLION, LABELS, files=5000),
}
FIVEFOLD = {"more-scores.parquet": "thousand-scores.parquet", "billion.parquet": "int8.parquet", "100m.csv": "20m.csv"}


def is_folder(name):
    return name in FIVEFOLD or TABLES[name].files > 1
