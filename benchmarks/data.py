"""Seeded data for the benchmark. Every value is a hash of its row's number, so a file is the same on any machine."""

import os
import sys
from pathlib import Path

import duckdb


def uniform(seed):
    return f"((hash(i, {seed}) >> 11) / 9007199254740992e0)"


def pick(seed, n):
    return f"(hash(i, {seed}) % {n})::INTEGER"


def named(sql, *names):
    return f"{list(names)}[1 + {sql}]"


def score(seed, signal):
    noise = f"sqrt(-2 * ln(1 - {uniform(seed)})) * cos(2 * pi() * {uniform(seed + 1)})"
    return f"1 / (1 + exp(1.5 - {signal} * {ACTUAL} - {noise}))"


def classes(n):
    """Labels that are right four times in five, and otherwise one of the next ten."""
    guess = f"CASE WHEN {uniform(2)} < 0.8 THEN {pick(1, n)} ELSE ({pick(1, n)} + 1 + {pick(3, 10)}) % {n} END"
    return f"'class-' || {pick(1, n)} AS actual, 'class-' || {guess} AS predicted"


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
    # hash(i, seed) would do for counting, but a search finds how its values for two seeds go together.
    first, second, *draws = (f"((hash(i * 256 + {at}) >> 11) / 9007199254740992e0)" for at in range(2 + columns))
    sizes, count = [3, 4, 5, 6, 8, 12, 20, 50], columns // 3
    categories = [f"'v' || floor({sizes[at % 8]} * {draw})::INTEGER AS c{at}" for at, draw in enumerate(draws[count:])]
    numbers = [f"round(200 * {draw}, 2) AS n{at}" for at, draw in enumerate(draws[:count])]
    wrong = f"({second} < CASE WHEN c0 = 'v0' AND n0 >= 100 THEN 0.3 ELSE 0.05 END)::INTEGER"
    labels = [f"({first} < 0.2)::INTEGER AS actual", f"xor(actual, {wrong}) AS predicted"]
    return ", ".join([*categories, *numbers, *labels])


ACTUAL = f"({uniform(1)} < 0.2)::INTEGER"
PREDICTED = f"CASE WHEN {uniform(2)} < 0.9 THEN {ACTUAL} ELSE 1 - {ACTUAL} END"
LABELS = f"{ACTUAL} AS actual, {PREDICTED} AS predicted"
SLICES = (
    f"{named(pick(4, 5), 'EU', 'US', 'APAC', 'LATAM', 'MEA')} AS region,"
    f" {named(pick(5, 4), 'web', 'app', 'store', 'phone')} AS channel"
)
EIGHT = ", ".join(f"{pick(10 + at, n)} AS s{at}" for at, n in enumerate([2, 3, 5, 7, 12, 24, 50, 200]))
MILLION = 1_000_000

TABLES = {
    "small.parquet": (1000, LABELS),
    "binary.parquet": (200 * MILLION, LABELS),
    "ten.parquet": (5 * MILLION, classes(10)),
    "sliced.parquet": (50 * MILLION, f"{LABELS}, {SLICES}"),
    "scores.parquet": (50 * MILLION, f"{ACTUAL} AS actual, {score(6, 2.5)} AS score"),
    "5m.csv": (5 * MILLION, f"i AS id, {LABELS}, {SLICES}"),
    "20m.csv": (20 * MILLION, f"i AS id, {LABELS}, {SLICES}"),
    "thousand.parquet": (5 * MILLION, classes(1000)),
    "wide.parquet": (10 * MILLION, f"{LABELS}, {SLICES}, {pick(9, 10_000)} AS store, {EIGHT}"),
    "champion.parquet": (
        10 * MILLION,
        f"{ACTUAL} AS actual, {score(6, 2.5)} AS score, {score(6, 2.4)} AS live, 0.5 + {uniform(8)} AS weight,"
        f" round(200 * {uniform(9)}, 2) AS amount",
    ),
    "customers.parquet": (5 * MILLION, f"{LABELS}, {pick(4, 200_000)} AS customer, 'c-' || customer AS name"),
    "segment.parquet": (MILLION, weak_segment(12)),
    "segment-50m.parquet": (50 * MILLION, weak_segment(12)),
    "segment-wide.parquet": (MILLION, weak_segment(200)),
    "labels.parquet": (5 * MILLION, label_columns(20)),
    "predictions.parquet": (50 * MILLION, f"i AS id, {PREDICTED} AS predicted"),
    "truth.parquet": (50 * MILLION, f"i AS id, {ACTUAL} AS actual"),
}
CLASS_SCORES = {"ten-scores.parquet": (5 * MILLION, 10), "thousand-scores.parquet": (100_000, 1000)}
FIVEFOLD = {"thousand-scores": "thousand-scores.parquet", "billion": "binary.parquet", "100m": "20m.csv"}


def make(name):
    """Write a table, or a folder of them, into the working folder."""
    partial = Path(f"partial-{name}")
    if name in FIVEFOLD:
        partial.mkdir()
        for part in range(5):
            os.link(need(FIVEFOLD[name]), partial / f"{part}-{FIVEFOLD[name]}")
    elif name == "quoted.csv":
        duckdb.sql(f"COPY (FROM '{need('20m.csv')}') TO '{partial}' (FORCE_QUOTE (region, channel))")
    elif name in CLASS_SCORES:
        rows, count = CLASS_SCORES[name]
        duckdb.sql(f"COPY ({class_scores(count).format(f'FROM range({rows}) AS rows(i)')}) TO '{partial}'")
    elif name == "many":
        partial.mkdir()
        for part in range(5000):
            rows = f"range({part * 1000}, {part * 1000 + 1000}) AS rows(i)"
            duckdb.sql(f"COPY (SELECT {LABELS} FROM {rows}) TO '{partial}/{part}.parquet'")
    elif name == "delta":
        import polars as pl

        pl.scan_parquet(need("sliced.parquet")).sink_delta(partial)
    elif name == "runs.db":
        fill_history(partial)
    else:
        rows, columns = TABLES[name]
        duckdb.sql(f"COPY (SELECT {columns} FROM range({rows}) AS rows(i)) TO '{partial}'")
    partial.rename(name)


def fill_history(path):
    from dataclasses import replace

    import pipeline_eval as pe
    from pipeline_eval.history.connect import open_history
    from pipeline_eval.history.location import HistoryLocation

    keys = {"name": "nightly", "actual": "actual", "predicted": "predicted", "rules": ["fnr <= 20%", "fpr <= 20%"]}
    result = pe.check(need("small.parquet"), **keys)
    with open_history(HistoryLocation(Path(path)), str, writing=True) as history:
        for number in range(10_000):
            history.append(replace(result, run=result.run._replace(id=f"{number:032x}")), accepted=False)


def need(name):
    if not Path(name).exists():
        make(name)
    return name


def load_postgres(url):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        if connection.execute("SELECT to_regclass('pe_benchmark')").fetchone()[0]:
            return
        with connection.transaction():
            connection.execute(
                "CREATE TABLE pe_benchmark (id bigint, actual int, predicted int, region text, channel text)"
            )
            duckdb.sql(f"COPY (FROM '{need('20m.csv')}' LIMIT {10 * MILLION}) TO '10m.csv'")
            with connection.cursor().copy("COPY pe_benchmark FROM STDIN (FORMAT csv, HEADER)") as copy:
                copy.write(Path("10m.csv").read_bytes())
        connection.execute("VACUUM ANALYZE pe_benchmark")


if __name__ == "__main__":
    duckdb.sql("SET enable_progress_bar = false")
    for wanted in sys.argv[1:]:
        load_postgres(wanted) if "://" in wanted else need(wanted)
