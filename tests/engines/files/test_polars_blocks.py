"""Large CSV files go through Polars. Here small ones do, and must come out as they do from the strict reader."""

import csv
import io
import random
import threading
from collections import Counter

import duckdb
import pytest

import pipeline_eval as pe
from pipeline_eval.engines.embedded import preaggregate
from pipeline_eval.engines.embedded.files import polars_blocks
from pipeline_eval.engines.embedded.text_columns import numbers

ROWS = "id,a,p,region\n" + "1,1,1,EU\n2,1,0,EU\n3,0,0,US\n4,01,0,US\n" * 5
CELLS = {("1", "1"): 5, ("1", "0"): 5, ("0", "0"): 5, ("01", "0"): 5}


@pytest.fixture
def both(folder, monkeypatch):
    """A source's result or error by both readers, which must agree, and whether Polars gave it."""
    monkeypatch.setattr(polars_blocks, "BLOCK", 40)
    monkeypatch.setattr(polars_blocks, "STARTING_ROWS", 0)
    monkeypatch.setattr(polars_blocks, "MOST_DISTINCT", 1)

    def once(source, keys, least):
        monkeypatch.setattr(polars_blocks, "LOADING_ROWS", least)
        try:
            found = pe.report(source, **{"actual": "a", **({} if "score" in keys else {"predicted": "p"}), **keys})
        except pe.PipelineEvalError as error:
            return str(error), False
        shown = {key: value for key, value in found.to_dict().items() if key not in ("run", "counts")}
        return shown, "by Polars" in found.run.query

    def read(source, **keys):
        (strict, never), (fast, used) = once(source, keys, 1 << 40), once(source, keys, 0)
        assert fast == strict and not never, source
        return fast, used

    return read


def matrix(result):
    return {(cell["actual"], cell["predicted"]): cell["count"] for cell in result["matrix"]}


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        ROWS[:-1],
        ROWS + "\n\n",
        ROWS.replace("\n", "\n\n"),
        "\ufeff" + ROWS,
        "Weekly review\n\n" + ROWS,
        ROWS.replace("\n", "\r\n"),
        ROWS.replace(",", ";"),
        ROWS.replace(",", "\t"),
        ROWS.replace("EU", ""),
        ROWS[:-3] + "\n",
        ROWS[:-3].replace("EU", '"E,U"') + "\n",
        ROWS.replace("EU", "Zürich").encode("cp1252"),
        ROWS.replace("EU", '"EU, ""north"""').replace(",01,", ',"01",'),
    ],
)
def test_sound_files_are_read_by_polars(text, save, both):
    result, used = both(save(text))
    assert used and matrix(result) == CELLS


@pytest.mark.parametrize(
    "rows",
    [
        "5,0,1,1,EU\n",
        "5,1,1\n",
        "5,0,1,1,\n",
        "5,0,1,1,EU\n5,1,1\n",  # As many separators as two sound rows.
        "5,1,1\n5,0,1,1,\n",
        "5,1,1,\n5,0,1,1,EU\n5,1,1\n",
        '5,0,1,1,"EU"\n5,1,1\n',
        '5",6",1,1,EU\n',
        '5,1,1,"EU\n',
        '5,"x"y"z",1,EU\n',
        '5,""x"",1,EU\n',
        '5,1,1,"say "hi" now"\n',
        '5,1,1,"EU\n6,1,0,US\n7,1,0,15"\n',
        '5,1,1,"EU\n6,1,0,"US\n',
        "Total\n",
        "Total\r5,1,1,EU\n",
    ],
)
@pytest.mark.parametrize("after", ["", "6,1,1,EU\n" * 9])
def test_broken_rows_are_refused(rows, after, save, both, monkeypatch):
    for block in (40, 4000):
        monkeypatch.setattr(polars_blocks, "BLOCK", block)
        message, _ = both(save(ROWS + rows + after))
        assert "line 2" in message


@pytest.mark.parametrize("rows", ['5,1,1,"EU', '5,1,1,"EU\n', '5,1,1,"EU\n6,1,0,US\n', '5,1,"1,EU\n6,1,0,US\n'])
def test_an_unclosed_quote_in_one_of_several_files_is_refused(rows, folder, both):
    for name, text in {"1.csv": ROWS, "2.csv": ROWS + rows, "3.csv": ROWS + "5,0,0,US\n"}.items():
        (folder / name).write_text(text)
    message, _ = both("*.csv")
    assert "2.csv, line 22" in message


@pytest.mark.parametrize(
    "text",
    [
        ROWS.replace("\n", "\r"),
        ROWS.replace("\n", "\r", 1),
        ROWS + ",,,\n",
        ROWS + "id,a,p,region\n",
        ROWS.replace(",01,", ', "01",'),
        ROWS.replace(",01,", ',\xa0"01",'),
        ROWS.replace("EU", 'the "EU" and 15"'),
    ],
)
def test_untidy_files_lose_nothing(text, save, both):
    assert matrix(both(save(text))[0]) == CELLS


@pytest.mark.parametrize("seed", range(60))
def test_damaged_files_come_out_alike(seed, save, both):
    rng, text = random.Random(seed), io.StringIO()
    values = ["x", "y", "é", "", " x", *rng.choice([[], ["x,y", 'x"y']])]
    rows = [[rng.choice(values) for _ in range(4)] for _ in range(30)]
    csv.writer(text, lineterminator=rng.choice(["\n", "\r\n"])).writerows([["n", "a", "p", "m"], *rows])
    damaged = list(text.getvalue())
    for _ in range(rng.randrange(3)):
        at = rng.randrange(12, len(damaged))
        damaged[at] = rng.choice(["", *(mark + damaged[at] for mark in ',"\n\r ')])
    both(save("".join(damaged)))


def test_joined_encodings_are_refused(save, both):
    text = ROWS.replace("EU", "Zürich")
    message, _ = both(save(text.encode("cp1252") + text.encode()), slices=["region"])
    assert "is UTF-8 read as Windows-1252" in message


def test_filters_windows_scores_weights_and_slices(save, both):
    rows = [(a, s, day, w, v) for a in "01" for s in (0.2, 0.7) for day in (1, 2, 3) for w in "12" for v in (9, 10)]
    lines = [f"{a},{s},2026-03-0{day},{w},{v}\n" * (at % 3 + 1) for at, (a, s, day, w, v) in enumerate(rows)]
    keys = {"score": "s", "weight": "w", "where": "v > 9", "time": "t", "start": "2026-03-02", "slices": ["day(t)"]}
    result, used = both(save("a,s,t,w,v\n" + "".join(lines)), **keys, as_of="2026-03-02T12:00")
    expected = Counter()
    for at, (a, s, day, w, v) in enumerate(rows):
        expected[a, str(int(s > 0.5))] += (at % 3 + 1) * int(w) * (day == 2 and v == 10)
    assert used and matrix(result) == expected


@pytest.mark.parametrize("value", ["EU", "a%20b", "NULL", "null", "", "__HIVE_DEFAULT_PARTITION__", "01"])
def test_parts_with_folders_and_columns_in_another_order(value, save, both):
    save("a,p\n1,1\n1,1\n1,0\n", f"d/r={value}/1.csv")
    save("P,x,A\n1,x,0\n1,y,0\n", "d/r=US/1.csv")
    result, used = both("d", slices=["r"])
    assert used and matrix(result) == {("1", "1"): 2, ("1", "0"): 1, ("0", "1"): 2}


def test_a_random_filter_draws_rows_and_not_groups(save, both, cells):
    assert not both(save("a,p\n" + "1,1\n" * 2000), where="random() < 2")[1]
    assert 800 < cells("p.csv", where="random() < 0.5")["1", "1"] < 1200  # Nine standard deviations.


def test_a_filter_on_all_columns_sees_them_all(save, both):
    result, _ = both(save("a,p,x\n1,1,\n1,1,y\n1,0,y\n"), where="COLUMNS(*) IS NOT NULL")
    assert matrix(result) == {("1", "1"): 1, ("1", "0"): 1}


@pytest.mark.parametrize("where", ["COLUMNS('^v') = '1.10'", "COLUMNS(*) <> '1.1'", "COLUMNS('^[pv]') <> '1.1'"])
def test_a_filter_on_picked_columns_sees_them_as_written(where, save, both):
    result, _ = both(save("a,p,v\n" + "1,1,1.10\n1,0,1.1\n" * 3), where=where)
    assert matrix(result) == {("1", "1"): 3}


def test_values_that_stop_repeating_are_left_to_duckdb(save, both, monkeypatch):
    monkeypatch.setattr(preaggregate, "MOST_GROUPS", 8)
    assert both(save(ROWS), slices=["region"])[1]
    assert not both(save(ROWS + "".join(f"5,1,1,{n}\n" for n in range(9))), slices=["region"])[1]


def test_the_query_of_a_result_runs_as_it_stands(save, both):
    assert both(save(ROWS))[1]
    query = pe.report("p.csv", actual="a", predicted="p").run.query
    assert "by Polars" in query and {(a, p): n for a, p, n in duckdb.connect().execute(query).fetchall()} == CELLS


def test_the_timeout_holds_and_stops_the_reading(save, both, monkeypatch):
    both(save(ROWS))
    threads = set(threading.enumerate())
    monkeypatch.setattr("pipeline_eval.engines.embedded.preaggregate.monotonic", iter(range(0, 10**8, 10**4)).__next__)
    with pytest.raises(pe.SourceError, match="Raise `timeout`") as _held:  # Its traceback keeps the reader alive.
        pe.report("p.csv", actual="a", predicted="p")
    assert all(thread.daemon for thread in set(threading.enumerate()) - threads)


@pytest.mark.parametrize("name", ["pe_repeats", "PE_Repeats"])
def test_a_column_is_not_taken_for_the_number_of_rows(name, save, both):
    result, _ = both(save(ROWS.replace("id", name)), slices=[name])
    assert matrix(result) == CELLS


def test_an_empty_last_line_of_a_single_column_is_a_row(save, both):
    save("p\n1\n0\n\n", "d/a=1/1.csv")
    assert both("d")[0]["rows"]["no_prediction"] == 1


def test_the_decimal_mark_is_learned_from_all_groups(save, both, monkeypatch):
    monkeypatch.setattr(numbers, "FIRST_ROWS", 1)
    result, used = both(save("a\tp\tw\n" + "1\t1\t2,5\n0\t0\t1\n" * 2), where="w > 2")
    assert used and matrix(result) == {("1", "1"): 2}
