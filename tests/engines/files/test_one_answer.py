"""The same random rows, filter and zone give one answer from every format: the one that plain Python gives."""

import csv
import gzip
import json
import math
import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import duckdb
import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pipeline_eval as pe

# Each with a day on which its clocks change, or on which the releases of the zone rules disagree.
ZONES = {
    "UTC": datetime(2026, 3, 1),
    "America/Vancouver": datetime(2026, 11, 30),
    "America/Santiago": datetime(2025, 9, 7),
    "Europe/Paris": datetime(2026, 10, 25),
    "Asia/Kathmandu": datetime(2026, 1, 1),
    "Australia/Lord_Howe": datetime(2026, 4, 5),
}
RECORD = pa.struct({"env": pa.string(), "loss": pa.float64(), "top": pa.list_(pa.float64())})
SCHEMA = pa.schema(
    {
        "a": pa.string(),
        "p": pa.string(),
        "amount": pa.float64(),
        "t": pa.timestamp("us", "UTC"),
        "wall": pa.timestamp("us"),
        "day": pa.date32(),
        "m": RECORD,
        "tags": pa.list_(pa.string()),
    }
)
PLAIN = SCHEMA.names[:-2]


def random_row(rng, middle):
    def number():
        return rng.choice([None, math.nan, math.nan, -1.5, 0.25, 9.0, 10.0, 500.0])

    def time():
        return middle + timedelta(minutes=15 * rng.randrange(-200, 200))

    record = {"env": rng.choice(["prod", "test-1", None]), "loss": number(), "top": [number(), number()]}
    return {
        "a": rng.choice(["cat", "dog"]),
        "p": rng.choice(["cat", "dog"]),
        "amount": number(),
        "t": time().replace(tzinfo=UTC),
        "wall": time(),
        "day": time().date(),
        "m": rng.choice([record, record, record, None]),
        "tags": rng.choice([None, [], ["a"], ["ab", "c"], ["c", "a"]]),
    }


def known(number):
    return number is not None and not math.isnan(number)


def field(row, name):
    return (row["m"] or {}).get(name)


def filters(middle):
    """SQL, each with the same test in Python: those on plain columns, and those on nested ones."""
    noon = middle + timedelta(hours=12)
    plain = {
        "amount > 9": lambda row: known(row["amount"]) and row["amount"] > 9,
        "NOT amount < 10": lambda row: known(row["amount"]) and row["amount"] >= 10,
        "amount <> 0.25": lambda row: known(row["amount"]) and row["amount"] != 0.25,
        "amount IS NULL": lambda row: not known(row["amount"]),
        "COALESCE(amount, 0) < 1": lambda row: not known(row["amount"]) or row["amount"] < 1,
        f"t >= '{noon}+02:00'": lambda row: row["t"] >= noon.replace(tzinfo=UTC) - timedelta(hours=2),
        f"wall < '{noon}'": lambda row: row["wall"] < noon,
        f"day >= '{noon}'": lambda row: row["day"] > noon.date(),
    }
    nested = {
        "m.env NOT LIKE 'test%'": lambda row: field(row, "env") == "prod",
        "m.loss >= 9": lambda row: known(field(row, "loss")) and field(row, "loss") >= 9,
        "m['loss'] IS NULL": lambda row: not known(field(row, "loss")),
        "(m IS NULL OR m.loss < 0)": lambda row: not row["m"] or field(row, "loss") == -1.5,
        "m.top[2] > 1": lambda row: row["m"] and known(row["m"]["top"][1]) and row["m"]["top"][1] > 1,
        "LIST_MAX(m.top) > 100": lambda row: 500 in (field(row, "top") or []),
        "'a' IN tags": lambda row: "a" in (row["tags"] or []),
        "tags[1] = 'c'": lambda row: (row["tags"] or [None])[0] == "c",
    }
    return plain, nested


def sources_with_nested_values(rows):
    table = pa.Table.from_pylist(rows, SCHEMA)
    pq.write_table(table, "p.parquet")
    pl.from_arrow(table).write_ipc("p.arrow")
    Path("p.json").write_text(json.dumps(rows, default=str))
    Path("p.jsonl").write_text("".join(json.dumps(row, default=str) + "\n" for row in rows))
    Path("parts").mkdir()
    pq.write_table(table[:40], "parts/1.parquet")
    pl.from_arrow(table[40:]).write_ipc("parts/2.arrow")
    with duckdb.connect("p.duckdb") as database:
        database.from_arrow(table).create("rows")
    pytest.importorskip("deltalake").write_deltalake("delta", table)
    yield from ("p.parquet", "p.arrow", "p.json", "p.jsonl", "parts")
    yield from ({"path": "p.duckdb", "table": "rows"}, {"path": "delta", "format": "delta"})
    yield from (table, pl.from_arrow(table), pl.from_arrow(table).lazy(), table.to_pandas())


def sources_of_plain_values(rows):
    cells = [PLAIN, *(["" if row[name] is None else str(row[name]) for name in PLAIN] for row in rows)]
    with Path("p.csv").open("w", newline="") as file:
        csv.writer(file).writerows(cells)
    book = openpyxl.Workbook()
    for row in cells:
        book.active.append(row)
    book.save("p.xlsx")
    return "p.csv", "p.xlsx"


def answer(source, **keys):
    result = pe.report(source, actual="a", predicted="p", slices=[f"day({keys['time']})"], **keys)
    days = {day: figures.rows for figures in result.slices for day in figures.slice.values()}
    return {(cell.actual, cell.predicted): cell.count for cell in result.matrix}, days


@pytest.mark.parametrize("seed", range(12))
def test_every_format_gives_the_answer_of_plain_python(folder, seed):
    rng = random.Random(seed)
    zone, middle = list(ZONES.items())[seed % len(ZONES)]
    rows = [random_row(rng, middle) for _ in range(300)]
    plain, nested = filters(middle)
    only_plain = seed < len(ZONES)
    chosen = dict([rng.choice(list(plain.items())), rng.choice(list((plain if only_plain else nested).items()))])
    word, combine = rng.choice([(" AND ", all), (" OR ", any)])
    time, start, end = rng.choice(["t", "t", "wall"]), middle - timedelta(days=1), middle + timedelta(days=1)

    def wall_clock(row):
        return row["t"].astimezone(ZoneInfo(zone)).replace(tzinfo=None) if time == "t" else row["wall"]

    kept = [row for row in rows if start <= wall_clock(row) < end and combine(test(row) for test in chosen.values())]
    expected = Counter((row["a"], row["p"]) for row in kept), Counter(str(wall_clock(row).date()) for row in kept)

    where, keys = word.join(chosen), {"time": time, "start": start, "end": end, "timezone": zone}
    for source in [*sources_with_nested_values(rows), *(sources_of_plain_values(rows) if only_plain else ())]:
        assert answer(source, where=where, **keys) == expected, (source, where)
        if isinstance(source, str) and "." in source:
            assert answer({"query": f"FROM '{source}' WHERE {where}"}, **keys) == expected, (source, where)
    assert answer({"query": f"FROM read_parquet('p.parquet') WHERE {where}"}, **keys) == expected, where


@pytest.mark.parametrize("how", ["path", "query", "connection"])
def test_nan_is_missing_although_parquets_statistics_leave_it_out(folder, how):
    """With a NULL in the column, DuckDB would not trust the statistics anyway."""
    pq.write_table(pa.table({"a": [1, 1, 0, 1], "s": [0.9, 0.8, 0.1, float("nan")]}), "s.parquet")
    query = {"query": "FROM read_parquet('s.parquet')"}
    source = {"path": "s.parquet", "query": query, "connection": query | {"connection": duckdb.connect()}}[how]
    assert pe.report(source, actual="a", score="s").rows.no_prediction == 1
    assert pe.report(source, actual="a", score="s", where="s > 0.5").rows.total == 2


def test_isnan_is_refused_since_it_would_find_nothing(folder):
    Path("p.csv").write_text("a,p,x\n1,1,0.1\n1,0,NaN\n")
    with pytest.raises(pe.GateError, match="`x IS NULL`"):
        pe.report("p.csv", actual="a", predicted="p", where="isnan(x) OR x < 0.5")


@pytest.mark.parametrize("ours", ["p.parquet", "p.csv"])
def test_a_time_in_a_key_joins_however_it_is_spelled(folder, ours):
    times = [datetime(2026, 3, 1, 8, 0, 0, 120_000), datetime(2026, 3, 2)]
    pq.write_table(pa.table({"t": times, "p": [0, 0]}), "p.parquet")
    Path("p.csv").write_text("t,p\n2026-03-01 08:00:00.12,0\n2026-03-02 00:00:00,0\n")
    Path("t.csv").write_text("t,a\n2026-03-01T08:00:00.120,1\n2026-03-02,1\n")
    result = pe.report(ours, truth={"source": "t.csv", "key": "t"}, actual="a", predicted="p", no_actual=0)
    assert result.metrics["fn(1)"].value == 2


def test_duckdbs_own_reader_counts_no_file_twice(folder):
    Path("p.csv").write_text("a,p\n1,1\n")
    Path("p.csv.gz").write_bytes(gzip.compress(b"a,p\n1,1\n"))
    with pytest.raises(pe.DataError, match="count twice"):
        pe.report({"query": "FROM read_csv('p.*')"}, actual="a", predicted="p")


def test_an_old_log_is_not_read_without_the_current_one(folder):
    for name in ("pred.log", "pred.log.1"):
        Path(name).write_text("a,p\n1,1\n")
    with pytest.raises(pe.SourceError, match="holds no data file"):
        pe.report(".", actual="a", predicted="p")
    assert pe.report("pred.log*", format="csv", actual="a", predicted="p").rows.total == 2


@pytest.mark.parametrize("columns", [("y", "p"), ("1", "0")])
def test_the_first_row_of_a_file_without_a_header_is_not_shown(folder, columns):
    Path("p.csv").write_text("ann@example.com,1,0\nbo@example.com,0,0\ncy@example.com,1,1\n")
    with pytest.raises(pe.DataError, match="no header") as raised:
        pe.report("p.csv", actual=columns[0], predicted=columns[1])
    assert "ann@" not in str(raised.value)
