import os
import sys

import duckdb
import polars as pl
import pytest

import pipeline_eval as pe

ROW = "a,p\n1,0\n"
posix = pytest.mark.skipif(sys.platform != "linux", reason="other systems restrict names and links")


@posix
@pytest.mark.parametrize(
    "name", ["p[1]", "p*", "p?", "it's", "{files}", "a\\b", "a\nb", "猫 %20", os.fsdecode(b"caf\xe9")], ids=ascii
)
@pytest.mark.parametrize(("suffix", "data"), [("csv", ROW), ("jsonl", '{"a": 1, "p": 0}')])
def test_a_path_that_exists_is_that_file(save, cells, name, suffix, data):
    save(data.replace("0", "1"), f"p1.{suffix}")
    save(data, f"{name}/part.{suffix}")
    assert cells(save(data, f"{name}.{suffix}")) == cells(name) == {("1", "0"): 1}


@pytest.mark.parametrize("source", ["t", "t/**", "t/**/*.csv", "t/*/*.csv", "t/*", "./t/../t/*/"])
def test_markers_and_unfinished_output_are_no_data(save, cells, source):
    for name in ("t/x/1.csv", "t/y/2.csv", "t/_temporary/3.csv", "t/x/.4.csv", "t/x/~$5.csv", "t/x/_SUCCESS"):
        save(ROW, name)
    assert cells(source) == {("1", "0"): 2}


@pytest.mark.parametrize(("glob", "rows"), [("t/*/**", 2), ("t/**/x/*", 2), ("t/x/**/*.csv", 2), ("t/*/../1.csv", 1)])
def test_a_glob_matches_only_what_is_at_its_depth(save, cells, glob, rows):
    for name in ("t/1.csv", "t/x/2.csv", "t/x/y/3.csv"):
        save(ROW, name)
    assert cells(glob) == {("1", "0"): rows}


def test_a_glob_may_ask_for_hidden_names(save, cells):
    save(ROW, "_out/_1.csv")
    assert cells("_out/_*.csv") == {("1", "0"): 1}


@posix
def test_a_linked_folder_is_counted_once(save, slices, folder):
    save(ROW, "t/day=1/p.csv")
    (folder / "t/latest").symlink_to("day=1")
    assert slices("t", "day") == slices("t/*/*.csv", "day") == {"1": 1}


@posix
def test_a_broken_link_is_a_missing_part(save, refusal, folder):
    save(ROW, "t/1.csv")
    (folder / "t/2.csv").symlink_to("gone.csv")
    assert "2.csv could not be read" in refusal("t")


def test_parts_without_a_suffix_need_a_format(save, cells, refusal):
    save(ROW, "t/000000_0")
    save(ROW, "t/000001_0")
    save("# Notes", "t/README.md")
    assert "Give `format`" in refusal("t")
    assert cells("t", format="csv") == {("1", "0"): 2}


@pytest.mark.parametrize("marker", ["_delta_log/0.json", "metadata/v1.metadata.json"])
@pytest.mark.parametrize("source", ["t/data", "t/data/*.csv", "t/**/*.csv"])
def test_the_files_of_a_lake_table_are_not_read_bare(save, refusal, marker, source):
    save("{}", f"t/{marker}")
    save(ROW, "t/data/1.csv")
    assert "keeps outdated files" in refusal(source)


@pytest.mark.parametrize(
    ("source", "message"),
    [("*.parquet", "No file matches"), ("pred.csv", "Did you mean 'preds.csv'"), ("t", "holds no data file")],
)
def test_nothing_to_read(save, refusal, source, message):
    save(ROW, "preds.csv")
    save("", "t/_SUCCESS")
    assert message in refusal(source)


def test_no_extension_is_downloaded(save, refusal, folder):
    message = refusal({"query": f"SELECT * FROM read_avro('{save('', 'p.avro')}')"})
    assert "extension" in message and "download" not in message.lower()


def test_a_files_own_column_outranks_a_folder_beside_other_partitions(folder):
    for place in ("k=1/city=S%C3%A3o", "k=1/city=__HIVE_DEFAULT_PARTITION__"):
        (folder / "parts" / place).mkdir(parents=True)
        duckdb.sql(f"COPY (SELECT 1 AS a, 1 AS p, unnest([1, 5]) AS k) TO 'parts/{place}/x.parquet'")
    result = pe.check("parts", actual="a", predicted="p", rules="rows == 1 by k, city")
    assert [tuple(check.slice.values()) for check in result.checks] == [
        ("1", "São"),
        ("1", None),
        ("5", "São"),
        ("5", None),
    ]


@pytest.mark.parametrize("write", ["write_csv", "write_parquet", "write_ipc"])
def test_a_folder_named_null_is_text_in_every_format(folder, slices, write):
    for value in ("NULL", "__HIVE_DEFAULT_PARTITION__"):
        (part := folder / "d" / f"r={value}").mkdir(parents=True)
        getattr(pl.DataFrame({"a": [1], "p": [1]}), write)(part / f"p.{write.removeprefix('write_')}")
    assert slices("d", "r") == {"NULL": 1, None: 1}


@pytest.mark.parametrize("source", ["t", "t/p*", "t/**", {"query": "FROM 't/*.csv'"}], ids=str)
def test_a_file_beside_its_copy_is_refused(save, refusal, source):
    save(ROW, "t/p.csv")
    save(ROW, "t/p.tmp.csv")
    assert "may hold the same rows" in refusal(source)


@pytest.mark.parametrize(
    "names",
    [
        ("p.csv", "p.csv.gz"),
        ("p.csv.gz", "p.csv.zst"),
        ("p.CSV", "p.parquet"),
        ("p.parquet", "p.snappy.parquet"),
        ("p.csv", "p.csv.bak"),
        ("000000_0", "000000_0.gz"),
    ],
    ids=str,
)
def test_both_copies_are_named(save, refusal, names):
    first, second = (os.path.normpath(save(ROW, f"t/{name}")) for name in names)
    assert f"{first} and {second} may hold the same rows" in refusal("t", format="csv")


def test_parts_of_one_name_in_other_folders_or_with_numbers_are_no_copies(save, cells):
    for name in ("1/p.csv", "2/p.csv.gz", "2/p.1.csv", "2/p.csv.1", "2/p.csv.2.gz"):
        save(ROW, f"t/{name}")
    assert cells("t", format="csv") == {("1", "0"): 5}


@pytest.mark.parametrize("source", ["x", "x/*", "x/*/p.csv", "x/**/*.csv"])
def test_data_in_a_folder_that_starts_with_an_underscore_is_not_dropped(folder, source):
    def write(*names):
        for name in names:
            (folder / "x" / name).parent.mkdir(parents=True)
            (folder / "x" / name).write_text("a,p\n1,1\n")

    def rows(glob):
        return pe.report(glob, actual="a", predicted="p").rows.total

    write("EU/p.csv", "_temporary/p.csv", "_spark_metadata/0", "_notes/README.md")
    assert rows(source) == 1
    write("_unknown/p.csv")
    with pytest.raises(pe.DataError, match="is in the folder _unknown"):
        rows(source)
    assert (rows("x/[!.]*"), rows("x/[!_]*"), rows("x/_unknown")) == (2, 1, 1)
