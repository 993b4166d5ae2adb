import gzip
import io
import json
import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal

import duckdb
import openpyxl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import pipeline_eval as pe


def written(write):
    def to_bytes(columns):
        write(columns if isinstance(columns, pa.Table) else pa.table(columns), sink := io.BytesIO())
        return sink.getvalue()

    return to_bytes


def ipc(new):
    def write(table, sink):
        with new(sink, table.schema) as writer:
            writer.write_table(table, max_chunksize=2)

    return written(write)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(sink := io.BytesIO())
    return sink.getvalue()


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


def jsonl(columns):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in pa.table(columns).to_pylist()).encode()


csv, parquet = written(pyarrow.csv.write_csv), written(pq.write_table)
FORMATS = {
    "csv": csv,
    "tsv": lambda columns: csv(columns).replace(b",", b"\t"),
    "csv.gz": lambda columns: gzip.compress(csv(columns)),
    "csv.zst": lambda columns: zstd(csv(columns)),
    "parquet": parquet,
    "jsonl": jsonl,
    "jsonl.gz": lambda columns: gzip.compress(jsonl(columns)),
    "json": lambda columns: json.dumps(pa.table(columns).to_pylist(), indent=1).encode(),
    "arrow": ipc(pa.ipc.new_file),
    "arrows": ipc(pa.ipc.new_stream),
    "xlsx": lambda columns: workbook(Data=[list(columns), *zip(*columns.values(), strict=True)]),
}
SMALL = {"a": [1, 1, 0], "p": [1, 0, 0]}
CELLS = {("1", "1"): 1, ("1", "0"): 1, ("0", "0"): 1}
each_format = pytest.mark.parametrize("suffix", FORMATS)


@each_format
@pytest.mark.parametrize(
    ("a", "p", "expected"),
    [
        ([1, 1, 0], [1.0, 0.0, 0.0], CELLS),
        (["1", " 1 ", "0"], [True, False, False], CELLS),
        (["01", "1", "1.10"], ["1", "01", "1.10"], {("01", "1"): 1, ("1", "01"): 1, ("1.10", "1.10"): 1}),
        (["yes", "no"], ["no", "no"], {("yes", "no"): 1, ("no", "no"): 1}),
        (["caf\xe9", "tea"], ["cafe\u0301", "tea"], {("café", "café"): 1, ("tea", "tea"): 1}),
        (["1", "NA", None, "0"], [1, 1, 1, 0], {("1", "1"): 1, ("0", "0"): 1}),
    ],
)
def test_labels_read_alike_in_every_format(save, cells, suffix, a, p, expected):
    assert cells(save(FORMATS[suffix]({"a": a, "p": p}), f"p.{suffix}")) == expected


@each_format
@pytest.mark.parametrize("in_query", [False, True])
def test_only_csv_and_sheets_have_empty_rows(save, suffix, in_query):
    data = FORMATS[suffix]({" A ": [1, None, None, 0], "P": [1, None, None, 0], "n": [1, None, 3, 4]})
    name = save(data, f"k=1/p.{suffix}")
    rows = pe.report({"query": f"FROM '{name}'"} if in_query else name, actual="a", predicted="p").to_dict()["rows"]
    unlabelled = 2 if suffix.startswith(("parquet", "json", "arrow")) else 1
    assert (rows["total"], rows["evaluated"], rows["no_actual"]) == (2 + unlabelled, 2, unlabelled)


@pytest.mark.parametrize("source", ["t", {"query": "FROM 't/*/*.csv' UNION ALL FROM 't/*/*.parquet'"}], ids=str)
def test_each_part_of_a_folder_has_empty_rows_as_its_format_does(save, source):
    save("a,p\n1,1\n,\na,p\n0,0\n", "t/k=1/1.csv")
    save(parquet({"a": [1, None, None], "p": [1, None, None]}), "t/k=2/2.parquet")
    rows = pe.report(source, actual="a", predicted="p").rows
    assert (rows.total, rows.evaluated, rows.no_actual) == (5, 3, 2)


def test_a_sheet_without_a_header_is_refused(save, refusal):
    name = save(workbook(Data=[["cat", "dog"], ["cat", "cat"], ["cat", "dog"], ["dog", "dog"]]), "p.xlsx")
    assert "(sheet 'Data') seems to have no header" in refusal(name, actual="cat", predicted="dog")


@each_format
def test_partition_folders_are_columns(save, cells, slices, suffix):
    for folders in ("month=02/city=S%C3%A3o%20Paulo", "month=10/city=Oslo", "month=10/city=__HIVE_DEFAULT_PARTITION__"):
        save(FORMATS[suffix](SMALL), f"t/{folders}/part.{suffix}")
    assert slices("t", "city") == {"São Paulo": 3, "Oslo": 3, None: 3}
    assert slices("t", "month", where="month < 9") == {"02": 3}
    assert cells("t", where="city = 'Oslo'") == CELLS


@each_format
def test_a_partition_may_also_be_a_column_of_the_file(save, slices, suffix):
    save(FORMATS[suffix](SMALL | {"city": ["x"] * 3}), f"t/day=1/city=x/part.{suffix}")
    assert slices("t", "city", where="day = 1") == {"x": 3}


def test_parts_of_every_format_are_matched_by_name(save, cells):
    for at, (suffix, write) in enumerate(FORMATS.items()):
        save(
            write({"P": [True, False, False], f"extra{at}": [1, 2, 3], "a": SMALL["a"]} if at % 2 else SMALL),
            f"t/{at}.{suffix}",
        )
    assert cells("t") == dict.fromkeys(CELLS, len(FORMATS))


@pytest.mark.parametrize(
    "late", [pa.array([0.7]), pa.array([0.7], pa.float32()), pa.array([Decimal("0.7")]), pa.array(["0.7"])], ids=str
)
def test_a_later_part_is_not_cast_to_the_first_one(save, cells, late):
    save(parquet({"a": [1, 0], "s": [1, 0]}), "t/1.parquet")
    save(parquet({"s": late, "a": [False]}), "t/2.parquet")
    assert cells("t", score="s", cutoff=0.8) == {("1", "1"): 1, ("0", "0"): 2}
    assert cells("t", score="s", cutoff=0.7, where="s > 0.5") == {("1", "1"): 1, ("0", "1"): 1}


@each_format
def test_a_part_without_a_needed_column_is_named(save, refusal, suffix):
    save(FORMATS[suffix](SMALL | {"v": [1, 2, 3]}), f"t/1.{suffix}")
    save(FORMATS[suffix](SMALL), f"t/2.{suffix}")
    for keys in ({"predicted": "v"}, {"where": "v > 1"}, {"slices": ["v"]}):
        message = refusal("t", **keys)
        assert f"2.{suffix}" in message and "has no column 'v'" in message


@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
def test_a_needed_column_named_twice_is_refused(save, refusal, suffix):
    table = pa.table([[1], [{"p": 1}], [1], [0]], names=["a", "record", "p", "p"])
    assert "2 columns named 'p'" in refusal(save(FORMATS[suffix](table), f"p.{suffix}"))


@pytest.mark.parametrize("suffix", ["csv.gz", "csv.zst", "parquet", "jsonl.gz", "json", "arrow", "arrows", "xlsx"])
def test_a_file_that_is_cut_off_is_refused_by_name(save, refusal, suffix):
    data = FORMATS[suffix](SMALL)
    for at in range(1 if suffix.startswith(("arrow", "xlsx")) else 9):
        save(data, f"t/{at}.{suffix}")
    after_commas = [at + 1 for at, byte in enumerate(data) if suffix == "json" and byte == ord(",")]
    for size in [*range(5, len(data), len(data) // 6), len(data) - 8, len(data) - 1, *after_commas]:
        save(data[:size], f"t/cut.{suffix}")
        assert f"cut.{suffix}" in refusal("t")


def test_a_gzip_file_with_a_changed_value_is_refused(save, refusal):
    data = gzip.compress(b"a,p\n1,0\n", compresslevel=0).replace(b"1,0", b"1,1")
    assert "p.csv.gz is cut off, corrupt" in refusal(save(data, "p.csv.gz"))


def test_an_arrow_file_with_a_wild_offset_is_refused(save, refusal):
    data = FORMATS["arrow"]({"a": ["x" * 77, "y"], "p": ["x", "y"]}).replace(b"M\0\0\0N\0\0\0", b"M\0\0\x70N\0\0\0")
    assert "p.arrow is cut off, corrupt" in refusal(save(data, "p.arrow"))


@pytest.mark.parametrize(("suffix", "pack"), [("gz", gzip.compress), ("zst", zstd)])
def test_compressed_files_may_be_concatenated(save, cells, suffix, pack):
    assert cells(save(pack(csv(SMALL)) * 2, f"p.csv.{suffix}")) == dict.fromkeys(CELLS, 2)


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "jsonl", "parquet", "arrows", "xlsx"])
def test_standard_input(cells, monkeypatch, suffix):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMATS[suffix](SMALL))))
    assert cells("-", **({} if "csv" in suffix else {"format": suffix.removesuffix("s")})) == CELLS


@pytest.mark.skipif(sys.platform == "win32", reason="there is no /dev/stdin")
@pytest.mark.parametrize("piped", [True, False])
def test_standard_input_by_its_path(save, folder, piped):
    args = [sys.executable, "-m", "pipeline_eval", "report", "/dev/stdin", "--actual=a", "--predicted=p", "--json=-"]
    with (folder / save(csv(SMALL))).open("rb") as file:
        done = subprocess.run(args, capture_output=True, **({"input": file.read()} if piped else {"stdin": file}))
    assert json.loads(done.stdout)["rows"]["evaluated"] == 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_json_in_any_common_encoding(save, cells, encoding):
    text = '{"a": "x", "p": "x"}\r\n\r\n' * 8000 + '{"p": "x", "a": "café"}'
    assert cells(save(text.encode(encoding), "p.jsonl")) == {("x", "x"): 8000, ("café", "x"): 1}


def test_json_in_utf8_is_read_where_it_lies(save, command, folder):
    sql = command("sql", save('{"a": "é", "p": "é"}', "p.jsonl"), "--actual", "a", "--predicted", "p").out
    assert f"'{folder / 'p.jsonl'}'" in sql


def test_json_keys_may_come_late_and_records_may_be_filtered(save, cells):
    name = save('{"p": 1, "m": {"v": 1}}\n' * 3000 + '{"a": 1, "p": 1, "m": {"v": 2}, "late": 5}\n', "p.jsonl")
    assert cells(name) == cells(name, where="late = 5 AND m.v = 2") == {("1", "1"): 1}


@pytest.mark.parametrize(
    ("late", "message"),
    [
        ('{"A": 0, "p": 1}\n', "spells one key both 'A' and 'a'"),
        ('{"a": 0, "p": 1, "p": 0}\n', 'duplicate key "p"'),
        ('{"a": 0, "p"', "near line 3,001"),
        ("7\n", "Expected OBJECT"),
    ],
)
def test_a_late_fault_in_json_is_refused(save, refusal, late, message):
    assert message in refusal(save('{"a": 1, "p": 1}\n' * 3000 + late, "p.jsonl"))


def test_the_sheet_with_the_columns_is_found(save, cells, slices):
    rows = [
        ["Review"],
        [],
        [None, "a", "p", "at"],
        [None, 1, 1, date(2026, 3, 1)],
        [],
        [None, 0, 1, datetime(2026, 3, 2, 5)],
    ]
    name = save(workbook(Empty=[], Notes=[["a", "b", "c", "d"]], Data=rows), "p.xlsx")
    assert cells(name) == {("1", "1"): 1, ("0", "1"): 1}
    assert slices(name, "day(at)") == {"2026-03-01": 1, "2026-03-02": 1}


def test_among_several_such_sheets_one_is_chosen(save, cells, refusal):
    name = save(workbook(March=[["a", "p"], [1, 1]], April=[["a", "p"], [1, 0]]), "p.xlsx")
    assert "'March', 'April' all have the columns" in refusal(name)
    assert "Did you mean 'April'" in refusal(name, sheet="Apirl")
    assert cells(name, sheet="April") == {("1", "0"): 1}


def test_a_row_of_error_cells_is_a_row_without_a_label(save):
    rows = [["a", "p", "note"], [1, 1, "x"], ["#N/A", "#DIV/0!", ""], ["", " ", "#REF!"], ["", "", ""], [0, 0, "#N/A"]]
    text = "".join(",".join(map(str, row)) + "\n" for row in rows)
    for name in save(text), save(workbook(Data=rows), "p.xlsx"):
        found = pe.check(name, actual="a", predicted="p", rules="fn == 0")
        assert (found.verdict, found.rows.total, found.rows.no_actual) == ("inconclusive", 4, 2)


def test_an_error_cell_is_missing_among_text_too(save, cells):
    name = save(workbook(Data=[["a", "p"], ["spam", "spam"], ["#N/A", "ham"], ["#N/A", "#N/A"]]), "p.xlsx")
    assert cells(name) == {("spam", "spam"): 1}


def test_an_empty_workbook_is_refused(save, refusal):
    assert "has no header" in refusal(save(workbook(Data=[]), "p.xlsx"))


FLOATS = pa.table(
    {
        "a": [1, 0],
        "p": [1, 0],
        "x": pa.array([float("nan"), 500], pa.float32()),
        "pair": pa.array([[float("nan"), 0], [500, 0]], pa.list_(pa.float64(), 2)),
        "scores": pa.array([[(0, float("nan"))], [(0, 500)]], pa.map_(pa.int64(), pa.float64())),
    }
)


@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
@pytest.mark.parametrize("where", ["x > 100", "COLUMNS('^x') > 100", "pair[1] > 100", "scores[0] > 100"])
def test_nan_is_missing_wherever_it_stands(save, cells, suffix, where):
    assert cells(save(FORMATS[suffix](FLOATS), f"p.{suffix}"), where=where) == {("0", "0"): 1}


@pytest.mark.parametrize(
    ("query", "where"),
    [
        ("FROM read_parquet('p.parquet') AS t WHERE t.x > 100 AND filename LIKE '%p.parquet'", None),
        ("FROM p.parquet WHERE x > 100", None),
        ("FROM 'p.parquet' AS t WHERE t.x > 100", None),
        ("SELECT a, p, SUM(x) AS total FROM 'p.parquet' GROUP BY ALL HAVING total > 100", None),
        ("SELECT a, p, IF(p = 1, 'nan'::DOUBLE, 0) AS made FROM 'p.parquet'", "made >= 0"),
    ],
)
def test_and_in_a_query_and_its_result(save, cells, query, where):
    save(parquet(FLOATS), "p.parquet")
    assert cells({"query": query}, where=where) == {("0", "0"): 1}


def test_a_filter_may_name_the_table_of_a_duckdb_file(folder, cells):
    with duckdb.connect("p.duckdb") as database:
        database.from_arrow(FLOATS).create("scored")
    assert cells({"path": "p.duckdb", "table": "main.scored"}, where="scored.x > 100") == {("0", "0"): 1}


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_column_of_nothing_but_nan_is_missing(save, cells, suffix):
    name = save(FORMATS[suffix](SMALL | {"x": [float("nan")] * 3}), f"p.{suffix}")
    assert cells(name, where="x IS NULL") == CELLS


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_time_with_an_offset_is_that_instant_beside_times_without_a_zone(save, slices, suffix):
    name = save(FORMATS[suffix](SMALL | {"t": [datetime(2026, 3, 1, hour) for hour in (8, 16, 23)]}), f"p.{suffix}")
    assert slices(name, "day(t)", where="t > '2026-03-01T09:00:00Z'", timezone="Asia/Tokyo") == {"2026-03-01": 1}


@pytest.mark.parametrize(
    "query",
    [
        "SELECT DISTINCT * FROM 'p.parquet' WHERE m.loss > 0",
        "SELECT a, p FROM (SELECT DISTINCT a, p, m FROM 'p.parquet' WHERE m.loss > 0)",
        "SELECT a, p FROM 'p.parquet' WHERE m.loss > 0",
    ],
)
def test_a_record_loses_nothing_but_nan(save, cells, query):
    records = [{"loss": 1.0, "n": 1}, {"loss": 1.0, "n": 2}, {"loss": float("nan"), "n": 3}]
    save(parquet({"a": [1] * 3, "p": [1] * 3, "m": records}), "p.parquet")
    assert cells({"query": query}) == {("1", "1"): 2}
