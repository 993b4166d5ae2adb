"""Damage within a Parquet file is named, and gives no verdict."""

from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pipeline_eval as pe

KEYS = {"actual": "a", "predicted": "p", "rules": "accuracy >= 90%"}
WRONG, RIGHT = b"\7\0\0\0" * 30, b"\1\0\0\0" * 30


def write(path, *, checksums=True, **others):
    """70 of 100 rows are right."""
    predicted = pa.array([1] * 70 + [7] * 30, pa.int32())
    rows = pa.table({"p": predicted, "a": [1] * 100} | {name: [value] * 100 for name, value in others.items()})
    Path(path).parent.mkdir(exist_ok=True)
    pq.write_table(rows, path, write_page_checksum=checksums, compression="none", use_dictionary=False)


def change(path, old=WRONG, new=RIGHT):
    Path(path).write_bytes(Path(path).read_bytes().replace(old, new, 1))


@pytest.mark.parametrize("source", ["p.parquet", {"query": "SELECT * FROM 'p.parquet'"}])
def test_a_page_that_does_not_match_its_checksum_is_refused(folder, source):
    write("p.parquet", q=1)
    assert pe.check(source, **KEYS).checks[0].value == 0.7
    change("p.parquet")
    with pytest.raises(pe.DataError, match=r"p\.parquet is corrupt.*checksum"):
        pe.check(source, **KEYS)
    assert pe.check(source, **KEYS | {"predicted": "q"}).passed  # The damaged column is not needed.


def test_the_columns_of_a_pattern_are_verified(folder):
    write("p.parquet", s_1=0.75, s_7=0.25)
    change("p.parquet", b"\0\0\0\0\0\0\xd0\x3f" * 100, bytes(800))
    with pytest.raises(pe.DataError, match="checksum"):
        pe.check("p.parquet", actual="a", scores="s_*", rules="accuracy >= 90%")


@pytest.mark.parametrize("in_folders", [False, True])
def test_files_far_from_the_window_are_not_verified(folder, in_folders):
    for day in (date(2026, 3, 20), date(2026, 3, 1)):
        path = f"day={day}/p.parquet" if in_folders else f"{day}/p.parquet"
        write(path, **({} if in_folders else {"day": day}))
    change(path)
    gate = pe.Gate("*/p.parquet", time="day", **KEYS)
    assert gate.check(start="2026-03-20").checks[0].value == 0.7
    with pytest.raises(pe.DataError, match="checksum"):
        gate.check(start="2026-03-01")


def test_a_page_that_cannot_be_decoded_is_blamed_on_its_file(folder):
    write("p.parquet", checksums=False)
    change("p.parquet", Path("p.parquet").read_bytes()[:20], b"PAR1\x15" + b"\xff" * 15)
    with pytest.raises(pe.DataError, match=r"p\.parquet is corrupt.*export it again"):
        pe.check("p.parquet", **KEYS)
