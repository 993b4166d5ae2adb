"""Delta tables with the features that Databricks turns on."""

import random
from collections import Counter
from datetime import UTC, datetime

import pyarrow as pa
import pytest

import pipeline_eval as pe
from pipeline_eval.errors import DataError, SourceError
from tests.engines.delta_tables import HandWrittenTable

pytest.importorskip("deltalake")
pytest.importorskip("pyroaring")

KEYS = {"format": "delta", "actual": "a", "predicted": "p", "rules": ["accuracy >= 50%"]}
ROWS = pa.table({"a": [1, 1, 0], "p": [1, 0, 0]})
BY_DAY = ROWS.schema.append(pa.field("day", pa.date32()))


def cells(result):
    return {(int(cell.actual), int(cell.predicted)): cell.count for cell in result.matrix if cell.count}


@pytest.mark.parametrize("where", [None, "random() < 2"], ids=["grouped by Polars", "read by DuckDB"])
@pytest.mark.parametrize(
    ("mapping", "features"),
    [(None, []), ("name", []), ("id", ["v2Checkpoint"]), (None, ["v2Checkpoint"]), (None, ["vacuumProtocolCheck"])],
    ids=str,
)
def test_a_deleted_row_is_never_counted(folder, mapping, features, where):
    table = HandWrittenTable("t", BY_DAY, ["deletionVectors", *features], mapping, "day")
    rng, kept = random.Random(1), []
    for size, deleted in [(25_000, 9_000), (50, 50), (50, 0), (9_000, 1)]:
        rows = [(rng.randrange(3), rng.randrange(3)) for _ in range(size)]
        name = table.append(pa.table(list(zip(*rows, strict=True)), names=["a", "p"]), "2026-03-01")
        if gone := set(rng.sample(range(size), deleted)):
            table.delete(name, gone)
        kept += [row for at, row in enumerate(rows) if at not in gone]
    if "v2Checkpoint" in features:
        table.checkpoint()
    assert cells(pe.check("t", where=where, time="day", start="2026-03-01", **KEYS)) == Counter(kept)


@pytest.mark.parametrize("mapping", [None, "name"])
@pytest.mark.parametrize("lost", ["vector", "rows"])
def test_a_lost_file_is_an_error(folder, mapping, lost):
    table = HandWrittenTable("t", ROWS.schema, ["deletionVectors"], mapping)
    table.append(ROWS)
    vector = table.delete(name := table.append(ROWS), [0])
    (vector if lost == "vector" else table.folder / name).unlink()
    with pytest.raises(SourceError, match="could not be read"):
        pe.check("t", **KEYS)


@pytest.mark.parametrize("mapping", ["name", "id"])
def test_columns_have_their_present_names(folder, mapping):
    table = HandWrittenTable("t", ROWS.schema, mapping=mapping)
    table.append(ROWS)
    table.change_columns(a={"name": "p"}, p={"name": "True label.v2"})
    assert cells(pe.check("t", **KEYS | {"actual": "True label.v2"})) == {(1, 1): 1, (0, 1): 1, (0, 0): 1}


def test_a_window_skips_other_partitions_and_keeps_rows_without_a_time(folder):
    table = HandWrittenTable("t", BY_DAY, mapping="name", partition="day")
    table.append(ROWS, "2026-03-01")
    (table.folder / table.append(ROWS, "2026-01-01")).unlink()
    window = {"time": "day", "start": "2026-03-01", "end": "2026-03-02"}
    assert pe.check("t", **window, **KEYS).rows.total == 3
    table.append(ROWS, None)
    with pytest.raises(DataError, match="'day' is missing in some rows"):
        pe.check("t", **window, **KEYS)


def test_a_window_on_times_is_exact(folder):
    rows = ROWS.append_column("Scored at", [[datetime(2026, 3, 1, hour, tzinfo=UTC) for hour in (14, 15, 23)]])
    HandWrittenTable("t", rows.schema, mapping="name").append(rows)
    result = pe.check("t", time="scored at", start="2026-03-02", end="2026-03-03", timezone="Asia/Tokyo", **KEYS)
    assert cells(result) == {(1, 0): 1, (0, 0): 1}


def test_the_table_is_read_as_it_was_at_the_start(folder, before_counting):
    table = HandWrittenTable("t", ROWS.schema, mapping="name")
    table.append(ROWS)
    before_counting(lambda: table.append(ROWS))
    assert pe.check("t", where="random() < 2", **KEYS).rows.total == 3


@pytest.mark.parametrize("feature", ["typeWidening", "variantShredding", "catalogManaged", "someLaterFeature"])
def test_a_feature_that_no_library_reads_is_named(folder, feature):
    HandWrittenTable("t", ROWS.schema, ["deletionVectors", feature]).append(ROWS)
    with pytest.raises(SourceError, match=f"uses the Delta feature {feature}, .* Let Spark read"):
        pe.check("t", **KEYS)
