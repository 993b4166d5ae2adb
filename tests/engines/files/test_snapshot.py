"""A file that changes between two statements of a run."""

import gzip
import os
from pathlib import Path

import duckdb
import polars as pl
import pytest

import pipeline_eval as pe
from pipeline_eval.engines.embedded.files import polars_blocks

ROWS = pl.DataFrame({"id": [1, 2], "a": [1, 1], "p": [1, 0]})
TEXT = "id,a,p\n1,1,1\n2,1,0\n"
WRITERS = {"csv": "write_csv", "parquet": "write_parquet", "jsonl": "write_ndjson", "arrow": "write_ipc"}


def rewrite(path):
    """As `cp --preserve` does, with the size and the time that the file had."""
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"2,1,0", b"2,1,1"))
    while True:  # The clock of a file system may tick only every few milliseconds.
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        if path.stat().st_ctime_ns != before.st_ctime_ns:
            break


def append(path):
    with path.open("ab") as file:
        file.write(b"2,1,1\n")


def replace(path):
    Path("new").write_bytes(path.read_bytes())
    Path("new").replace(path)


def cut(path):
    path.write_bytes(path.read_bytes()[:-3])


@pytest.mark.skipif(os.name == "nt", reason="Windows keeps no time of the last change of status")
@pytest.mark.parametrize("change", [rewrite, append, replace, cut, Path.unlink])
@pytest.mark.parametrize("suffix", WRITERS)
def test_a_source_that_changes_is_an_error(folder, refusal, before_counting, suffix, change):
    getattr(ROWS, WRITERS[suffix])(path := Path(f"p.{suffix}"))
    before_counting(lambda: change(path))
    assert f"p.{suffix} changed while the gate was reading it" in refusal(path)


@pytest.mark.parametrize(
    ("source", "keys"),
    [
        ("t", {}),
        ("t/*.csv", {}),
        ("p.csv", {"truth": {"source": "t/1.csv", "key": "id"}}),
        ("p.csv", {"where": "id IN (SELECT id FROM 't/1.csv')"}),
        ({"query": "FROM 't/1.csv'"}, {}),
        ({"table": "'t/1.csv'"}, {}),
        ({"query": "FROM read_csv('t/' || '*.csv', header = true)"}, {}),
        ({"query": "FROM 'p.csv' SEMI JOIN READ_CSV (['t/1.csv', 'p.csv']) USING (id)"}, {}),
    ],
    ids=str,
)
def test_every_file_of_a_run_is_watched(save, cells, refusal, before_counting, source, keys):
    save(TEXT)
    path = Path(save(TEXT, "t/1.csv"))
    assert cells(source, **keys) == {("1", "1"): 1, ("1", "0"): 1}
    before_counting(lambda: append(path))
    assert "1.csv changed while" in refusal(source, **keys)


def test_a_file_without_quotes_in_a_query_is_watched(save, refusal, before_counting):
    path = Path(save(TEXT))
    before_counting(lambda: append(path))
    assert "p.csv changed while" in refusal({"query": "FROM p.csv"})


def test_a_file_that_is_given_by_its_url_is_watched(folder, refusal, before_counting):
    ROWS.write_parquet(path := folder / "p.parquet")
    before_counting(lambda: replace(path))
    assert "p.parquet changed while" in refusal(path.as_uri())


def test_a_new_part_waits_for_the_next_run_unless_duckdb_would_read_it(save, cells, refusal, before_counting):
    save(TEXT, "t/1.csv")
    before_counting(lambda: save(TEXT, "t/2.csv"))
    assert cells("t") == {("1", "1"): 1, ("1", "0"): 1}
    before_counting(lambda: save(TEXT, "t/3.csv"))
    assert "3.csv changed while" in refusal({"query": "FROM read_csv('t/*.csv')"})


def test_a_file_that_is_copied_first_is_watched(save, refusal, before_counting):
    path = Path(save(gzip.compress(TEXT.encode()), "p.csv.gz"))
    before_counting(lambda: replace(path))
    assert "p.csv.gz changed while" in refusal(path)


def test_a_duckdb_file_that_is_overwritten_is_an_error(folder, refusal, before_counting):
    with duckdb.connect(path := Path("p.duckdb")) as database:
        database.execute("CREATE TABLE t AS SELECT 1 AS a, 1 AS p")
    before_counting(lambda: append(path))
    assert "p.duckdb changed while" in refusal({"path": "p.duckdb", "table": "t"})


def test_a_large_csv_is_not_counted_from_two_files(save, monkeypatch):
    """Each file has an accuracy of 50%. The first half of one and the second half of the other have 100%."""
    right, wrong = "1,1\n" * 500, "1,0\n" * 500
    path, read = Path(save("a,p\n" + right + wrong)), polars_blocks._Block.read

    def read_and_replace(block):
        if block.start > len(right):
            Path(save("a,p\n" + wrong + right, f"new{block.start}")).replace(path)
        return read(block)

    monkeypatch.setattr(polars_blocks, "BLOCK", 400)
    monkeypatch.setattr(polars_blocks, "STARTING_ROWS", 0)
    monkeypatch.setattr(polars_blocks, "LOADING_ROWS", 0)
    monkeypatch.setattr(polars_blocks._Block, "read", read_and_replace)
    with pytest.raises(pe.SourceError, match="changed while"):
        pe.check(path, actual="a", predicted="p", rules="accuracy >= 70%")
