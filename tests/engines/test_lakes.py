"""Tables and files in object storage."""

import gzip
import sys
from datetime import UTC, date, datetime

import polars as pl
import pyarrow as pa
import pytest

import pipeline_eval as pe
from pipeline_eval.errors import DataError, SourceError
from pipeline_eval.storage.bucket import Bucket
from tests.engines import loading
from tests.servers import PASSWORD

pytestmark = pytest.mark.xdist_group("s3")
KEYS = {"actual": "a", "predicted": "p", "rules": ["accuracy >= 50%"]}
ROWS = pa.table({"a": [1, 1, 0], "p": [1, 0, 0]})


@pytest.fixture
def put(s3):
    """Stores objects in a new folder, and gives the source for a path within it."""
    keys = {name: s3[name] for name in ("aws_access_key_id", "aws_secret_access_key")}
    client = pytest.importorskip("boto3").client("s3", "us-east-1", endpoint_url=s3["aws_endpoint_url"], **keys)
    folder = loading.new_name()

    def store(objects, path=""):
        for name, body in objects.items():
            client.put_object(Bucket="lake", Key=f"{folder}/{name}", Body=body)
        return {"path": f"s3://lake/{folder}/{path}", "storage": s3}

    return store


def parquet(folder, **columns):
    pl.DataFrame(columns).write_parquet(folder / "part")
    return (folder / "part").read_bytes()


def test_csv_stays_text_and_is_read_as_a_local_file_is(put):
    objects = {
        "day=1/a.csv": "a;p\n01;1\nnö;nö\n".encode("cp1252"),
        "day=2/b.csv.gz": gzip.compress(b"p,a\n1,1\n"),
        "_SUCCESS": b"done",
    }
    result = pe.check(put(objects), slices=["day"], **KEYS)
    assert {(cell.actual, cell.predicted) for cell in result.matrix} == {("01", "1"), ("nö", "nö"), ("1", "1")}
    assert {figures.slice["day"]: figures.rows for figures in result.slices} == {"1": 2, "2": 1}
    assert PASSWORD not in str(result.to_dict())


@pytest.mark.parametrize("row", [b"1\n", b"1,0,1\n"])
def test_a_csv_row_of_the_wrong_length_is_refused(put, row):
    with pytest.raises(DataError, match="line 3"):
        pe.check(put({"a.csv": b"a,p\n1,1\n" + row + b"0,0\n"}, "a.csv"), **KEYS)


@pytest.mark.parametrize(
    ("glob", "rows"),
    [("*.parquet", 1), ("day=*/*.parquet", 2), ("day=2", 1), ("day=[23]", 1), ("**", 3), ("*/**", 2), ("**/x.*", 3)],
)
def test_globs_and_folders(put, tmp_path, glob, rows):
    body = parquet(tmp_path, a=[1], p=[1])
    objects = dict.fromkeys(["x.parquet", "day=1/x.parquet", "day=2/x.parquet", "day=2/_temporary/x.parquet"], body)
    assert pe.check(put(objects, glob), **KEYS).rows.total == rows


def rows_by(result, name):
    return {figures.slice[name]: figures.rows for figures in result.slices}


@pytest.mark.parametrize("values", [["01", "1"], ["1.10", "1.1"], ["-7", "7"], ["2026-03-01", "2026-03-02"]])
def test_folder_values_keep_their_spelling(put, tmp_path, values):
    body = parquet(tmp_path, a=[1], p=[1])
    source = put({f"k={value}/x.parquet": body for value in [*values, "__HIVE_DEFAULT_PARTITION__"]})
    assert rows_by(pe.check(source, slices=["k"], **KEYS), "k") == dict.fromkeys([*values, None], 1)


@pytest.mark.parametrize(("where", "rows"), [("month >= 3", 2), ("month = 3", 1), ("month = '03'", 1)])
def test_where_compares_padded_folder_values(put, tmp_path, where, rows):
    source = put({f"month={month}/x.parquet": parquet(tmp_path, a=[1], p=[1]) for month in ("02", "03", "11")})
    assert pe.check(source, where=where, **KEYS).rows.total == rows


def test_a_files_own_column_wins_over_its_folder(put, tmp_path):
    source = put({"k=1/x.parquet": parquet(tmp_path, a=[1, 1], p=[1, 1], k=[1, 5])})
    assert rows_by(pe.check(source, slices=["k"], **KEYS), "k") == {"1": 1, "5": 1}


def test_a_window_skips_the_other_folders(put, tmp_path):
    body = parquet(tmp_path, a=[1], p=[1])
    source = put({"day=2026-03-01/x.parquet": body, "day=2026-06-01/x.parquet": b"broken"})
    assert pe.check(source, time="day", start="2026-03-01", end="2026-03-02", **KEYS).rows.total == 1


@pytest.mark.parametrize("other", [[0.5], ["01"], [True], pl.Series([1], dtype=pl.Int8)])
def test_parts_are_never_cast_to_one_type(put, tmp_path, other):
    source = put({"1.parquet": parquet(tmp_path, a=[1], p=[1]), "2.parquet": parquet(tmp_path, a=[1], p=other)})
    with pytest.raises(SourceError, match="data type mismatch for column p"):
        pe.check(source, **KEYS)


def test_a_part_with_a_zone_is_not_read_as_one_without(put, tmp_path):
    times = [datetime(2026, 3, 1, 20), datetime(2026, 3, 1, 20, tzinfo=UTC)]
    source = put({f"{at}.parquet": parquet(tmp_path, a=[1], p=[1], ts=[time]) for at, time in enumerate(times)})
    result = pe.check(source, slices=["day(ts)"], timezone="Asia/Tokyo", **KEYS)
    assert rows_by(result, "day(ts)") == {"2026-03-01": 1, "2026-03-02": 1}


@pytest.mark.parametrize("names", [("p.csv", "p.csv.gz"), ("p.parquet", "p.zstd.parquet")], ids=str)
def test_an_object_beside_its_copy_is_refused(put, names):
    with pytest.raises(DataError, match=rf"s3://lake/\w+/{names[0]} and s3://lake/\w+/{names[1]} may hold the same"):
        pe.check(put(dict.fromkeys(names, b"a,p\n1,1\n")), **KEYS)


@pytest.mark.parametrize("name", ["", "x.parquet"])
def test_an_object_that_is_replaced_is_an_error(put, tmp_path, before_counting, name):
    source = put({"x.parquet": parquet(tmp_path, a=[1], p=[1])}, name)
    before_counting(lambda: put({"x.parquet": parquet(tmp_path, a=[1, 0, 1], p=[1, 1, 0])}))
    with pytest.raises(SourceError, match=r"x\.parquet changed while the gate was reading it"):
        pe.check(source, **KEYS)


def test_an_object_that_is_replaced_while_others_are_copied_is_an_error(put, monkeypatch):
    source, copy = put({"1.csv": b"a,p\n1,1\n", "2.csv": b"a,p\n1,0\n"}), Bucket.pieces

    def copy_and_replace(*args, **keys):
        yield from copy(*args, **keys)
        put({"2.csv": b"a,p\n1,1\n1,1\n"})

    monkeypatch.setattr(Bucket, "pieces", copy_and_replace)
    with pytest.raises(SourceError, match=r"2\.csv changed while"):
        pe.check(source, **KEYS)


def test_a_delta_table_is_read_as_it_was_at_the_start(folder, before_counting):
    write = pytest.importorskip("deltalake").write_deltalake
    write("table", ROWS)
    before_counting(lambda: write("table", ROWS, mode="append"))
    assert pe.check("table", format="delta", where="random() < 2", **KEYS).rows.total == 3


def test_nothing_there(put):
    with pytest.raises(SourceError, match="There is no file at s3://lake/"):
        pe.check(put({}, "*.parquet"), **KEYS)


def test_a_file_that_breaks_in_mid_stream_is_an_error(put, tmp_path):
    body = parquet(tmp_path, a=[1, 0], p=[1, 0])
    for broken in (body[:-20], parquet(tmp_path, a=[1], other=[0])):
        with pytest.raises(SourceError, match="could not be read"):
            pe.check(put({"1.parquet": body, "2.parquet": broken}), **KEYS)


def test_delta_on_s3_needs_its_format(put, s3):
    deltalake, source = pytest.importorskip("deltalake"), put({}, "table")
    for _ in range(2):
        deltalake.write_deltalake(source["path"], ROWS, mode="overwrite", storage_options=s3)
    assert pe.check(source | {"format": "delta"}, **KEYS).rows.total == 3
    for path in (source["path"], source["path"] + "/*.parquet"):
        with pytest.raises(DataError, match="keeps outdated files"):
            pe.check(source | {"path": path}, **KEYS)


def test_iceberg_on_s3(put, s3, tmp_path):
    names = {"endpoint": "endpoint_url", "access-key-id": "access_key_id", "secret-access-key": "secret_access_key"}
    options = {f"s3.{theirs}": s3[f"aws_{ours}"] for theirs, ours in (names | {"region": "region"}).items()}
    source = loading.iceberg(ROWS, tmp_path, None, put({}, "warehouse")["path"], **options)
    assert pe.check(source | {"storage": s3}, **KEYS).rows.total == 3


def test_a_window_skips_the_other_partitions(folder):
    rows = ROWS.append_column("day", [[date(2026, 3, 1), date(2026, 3, 1), date(2026, 1, 1)]])
    pytest.importorskip("deltalake").write_deltalake("table", rows, partition_by="day")
    next(folder.glob("table/day=2026-01-01/*")).unlink()
    assert pe.check("table", format="delta", time="day", start="2026-03-01", **KEYS).rows.total == 2
    with pytest.raises(SourceError):
        pe.check("table", format="delta", **KEYS)


@pytest.mark.parametrize(("extra", "library"), [("delta", "deltalake"), ("iceberg", "pyiceberg")])
def test_a_missing_library_is_named(folder, monkeypatch, extra, library):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"pipeline_eval.engines.embedded.lakes.{extra}", raising=False)
    with pytest.raises(SourceError, match=rf'pip install "\.\[{extra}\]"'):
        pe.check("table", format=extra, **KEYS)
