"""A file that a source holds twice does not count twice in silence."""

import bz2
import gzip
import io
import lzma

import duckdb
import polars as pl
import pytest

import pipeline_eval as pe
from pipeline_eval.engines.embedded.files.copies import refuse_identical

KEYS = {"actual": "a", "predicted": "p", "rules": "rows >= 4"}
FEW, MANY = "a,p\n1,1\n0,0\n", "a,p\n" + "1,1\n0,0\n" * 10_000


def write(folder, files):
    for name, text in files.items():
        (path := folder / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


@pytest.mark.parametrize(
    ("names", "text"),
    [
        (["p.csv", "p (1).csv"], FEW),
        (["p.csv", "old/p.csv"], FEW),
        (["part-0.csv", "part-1.csv"], MANY),
        (["2026-03-01.csv", "2026-03-02.csv"], FEW),
        (["2026/03/01/p.csv", "2026/03/02/p.csv"], FEW),
    ],
    ids=["renamed", "moved", "numbered", "dated", "in dated folders"],
)
def test_a_copy_is_refused_unless_all_repeats_count(folder, names, text):
    write(folder, dict.fromkeys(names, text))
    with pytest.raises(pe.DataError, match=r"byte for byte.*`repeats`"):
        pe.check("data/**/*.csv", **KEYS)
    assert pe.check("data/**/*.csv", **KEYS, repeats="all").rows.total == 2 * (text.count("\n") - 1)


@pytest.mark.parametrize(
    "files",
    [
        {"part-0.csv": FEW, "part-1.csv": FEW},
        {"region=EU/p.csv": MANY, "region=US/p.csv": MANY},
        {"eu.csv": MANY + "1,1\n", "us.csv": MANY + "1,0\n"},
        {"eu.csv": MANY, "us.csv": "a,p\n", "uk.csv": "a,p\n"},
    ],
    ids=["small parts", "partitions", "another last row", "no rows"],
)
def test_files_that_may_well_be_alike_are_read(folder, files):
    write(folder, files)
    assert pe.check("data/**/*.csv", **KEYS).rows.total == sum(text.count("\n") - 1 for text in files.values())


def test_days_without_rows_are_no_copies(folder):
    wide = ", ".join(f"1 AS c{at}" for at in range(50))
    for day, rows in enumerate([4, 0, 0], 1):
        duckdb.sql(f"COPY (SELECT 1 AS a, 1 AS p, {wide} FROM range({rows})) TO '2026-03-0{day}.parquet'")
    assert pe.check("*.parquet", **KEYS).rows.total == 4


def test_tags_that_are_no_hash_of_the_content_hide_no_copy():
    tags = {"part-0.csv": '"0x8DC5A1B2C3D4E5F"', "part-1.csv": '"0x8DC5A1B2C3D4F60"'}
    with pytest.raises(pe.DataError, match="byte for byte"):
        refuse_identical(dict.fromkeys(tags, len(MANY)), lambda _: iter([MANY.encode()]), tags.get)


def export(ending, rows, columns=0):
    frame = pl.DataFrame(dict.fromkeys(["a", "p", *(f"feature_{at}" for at in range(columns))], range(rows))).clear(
        rows
    )
    writers = {"json": "json", "jsonl": "ndjson", "arrow": "ipc", "arrows": "ipc_stream"}
    getattr(frame.fill_null(1), f"write_{writers.get(ending, 'csv')}")(content := io.BytesIO())
    return {"csv.gz": gzip.compress, "csv.bz2": bz2.compress, "csv.xz": lzma.compress}.get(ending, bytes)(
        content.getvalue()
    )


ENDINGS = ["csv", "csv.gz", "csv.bz2", "csv.xz", "json", "jsonl", "arrow", "arrows"]


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("rows", [2, 50])
def test_a_copy_of_few_bytes_is_refused_in_every_format(folder, ending, rows):
    content = export(ending, rows)
    for name in ("p", "p (1)"):
        (folder / f"{name}.{ending}").write_bytes(content)
    with pytest.raises(pe.DataError, match="byte for byte"):
        pe.check(f"*.{ending}", **KEYS)


@pytest.mark.parametrize("ending", ENDINGS)
def test_quiet_days_of_a_wide_table_are_no_copies(folder, ending):
    contents = {rows: export(ending, rows, columns=120) for rows in (0, 1, 4)}
    days = [4, 1, 1] if "json" in ending else [4, 1, 1, 0, 0]  # JSON without a row has no columns, and is refused.
    for day, rows in enumerate(days, 1):
        (folder / f"2026-03-0{day}.{ending}").write_bytes(contents[rows])
    assert pe.check(f"*.{ending}", **KEYS).rows.total == 6
