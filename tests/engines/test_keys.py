"""Keys on every engine: missing ones, near misses, repeats, and the account of rows."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from unicodedata import normalize

import pyarrow as pa
import pytest

import pipeline_eval as pe
from pipeline_eval.counting.key_check import KeyCheck
from tests.engines.loading import (
    ENGINES,
    INSTANT,
    clickhouse,
    duckdb_file,
    execute,
    mariadb,
    on,
    postgres,
    sqlite,
    trino,
)

NAN = float("nan")
MARCH = datetime(2026, 3, 1, tzinfo=UTC)
everywhere = on(*ENGINES)


@pytest.fixture
def gate(load):
    """Loads predictions and their truth, and gives a function that runs gates on them."""

    def prepare(predictions, truth, key="id"):
        source, labels = load(predictions), load(truth)

        def run(match=None, **keys):
            keys = {"actual": "a", "predicted": "p", "rules": ["rows >= 1"]} | keys
            return pe.check(source, truth={"source": labels, "key": key, "match": match}, **keys)

        return run

    return prepare


def cells(result):
    return {(cell.actual, cell.predicted): cell.count for cell in result.matrix}


@everywhere
def test_keys_that_nearly_match_are_an_error_until_the_gate_says_what_they_are(gate):
    near = {
        "AB-É1": "ab-é1",
        "0099": "99",
        "x 12": "x\xa012",
        normalize("NFD", "josé"): normalize("NFC", "josé"),
        "70.00": "70",
        "1.2e+04": "12,000",
    }
    apart = {"100": "10", "rené": "rene", "7.5": "75", "1.25e1": "13"}
    ours, theirs = [*near, *apart, "same"], [*near.values(), *apart.values(), "same"]
    run = gate({"id": ours, "p": [0] * 11}, {"id": theirs, "a": [1] * 11})
    with pytest.raises(pe.DataError, match=r"In 6 predictions, the key 'id' misses .* `truth.match`"):
        run(no_actual=0)
    loose, exact = run("loose", no_actual=0), run("exact", no_actual=0)
    assert (cells(loose), loose.rows.unmatched_truth) == ({("1", "0"): 7, ("0", "0"): 4}, 4)
    assert (cells(exact), exact.rows.unmatched_truth) == ({("1", "0"): 1, ("0", "0"): 10}, 10)


@everywhere
def test_numbers_join_text_loosely(gate):
    run = gate({"id": [7.0, 1e7, 8.0], "p": [1, 1, 0]}, {"id": ["007", "10000000", "9"], "a": [1, 1, 1]})
    assert cells(run("loose", no_actual=0)) == {("1", "1"): 2, ("0", "0"): 1}


@everywhere
@pytest.mark.parametrize("ids", [[1.0, NAN, None], ["1", "NA", "NaN", "", "null"]], ids=["float", "text"])
def test_missing_keys_join_nothing(gate, ids):
    rows = gate({"id": ids, "p": [1] * len(ids)}, {"id": ids, "a": [1] * len(ids)})().rows
    assert (rows.evaluated, rows.no_actual, rows.unmatched_truth) == (1, len(ids) - 1, len(ids) - 1)


@everywhere
def test_beside_another_column_of_the_key_na_is_a_name(gate):
    keys = {"id": [1, 1], "region": ["NA", "EU"]}
    assert gate(keys | {"p": [1, 0]}, keys | {"a": [1, 0]}, ["id", "region"])().rows.evaluated == 2


def test_among_numbers_na_is_missing_in_any_key():
    keys = {"id": ["1", "NA"], "shop": [1, 1]}
    truth = {"source": keys | {"a": [1, 1]}, "key": ["id", "shop"]}
    assert pe.report(keys | {"p": [1, 1]}, truth=truth, actual="a", predicted="p").rows.no_actual == 1


@everywhere
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [([float(2**53)], [2**53, 2**53 + 1]), (["1.23457E+15"], ["1234567890123456", "1"])],
    ids=["float", "spreadsheet"],
)
def test_a_key_that_has_lost_digits_is_refused(gate, ours, theirs):
    with pytest.raises(pe.DataError, match="last digits are lost"):
        gate({"id": ours, "p": [1]}, {"id": theirs, "a": [1, 1]})()


@everywhere
def test_equal_copies_are_one_row_but_a_tie_between_different_ones_is_refused(gate):
    times = pa.array([MARCH, MARCH, MARCH + timedelta(1), MARCH + timedelta(1)], INSTANT)
    run = gate({"id": [1] * 4, "p": [0, 1, 1, 1], "at": times}, {"id": [1], "a": [1]})
    latest = run(time="at", repeats="latest")
    assert (cells(latest), latest.rows.superseded) == ({("1", "1"): 1}, 3)
    with pytest.raises(pe.DataError, match="in two rows of one key that differ, so neither is the first"):
        run(time="at", repeats="first")


@everywhere
def test_ids_that_repeat_are_found_beside_the_key(gate):
    run = gate({"id": [1, 2, 3], "user": ["x", "x", "y"], "p": [1, 1, 0]}, {"id": [1, 2, 3], "a": [1, 1, 0]})
    rule = {"rule": "accuracy >= 10%", "confidence": "95%"}
    assert run(id="id", rules=[rule]).verdict == "pass"
    assert "1 id occurred in more than one row" in run(id="user", rules=[rule]).reason


def random_log(seed):
    """Predictions with gaps, missing keys and repeats, and a truth that has only some of their keys."""
    draw = random.Random(seed)
    name = (lambda n: f"k{n}") if seed % 2 else int
    hours = draw.sample(range(24 * 12), 60)
    log = [
        (draw.choice([None, *map(name, range(25))]), draw.choice([0, 1, 1, None]), MARCH + timedelta(hours=hour))
        for hour in hours
    ]
    return log, {name(n): draw.choice([0, 1, 1, None]) for n in draw.sample(range(35), 25)}


def account(log, truth, repeats, start, mature_until):
    """What becomes of each row, in plain Python."""
    log = [row for row in log if row[2] >= start]
    mature = sorted((row for row in log if row[2] <= mature_until), key=lambda row: row[2], reverse=repeats == "latest")
    fates, matrix, seen = Counter(total=len(log), immature=len(log) - len(mature)), Counter(), set()
    for key, predicted, _ in mature:
        if key is not None and key in seen and repeats != "all":
            fates["superseded"] += 1
        elif truth.get(key) is None or predicted is None:
            fates["no_actual" if truth.get(key) is None else "no_prediction"] += 1
        else:
            matrix[str(truth[key]), str(predicted)] += 1
        seen.add(key)
    keys = Counter(key for key, *_ in log if key is not None)
    fates.update(evaluated=matrix.total(), repeated_keys=sum(n > 1 for n in keys.values()))
    fates.update(unmatched_truth=len(truth.keys() - keys.keys()))
    return fates, matrix


@everywhere
@pytest.mark.parametrize("seed", range(2))
def test_each_row_is_in_exactly_one_figure(gate, seed):
    log, truth = random_log(seed)
    ids, predicted, times = zip(*log, strict=True)
    run = gate({"id": ids, "p": predicted, "at": pa.array(times, INSTANT)}, {"id": [*truth], "a": [*truth.values()]})
    start, as_of = MARCH + timedelta(1), MARCH + timedelta(10)
    for repeats in ("all", "latest", "first"):
        result = run(time="at", start=start, as_of=as_of, repeats=repeats, rules=["unmatched_truth <= 99"])
        rows, (fates, matrix) = result.rows, account(log, truth, repeats, start, as_of)
        assert (rows._asdict(), cells(result)) == ({name: fates[name] for name in rows._fields}, matrix)
        assert rows.total == rows.evaluated + rows.no_actual + rows.no_prediction + rows.immature + rows.superseded


@on(sqlite, postgres, mariadb, trino)
@pytest.mark.parametrize("grows", ["truth", "source"])
def test_a_table_that_grows_after_its_keys_were_checked(load, monkeypatch, engine, grows):
    """PostgreSQL and MariaDB read one snapshot. The others see the new row, and must notice what it means."""
    tables = {"source": load({"id": [1, 2], "p": [1, 0]}), "truth": load({"id": [1, 2], "a": [1, 1]})}
    check, pending = KeyCheck.before_counting, [tables[grows]]

    def check_then_insert(self):
        check(self)
        while pending:
            table = pending.pop()
            execute(table["url"], f"INSERT INTO {table['table']} VALUES (1, 1)")

    monkeypatch.setattr(KeyCheck, "before_counting", check_then_insert)
    truth = {"source": tables["truth"], "key": "id"}
    keys = {"truth": truth, "actual": "a", "predicted": "p", "rules": "recall >= 60%"}
    if engine in (postgres, mariadb):
        assert pe.check(tables["source"], **keys).verdict == "fail"
    elif grows == "truth":
        with pytest.raises(pe.DataError, match="The truth changed while it was read"):
            pe.check(tables["source"], **keys)
    else:
        assert "1 key occurred in more than one prediction" in pe.check(tables["source"], **keys).reason


@on(duckdb_file, postgres)
def test_a_long_decimal_key_is_exact(load):
    ids = {"id": [2**60, 2**60 + 1]}
    source, truth = (
        table | {"table": None, "query": f"SELECT CAST(id AS DECIMAL(25, 0)) AS id, {name} FROM {table['table']}"}
        for name in "pa"
        for table in [load(ids | {name: [1, 0]})]
    )
    result = pe.report(source, truth={"source": truth, "key": "id"}, actual="a", predicted="p")
    assert cells(result) == {("1", "1"): 1, ("0", "0"): 1}


@on(clickhouse)
def test_signed_keys_join_unsigned_ones(gate):
    run = gate({"id": pa.array([1, 2], pa.uint64()), "p": [1, 1]}, {"id": [1, 3], "a": [1, 1]})
    assert (run().rows.evaluated, run().rows.unmatched_truth) == (1, 1)


DAYS = [f"{MARCH + timedelta(day):%Y-%m-%d}" for day in range(100)]


@on(duckdb_file, sqlite)
@pytest.mark.parametrize(
    "ids",
    [
        [*DAYS, "2026-03-01-b"],
        ["1001-10-10", "1001-20-10"],
        ["2026-03-01 10:00:00.0000001", "2026-03-01 10:00:00.0000002"],
    ],
    ids=["suffix", "part number", "nanoseconds"],
)
def test_text_keys_that_are_not_all_times_join_as_text(gate, ids):
    ones = [1] * len(ids)
    assert gate({"id": ids, "p": ones}, {"id": ids, "a": ones})().rows.evaluated == len(ids)


@on(duckdb_file, sqlite)
@pytest.mark.parametrize(("fraction", "joined"), [("000001000", 1), ("000001900", 0)])
def test_text_keys_are_one_time_only_if_all_their_digits_agree(gate, fraction, joined):
    ours, theirs = ["2026-03-01T10:00:00.000001"], [f"2026-03-01 10:00:00.{fraction}", "NA"]
    assert gate({"id": ours, "p": [1]}, {"id": theirs, "a": [1, 1]})().rows.evaluated == joined


@pytest.mark.parametrize("odd", ["2026-03-01-b", "2026-03-01 00:00:00.0000001"])
def test_text_that_is_no_time_is_refused_against_a_key_of_times(folder, odd):
    keys = {"truth": {"source": {"id": [MARCH.date()], "a": [1]}, "key": "id"}, "actual": "a", "predicted": "p"}
    (folder / "p.csv").write_text("id,p\nid,p\n2026-03-01,1\n")
    assert pe.report("p.csv", **keys).rows.evaluated == 1
    with pytest.raises(pe.DataError, match=f"the key 'id' holds '{odd}', which is no date or time"):
        pe.report({"id": ["2026-03-01", odd], "p": [1, 1]}, **keys)


@everywhere
def test_a_uuid_without_its_dashes_is_a_near_miss(gate):
    uuid = "0e3e4567-e89b-12d3-a456-426614174000"
    run = gate({"id": [uuid, "1-23"], "p": [0, 0]}, {"id": [uuid.replace("-", "").upper(), "12-3"], "a": [1, 1]})
    with pytest.raises(pe.DataError, match="In 1 prediction, the key 'id' misses"):
        run(no_actual=0)
    assert cells(run("loose", no_actual=0)) == {("1", "0"): 1, ("0", "0"): 1}


@everywhere
@pytest.mark.parametrize(("placeholder", "real"), [("Unknown", "k7"), (-1, 0)])
def test_rows_that_share_a_placeholder_are_not_one_case(load, placeholder, real):
    def run(*ids):
        times = pa.array([MARCH + timedelta(day) for day in range(3)], INSTANT)
        source = load({"id": list(ids), "a": [1, 1, 1], "p": [0, 1, 1], "at": times})
        return pe.report(source, actual="a", predicted="p", id="id", time="at", repeats="latest")

    assert run(placeholder, real, real).rows.superseded == 1
    with pytest.raises(pe.DataError, match="It may stand for no key"):
        run(placeholder, placeholder, real)


@everywhere
@pytest.mark.parametrize(("placeholder", "real"), [(0, [1, 2, 3]), ("n.a.", ["k1", "k2", "k3"])])
def test_a_placeholder_that_no_list_has_is_seen_and_settled(load, placeholder, real):
    times = pa.array([MARCH + timedelta(day) for day in range(6)], INSTANT)
    source = load({"id": [placeholder] * 3 + real, "a": [1] * 6, "p": [0, 0, 1, 1, 1, 1], "at": times})
    keys = {"actual": "a", "predicted": "p", "id": "id", "time": "at", "repeats": "latest", "rules": "fn == 0"}
    with pytest.raises(pe.DataError, match=f"is '{placeholder}' in 3 rows.*missing_ids"):
        pe.check(source, **keys)
    assert pe.check(source, **keys, missing_ids=[placeholder]).checks[0].value == 2
