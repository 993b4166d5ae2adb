"""Archives, JSON by column, and formats that are not read."""

import bz2
import json
import lzma
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

import pipeline_eval as pe

FRAME = pd.DataFrame({"a": [1, 1, 0], "p": [1, 0, 0]}, index=[7, 3, 5])
CELLS = {("1", "1"): 1, ("1", "0"): 1, ("0", "0"): 1}


def zipped(members):
    with ZipFile("export.zip", "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return "export.zip"


@pytest.mark.parametrize("suffix", ["zip", "bz2", "xz"])
def test_compressed_as_pandas_does_it(save, cells, refusal, suffix):
    FRAME.to_csv(name := f"p.csv.{suffix}")
    FRAME.to_json(f"p.json.{suffix}")
    assert cells(name) == cells(f"p.json.{suffix}") == CELLS
    assert "may hold the same rows" in refusal("p.*")
    whole = Path(name).read_bytes()
    for broken in (whole[:-12], whole[:45] + b"\xff\xff" + whole[47:]):
        assert "cut off, corrupt" in refusal(save(broken, name))


def test_the_file_in_an_archive_has_its_own_format(folder, cells):
    beside = {"out/": "", "__MACOSX/out/._p.parquet": "x", "README.md": "x"}
    assert cells(zipped({"out/p.parquet": FRAME.to_parquet(), **beside})) == CELLS
    assert cells(zipped({"p.txt": FRAME.to_json(orient="records")}), format="json") == CELLS


def test_an_archive_holds_one_data_file(folder, refusal):
    assert "several files: '1.csv', '2.csv'" in refusal(zipped({"1.csv": FRAME.to_csv(), "2.csv": FRAME.to_csv()}))
    assert "no data file" in refusal(zipped({"README.md": "x"}))


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_json(),
        FRAME.to_json(indent=2),
        f"\ufeff{FRAME.to_json()}\n",
        json.dumps(FRAME.to_dict("list")),
        '{"a": {"0": 1, "1": 1, "2": 0}, "p": {"2": 0, "1": 0, "0": 1}}',
    ],
)
def test_json_by_column(save, cells, text):
    assert cells(save(text, "p.json")) == CELLS


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('{"a": [1, 0], "p": [1]}', "not the columns of one table"),
        (FRAME.to_json(orient="split"), "orient='records'"),
        (FRAME.to_json()[:-8], "cut off"),
    ],
)
def test_json_that_is_no_table(save, refusal, text, says):
    assert says in refusal(save(text, "p.json"))


def test_a_row_of_lists_stays_a_row(save, cells):
    row = '{"a": ["x", "y"], "p": ["y", "x"]}\n'
    save(row, "parts/1.json")
    save(row * 2, "parts/2.json")
    for source, rows in ((save(row, "p.jsonl"), 1), ("parts", 3)):
        query = f"SELECT a[1] AS a, p[2] AS p FROM '{source}{'/*.json' * (source == 'parts')}'"
        assert cells({"query": query}) == {("x", "x"): rows}


def test_a_format_that_is_not_read_is_named(save, refusal):
    np.save("p.npy", FRAME)
    assert "p.npy is a NumPy file, which is not read. Save it as CSV, as with: pandas" in refusal("p.npy")
    assert "'p.npy' in export.zip is a NumPy file" in refusal(zipped({"p.npy": Path("p.npy").read_bytes()}))
    assert "is an ARFF file" in refusal(save("@relation r\n@attribute a {0,1}\n@data\n1\n", "p.arff"))


@pytest.mark.parametrize("codec", [bz2, lzma])
def test_every_stream_of_a_compressed_file_is_read(folder, cells, refusal, codec):
    first, second = codec.compress(b"a,p\nx,x\ny,y\n"), codec.compress(b"x,y\n" * 600_000)
    (path := folder / "p.csv").write_bytes(first + bytes(4) + second)
    assert cells(path) == {("x", "x"): 1, ("y", "y"): 1, ("x", "y"): 600_000}
    for rest in (b"x,y\n" * 9, b"?" + second[1:], second[:-9]):
        path.write_bytes(first + rest)
        assert "corrupt" in refusal(path)


def test_an_archive_hides_no_rows_in_a_folder(folder, refusal):
    assert "several files" in refusal(zipped(dict.fromkeys(["./p.csv", "_unknown/p.csv"], "a,p\nx,x\n")))


def test_rows_that_could_be_lost_or_shifted_are_refused(save, refusal):
    assert "key twice" in refusal(save('{"a":{"0":"x","0":"y"},"p":{"0":"y","0":"y"}}', "p.json"))
    assert "unclear" in refusal(save(" old a p note\n0 x x y \n1 y y x \n"))


def test_a_query_does_not_split_a_single_column_at_its_spaces(save):
    save("true label\nvery good\nvery bad\n", "g.csv")
    save("pred label\nvery bad\nvery bad\n", "p.csv")
    source = {"query": "SELECT * FROM 'g.csv' g(a) POSITIONAL JOIN 'p.csv' h(p)"}
    assert pe.report(source, actual="a", predicted="p").metrics["accuracy"].value == 0.5
