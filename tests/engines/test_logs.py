"""Prediction logs on every engine: corrected labels, the window in SQL, clusters, samples and the preview."""

import hashlib
import random
import time
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest

import pipeline_eval as pe
from pipeline_eval.counting.bind_cluster import _COEFFICIENTS
from pipeline_eval.counts.clusters import BUCKETS, CLUSTER, PRIME
from pipeline_eval.engines import registry
from pipeline_eval.engines.databases.remote import RemoteEngine
from tests.engines.loading import ENGINES, INSTANT, NAIVE, execute, new_name, on, postgres, sqlite

MARCH = datetime(2026, 3, 1, tzinfo=UTC)
KEYS = {"actual": "a", "predicted": "p"}
everywhere = on(*ENGINES)


def days(*numbers, kind=INSTANT):
    return pa.array([None if day is None else MARCH + timedelta(day) for day in numbers], INSTANT).cast(kind)


def cells(result):
    return {(cell.actual, cell.predicted): cell.count for cell in result.matrix}


@everywhere
def test_labels_are_those_that_were_known_then(load):
    source = load({"id": [1, 2, 3, 4], "p": [1, 1, 0, 0], "at": days(0, 0, 0, 5)})
    outcomes = [(1, 0, 1), (1, 1, 9), (1, 1, 9), (2, 1, 1), (2, 0, 20), (3, None, None), (4, 1, 30), (4, 0, 30)]
    ids, labels, times = zip(*outcomes, strict=True)
    truth = {
        "source": load({"txn": ids, "a": labels, "decided": days(*times)}),
        "key": {"id": "txn"},
        "time": "decided",
    }

    def run(day, **keys):
        return pe.report(source, truth=truth, time="at", as_of=MARCH + timedelta(day), no_actual=0, **KEYS, **keys)

    assert cells(run(6)) == {("0", "1"): 1, ("1", "1"): 1, ("0", "0"): 2}
    assert "1 prediction joined a row of the truth that has no label" in run(6).gaps[0]
    assert cells(run(9)) == {("1", "1"): 2, ("0", "0"): 2}
    with pytest.raises(pe.DataError, match="1 value of the key 'txn' had rows that differ at the same latest"):
        run(40)
    assert cells(run(40, end=MARCH + timedelta(1))) == {("1", "1"): 1, ("0", "1"): 1, ("0", "0"): 1}


@everywhere
def test_a_label_without_its_time_is_refused(load):
    truth = {"source": load({"id": [1, 1], "a": [1, 0], "at": days(1, None)}), "key": "id", "time": "at"}
    with pytest.raises(pe.DataError, match="'at' is missing for some labels"):
        pe.report(load({"id": [1], "p": [1]}), truth=truth, **KEYS)


@everywhere
def test_under_a_window_only_keys_that_join_must_be_unique_but_a_lost_one_is_still_seen(load):
    source = load({"id": [1, 2, 3], "p": [1, 1, 0], "at": days(0, 1, 0)})
    truth = {"source": load({"id": [1, 2, 2, None], "a": [1, 1, 0, 1]}), "key": "id"}
    keys = KEYS | {"truth": truth, "time": "at", "rules": "fnr <= 5%"}
    assert pe.check(source, end=MARCH + timedelta(1), no_actual="exclude", **keys).verdict == "pass"
    assert "is missing in 1 row" in pe.check(source, end=MARCH + timedelta(1), no_actual=0, **keys).reason
    with pytest.raises(pe.DataError, match="is not unique in the truth"):
        pe.check(source, start=MARCH, **keys)


@everywhere
def test_the_window_reaches_a_filter(load):
    source = load({"a": [1] * 4, "p": [0, 1, 1, 0], "t": days(1, 1, 1, 1), "sent": days(0.9, 1, 1.5, 2)})
    window = {"time": "t", "window": "1d", "as_of": "2026-03-03"}
    where = "sent >= :start AND sent < :end AND sent <= :as_of"
    assert cells(pe.report(source, where=where, **window, **KEYS)) == {("1", "1"): 2}


def bucket_of(cluster):
    """As docs/statistics.md describes it."""
    text = str(cluster).strip().lower().replace("-", "")
    seed = int(text) if text.isdigit() and len(text) <= 18 else int(hashlib.md5(text.encode()).hexdigest()[:7], 16)
    return str(sum(factor * seed**power for power, factor in enumerate(reversed(_COEFFICIENTS))) % PRIME % BUCKETS)


@everywhere
def test_a_cluster_falls_into_the_same_bucket_however_it_is_stored(load):
    numbers = [0, 7, -7, 2**31, 10**14, *range(100, 110)]
    long, names = [10**18 - 1, 2**63 - 1] * 7 + [5], [" C-1", "c-1", "zoë", "1a", "1.5", *"abcdefghij"]
    columns = {"number": numbers, "real": list(map(float, numbers)), "digits": list(map(str, numbers))}
    columns |= {"long": long, "name": names}
    source = load({"a": [1] * 16, "p": [1] * 16, **{name: [*values, None] for name, values in columns.items()}})
    for name, values in (columns | {"real": numbers}).items():
        counted = pe.report(source, cluster=name, **KEYS).counts.cells[CLUSTER,]
        found = {bucket: sum(tally.rows for tally in by_cell.values()) for (bucket,), by_cell in counted.items()}
        assert found == Counter([*map(bucket_of, values), "-1"]), name


def reviewed_log():
    draw, rows = random.Random(0), []
    for customer in range(60):
        skill = draw.random()
        for _ in range(5):
            actual = int(draw.random() < 0.4)
            score = round(min(max(0.5 + (actual - 0.5) * skill + draw.gauss(0, 0.15), 0.01), 0.99), 3)
            is_reviewed = draw.random() < (0.9 if score >= 0.5 else 0.4)
            rows.append((f"c{customer}", actual if is_reviewed else None, score, draw.choice("xy")))
    return dict(zip(("customer", "a", "s", "shop"), map(list, zip(*rows, strict=True)), strict=True))


@everywhere
def test_bounds_under_clusters_and_strata_are_the_same_everywhere(load):
    rules = ["recall >= 60% by shop", "roc_auc >= 0.8", "mcc >= 0.4"]
    keys = {"actual": "a", "score": "s", "cluster": "customer", "sampled_by": ["predicted", "shop"], "rules": rules}
    here, in_memory = (pe.check(data, confidence="95%", **keys) for data in (load(reviewed_log()), reviewed_log()))
    assert (here.strata, here.clusters) == (in_memory.strata, in_memory.clusters)
    for ours, theirs in zip(here.checks, in_memory.checks, strict=True):
        assert ours.low < ours.value < ours.high
        assert (ours.low, ours.value, ours.high) == pytest.approx((theirs.low, theirs.value, theirs.high), abs=1e-3)


@everywhere
def test_the_preview_comes_from_the_same_scan_and_changes_no_figure(load):
    scores = [0.9, 0.9, 0.4, 0.4, 0.9, 0.4, 0.4, 0.9, 0.4]
    source = load(
        {"id": [1, 2, 3, 4, 5, 1, 7, 8, 9], "s": scores, "at": days(0, 0, 0, 0, 5, 29, 30, 30, 31, kind=NAIVE)}
    )
    truth = {"source": load({"id": [1, 2, 3, 4, 7, 7], "a": [1, 1, 1, 0, 1, 1]}), "key": "id"}
    keys = {"truth": truth, "actual": "a", "score": "s", "time": "at", "window": "1d", "matures_after": "30d"}
    without, warned = (
        pe.check(source, as_of="2026-04-01", rules="fnr <= 40%", **keys, **more) for more in ({}, {"preview": "7d"})
    )
    assert (warned.verdict, warned.rows, warned.matrix) == ("pass", without.rows, without.matrix)
    assert (warned.preview.rows, warned.preview.rules) == (3, ["fnr <= 40%"])
    assert warned.preview.metrics["fnr(1)"].value == pytest.approx(0.5)  # Two rows at a half, against one sure row.
    assert warned.run.query.count("WITH pe_rows") == 1


@on(postgres)
@pytest.mark.parametrize(("kind", "more"), [("BIGINT", {}), ("TEXT", {"match": "exact"}), ("BIGINT", {"time": "at"})])
def test_a_days_gate_reads_a_day(load, kind, more):
    url, source, truth = load({"a": [1]})["url"], new_name(), new_name()
    rows = f"CAST(n AS {kind}) AS id, DATE '2026-01-01' + n / 300 AS at FROM generate_series(0, 365 * 300) AS n"
    execute(
        url,
        f"CREATE TABLE {source} WITH (autovacuum_enabled = false) AS SELECT n % 97 / 97.0 AS s, {rows}",
        f"CREATE TABLE {truth} WITH (autovacuum_enabled = false) AS SELECT n % 2 AS a, {rows}",
        f"CREATE INDEX ON {source} (at); CREATE INDEX ON {truth} (id)",
        # ANALYZE then reads every row. From a random sample, the size of a day and so the plan would vary.
        f"SET default_statistics_target = 1000; ANALYZE {source}, {truth}",
    )

    def rows_read(more_than):
        """A session's figures arrive soon after it ends."""
        tables = f"FROM pg_stat_user_tables WHERE relname IN ('{source}', '{truth}')"
        for _ in range(200):
            if (read := execute(url, f"SELECT SUM(seq_tup_read + idx_tup_fetch) {tables}")[0][0] or 0) > more_than:
                return read
            time.sleep(0.05)
        raise TimeoutError

    before = rows_read(365 * 300)
    joined = {"source": {"table": truth}, "key": "id", **more}
    keys = {"actual": "a", "score": "s", "no_actual": 0, "time": "at", "start": "2026-03-01", "end": "2026-03-02"}
    assert pe.report(url, table=source, truth=joined, **keys).rows.evaluated == 300
    assert rows_read(before) - before < 10 * 300


@on(postgres)
def test_where_a_scan_is_billed_two_statements_read_the_named_columns(load, monkeypatch):
    billed = registry.POSTGRES._replace(dialect=replace(registry.POSTGRES.dialect, bills_by_scan=True))
    monkeypatch.setattr(registry, "ENGINES", [billed])
    ids, sent, fetch = [f"k{n}" for n in range(50)], [], RemoteEngine.fetch
    source = load({"id": ids, "s": [n / 50 for n in range(50)], "user": ids, "at": days(*[0] * 50), "secret": ids})
    truth = {"source": load({"id": ids[20:], "a": [1] * 30, "at": days(*[1] * 30), "secret": ids[20:]}), "key": "id"}
    monkeypatch.setattr(RemoteEngine, "fetch", lambda self, sql: sent.append(sql) or fetch(self, sql))
    keys = {"actual": "a", "score": "s", "no_actual": 0, "time": "at", "start": MARCH, "id": "user"}
    rules = [{"rule": "roc_auc >= 0.5", "confidence": "95%"}, "recall >= 80%"]
    result = pe.check(source, truth=truth | {"time": "at"}, rules=rules, **keys)
    assert (result.verdict, result.checks[1].value) == ("pass", 25 / 30)
    reading = [sql for sql in sent if "LIMIT 0" not in sql]
    assert len(reading) == 2
    assert not any(f"* FROM {table['table']}" in sql for table in (source, truth["source"]) for sql in reading)


@everywhere
def test_a_correction_under_another_spelling_of_its_key_is_a_near_miss(load):
    truth = {"source": load({"id": ["a1", "A1", "b"], "a": [1, 0, 1], "at": days(1, 2, 1)}), "key": "id", "time": "at"}
    keys = KEYS | {"source": load({"id": ["a1", "b"], "p": [1, 1]}), "no_actual": 0}
    with pytest.raises(pe.DataError, match="In 1 prediction, the key 'id' misses"):
        pe.report(truth=truth, **keys)
    assert cells(pe.report(truth=truth | {"match": "loose"}, **keys)) == {("0", "1"): 1, ("1", "1"): 1}


@everywhere
def test_the_latest_label_is_found_when_clocks_go_back(load):
    times = pa.array([datetime(2025, 10, 26, *time, tzinfo=UTC) for time in ((0, 30), (1, 10))], INSTANT)
    truth = {"source": load({"id": [1, 1], "a": [1, 0], "at": times}), "key": "id", "time": "at"}
    assert cells(pe.report(load({"id": [1], "p": [1]}), truth=truth, timezone="Europe/Paris", **KEYS)) == {
        ("0", "1"): 1
    }


@on(sqlite)
@pytest.mark.parametrize("keys", [{"start": "2026-03-01T12:00"}, {"start": "2026-03-01", "timezone": "Asia/Tokyo"}])
def test_a_moment_that_would_not_sort_as_text_is_refused(load, keys):
    with pytest.raises(pe.GateError, match="can only be a midnight in UTC"):
        pe.report(load({"a": [1], "p": [1], "t": days(1)}), time="t", where="t >= :start", **KEYS, **keys)


def test_a_key_that_has_lost_digits_is_refused_under_a_window():
    truth = {"source": {"id": ["1.23457E+15", "1"], "a": [1, 1]}, "key": "id"}
    rows = {"id": ["1234567890123456", "1"], "p": [0, 1], "t": days(0, 0)}
    with pytest.raises(pe.DataError, match="last digits are lost"):
        pe.report(rows, truth=truth, time="t", start=MARCH, no_actual="exclude", **KEYS)


def test_values_from_the_environment_stay_hidden_beside_a_moment(folder, monkeypatch):
    monkeypatch.setenv("FILTER", "t >= :start AND k <> 987654321 AND t < :end")
    monkeypatch.setenv("KEY", "private_name")
    (folder / "p.csv").write_text("id,p,t,k\n1,1,2026-03-01,7\n")
    (folder / "t.csv").write_text("private_name,a\n1,1\n")
    keys = (
        'source: p.csv\nwhere: ${FILTER}\ntruth: {source: t.csv, key: {id: "${KEY}"}}\nactual: a\npredicted: p\ntime: t'
    )
    (folder / "g.yaml").write_text(keys)
    pe.report("g.yaml", start="2026-03-01", end="2026-03-02", json="r.json")
    text = (folder / "r.json").read_text()
    assert "${FILTER}" in text and "987654321" not in text and "private_name" not in text
