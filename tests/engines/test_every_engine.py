"""One suite for all engines. Each result is compared with embedded DuckDB's, and with values worked out by hand."""

import random
from contextlib import closing
from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import pipeline_eval as pe
from pipeline_eval.config.settings import validate
from pipeline_eval.counting import first_rows
from pipeline_eval.counting import run as count_run
from pipeline_eval.counts.values import label_key
from pipeline_eval.engines.connect import connect
from pipeline_eval.errors import DataError
from pipeline_eval.query import plan
from tests.engines.loading import ENGINES, INSTANT, MONEY, NAIVE, bigquery, clickhouse, clickhouse_readonly, on

pytestmark = [on(*ENGINES), pytest.mark.usefixtures("far_host")]
NAN = float("nan")


def matrix(result):
    """MySQL and SQLite have 1 and 0 for true and false, which are the same classes."""
    return {(label_key(cell.actual), label_key(cell.predicted)): cell.count for cell in result.matrix}


def slice_rows(result):
    return {tuple(figures.slice.items()): figures.rows for figures in result.slices}


def sizes(result, name):
    return {key[0][1]: rows for key, rows in slice_rows(result).items() if len(key) == 1 and key[0][0] == name}


def values(result):
    return [(check.rule, check.slice, check.status, pytest.approx(check.value)) for check in result.checks]


@pytest.fixture
def gate(load):
    """Loads a table once, and gives a function that runs gates on it, in the engine and in DuckDB."""

    def prepare(columns, truth=None, key=None):
        def sources(put):
            return {"source": put(columns)} | ({"truth": {"source": put(truth), "key": key}} if truth else {})

        theirs, embedded = sources(load), sources(pa.table)

        def run(**keys):
            keys = {"actual": "a", "rules": ["rows >= 1"]} | ({} if "score" in keys else {"predicted": "p"}) | keys
            result, expected = pe.check(**theirs, **keys), pe.check(**embedded, **keys)
            assert (result.verdict, result.rows) == (expected.verdict, expected.rows)
            assert matrix(result) == pytest.approx(matrix(expected))
            assert slice_rows(result) == slice_rows(expected)
            assert values(result) == values(expected)
            return result

        return run

    return prepare


def test_labels_that_a_collation_would_merge_stay_apart(gate):
    labels = ["Spam", "spam", "spam ", "spám", "it's \\ 100%", "日本語", None, ""]
    run = gate({"a": labels, "p": ["spam"] * 8})
    result = run(classes=["Spam", "spam", "spám", "it's \\ 100%", "日本語"], no_actual="exclude")
    assert matrix(result) == {(label, "spam"): 1 + (label == "spam") for label in result.classes}
    assert result.rows.no_actual == 2


def test_booleans_floats_decimals_and_text_name_the_same_classes(gate):
    predicted = [1, 0, 0, 1, 1]
    run = gate({
        "a": [True, True, False, False, True],
        "p": predicted,
        "double": pa.array(predicted, pa.float64()),
        "single": pa.array(predicted, pa.float32()),
        "money": pa.array(map(Decimal, predicted), MONEY),
        "words": list(map(str, predicted)),
    })  # fmt: skip
    for column in ("p", "double", "single", "money", "words"):
        assert matrix(run(predicted=column)) == {("1", "1"): 2, ("1", "0"): 1, ("0", "0"): 1, ("0", "1"): 1}


def test_slices_are_spelled_alike(gate):
    result = gate({
        "a": [1, 1, 0],
        "p": [1, 0, 0],
        "double": [1e20, 1e-7, NAN],
        "single": pa.array([0.7, 0.7, None], pa.float32()),
        "big": [2**62 + 1, 2**62, -1],
        "day": [date(2026, 3, 1)] * 3,
    })(slices=["double", "single", "big", "day"])  # fmt: skip
    assert sizes(result, "double") == {"100000000000000000000": 1, "1e-07": 1, None: 1}
    assert sizes(result, "single") == {"0.7": 2, None: 1}
    assert sizes(result, "big") == {"4611686018427387905": 1, "4611686018427387904": 1, "-1": 1}
    assert sizes(result, "day") == {"2026-03-01": 3}


@pytest.mark.parametrize("joint", [5000, 0], ids=["one grouping", "grouping sets"])
def test_several_slices_with_missing_values(gate, monkeypatch, joint):
    monkeypatch.setattr(plan, "_MOST_JOINT_SLICES", joint)
    result = gate({
        "a": [1, 1, 1, 1, 0, 0],
        "p": [1, 0, 1, 1, 0, 1],
        "region": ["EU", "EU", None, "US", "US", "US"],
        "channel": ["app", "web", "app", None, "app", "app"],
        "tier": [0, 0, 0, 1, 1, 2],
    })(slices=["tier"], rules=["fn == 0 by region, channel", "fp == 0 by region"])  # fmt: skip
    assert sizes(result, "tier") == {"0": 3, "1": 2, "2": 1}
    assert {tuple(check.slice.values()): check.value for check in result.checks} == {
        ("EU", "app"): 0,
        ("EU", "web"): 1,
        (None, "app"): 0,
        ("US", None): 0,
        ("US", "app"): 0,
        ("EU",): 0,
        (None,): 0,
        ("US",): 1,
    }


def test_awkward_column_names(gate, engine):
    odd = ["50% :of", "größe", "pe_actual", "t"]
    odd += [] if engine is bigquery else ['say "hi"', "back`tick", "{x}", "a.b"]  # It allows none of these.
    columns = {"Select": [1, 1, 0], "Group By": [1, 0, 0], "p": [5, 5, 6]} | dict.fromkeys(odd, ("x", "x", "y"))
    result = gate(columns)(actual="select", predicted="Group By", slices=[*odd, "p"])
    assert matrix(result) == {("1", "1"): 1, ("1", "0"): 1, ("0", "0"): 1}
    assert [sizes(result, name) for name in odd] == [{"x": 2, "y": 1}] * len(odd)


def test_an_unknown_column_is_named_with_the_nearest(gate):
    with pytest.raises(DataError, match=r"no column 'gues'\. Did you mean 'guess'"):
        gate({"a": [1], "guess": [1]})(predicted="gues")


def test_variables_are_values(gate):
    version = "v7\\' OR '1'='1 %s :n ${x}"
    run = gate({"a": [1, 1, 1], "p": [1, 0, 0], "model": [version, version, "v8"], "n": [1, -5, 1]})
    assert matrix(run(where="model = :v AND n > :n", vars={"v": version, "n": -1})) == {("1", "1"): 1}
    assert run(where="model = :v", vars={"v": "v9"}, rules=["fn == 0"]).verdict == "inconclusive"


def test_in_a_filter_nan_is_missing(gate):
    run = gate({"a": [1] * 3, "p": [0, 1, 1], "amount": [500.0, NAN, 5.0], "note": ["amount", "é", "é"]})
    assert matrix(run(where="note <> 'é amount' AND amount > 100")) == {("1", "0"): 1}
    assert [run(where=where).rows.total for where in ("NOT (ABS(amount) > 100)", "amount IS NULL")] == [1, 1]


@pytest.mark.parametrize(
    "where",
    [
        "x - y > 0.5",
        "NOT (ABS(x + y * 0) < 1)",
        "n + SQRT(x - y) BETWEEN 1 AND x",
        "x - y NOT IN (0)",
        "x - y IS NOT NULL AND a = 1",
        "NOT (COALESCE(x - y, 0) * 2 < 1)",
        "CASE WHEN x - y > 0.5 THEN 1 ELSE 0 END * a > 0",
        "CASE WHEN kind = 'nan' THEN 1 ELSE x - y END > 0.5",
        "CASE kind WHEN 'nan' THEN 1 ELSE x - y END > 0.5",
    ],
)
def test_a_nan_that_a_filter_computes_is_missing(gate, where):
    endless = float("inf")
    floats = {"x": [2.0, endless, 0.0], "y": [1.0, endless, 0.0]}
    run = gate({"a": [1, 1, 0], "p": [0, 1, 0], "n": [0] * 3, "kind": [*"abc"], **floats})
    assert matrix(run(where=where)) == {("1", "0"): 1}


def test_rows_that_miss_a_label_are_counted_and_so_is_a_row_of_nulls(gate):
    result = gate({"a": [1, None, 1, None, None], "p": [1, 1, None, None, None], "note": [*"wxyz", None]})()
    assert (result.verdict, result.rows[:4]) == ("inconclusive", (5, 1, 3, 1))


# New York's clocks go forward on 8 March 2026, so that day runs from 05:00 to 04:00 UTC.
_AROUND_DST = [(8, 4, 59, 59, 999999), (8, 5), (9, 3, 59, 59, 999999), (9, 4), (10, 3, 59), (10, 4)]


def test_windows_and_days_follow_the_gates_zone_across_dst(gate):
    moments = pa.array([datetime(2026, 3, *moment, tzinfo=UTC) for moment in _AROUND_DST], INSTANT)
    run = gate({"a": [1] * 6, "p": [1] * 6, "at": moments})
    keys = {"time": "at", "slices": ["day(at)", "week(at)"]}
    result = run(**keys, timezone="America/New_York", start="2026-03-08", end="2026-03-10")
    assert sizes(result, "day(at)") == {"2026-03-08": 2, "2026-03-09": 2}
    assert sizes(result, "week(at)") == {"2026-03-02": 2, "2026-03-09": 2}
    # Kathmandu is 5:45 ahead.
    result = run(**keys, timezone="Asia/Kathmandu", window="2d", as_of="2026-03-10 12:00")
    assert sizes(result, "day(at)") == {"2026-03-08": 2, "2026-03-09": 2}
    assert run(time="at", matures_after="1d", as_of="2026-03-10T04:00:00Z").rows.immature == 2


def test_dates_and_times_without_a_zone_are_wall_clock_times(gate, engine):
    moments = [datetime(2026, 2, 28, 23, 59, 59), datetime(2026, 3, 1), datetime(2026, 3, 8, 2, 30)]
    moments += [datetime(2026, 3, 31, 23, 59, 59), datetime(2026, 4, 1)]
    run = gate({"a": [1] * 5, "p": [1] * 5, "at": pa.array(moments, NAIVE), "day": [m.date() for m in moments]})
    for time in ["day"] if engine in (clickhouse, clickhouse_readonly) else ["day", "at"]:
        keys = {"time": time, "timezone": "America/New_York", "slices": [f"month({time})", f"day({time})"]}
        result = run(**keys, start="2026-03-01", end="2026-04-01")
        assert sizes(result, f"month({time})") == {"2026-03": 3}
        assert sizes(result, f"day({time})") == {"2026-03-01": 1, "2026-03-08": 1, "2026-03-31": 1}


def test_a_row_without_a_time_is_refused(gate):
    run = gate({"a": [1, 1], "p": [1, 0], "day": [date(2026, 3, 1), None]})
    with pytest.raises(DataError, match="'day' is missing in some rows"):
        run(time="day", start="2026-03-01", end="2026-03-02")


def test_late_labels_account_for_every_row(gate):
    days = [date(2026, 3, 1)] * 6 + [date(2026, 3, 30)]
    predictions = {"id": [*"aAbbcde"], "shop": [1] * 7, "p": [1, 1, 0, 0, 1, None, 1], "day": days}
    truth = {"id": [*"aAbdec", None, None], "shop": [1, 1, 1, 1, 1, 2, 1, 1], "a": [1, 0, 1, 1, 1, 1, 0, 0]}
    run = gate(predictions, truth | {"why": [*"xxyyyyyy"]}, ["id", "shop"])
    result = run(time="day", matures_after="14d", as_of="2026-04-01", slices=["why"])
    assert matrix(result) == {("1", "1"): 1, ("0", "1"): 1, ("1", "0"): 2}
    assert result.rows._asdict() == {
        "total": 7, "evaluated": 4, "no_actual": 1, "no_prediction": 1, "immature": 1, "repeated_keys": 1,
        "superseded": 0, "unmatched_truth": 3, "abstained": 0,
    }  # fmt: skip


def test_a_repeated_truth_key_is_refused(gate):
    with pytest.raises(DataError, match="not unique in the truth: 1 of its values"):
        gate({"id": [1, 2], "p": [1, 0]}, {"id": [1, 1, 2], "a": [1, 1, 0]}, ["id"])()


def test_counts_add_up_past_32_bits(gate):
    run = gate(
        {"a": [1, 1, 1, 0], "p": [1, 1, 1, 1], "n": pa.array([2**31 - 1] * 3 + [0], pa.int32()), "bad": [1, 1, 1, -2]}
    )
    result = run(count="n")
    assert matrix(result) == {("1", "1"): 6_442_450_941}
    assert type(result.rows.total) is int
    with pytest.raises(DataError, match="'bad' holds '-2'"):
        run(count="bad")


def test_scores_of_every_type_meet_the_cutoff_that_they_print_as(gate):
    scores = [0.7, 0.69, 0.9, 0.1]
    run = gate({
        "a": [1, 1, 0, 0, 1, 0],
        "double": [*scores, NAN, None],
        "single": pa.array([*scores, NAN, None], pa.float32()),
        "money": pa.array([*(Decimal(str(score)) for score in scores), None, None], MONEY),
        "points": [700, 690, 900, -100, None, None],
    })  # fmt: skip
    for score, cutoff in [("double", 0.7), ("single", 0.7), ("money", 0.7), ("points", 700)]:
        result = run(score=score, cutoff=cutoff, no_prediction="exclude", rules=["roc_auc >= 0.5"])
        assert matrix(result) == {("1", "1"): 1, ("1", "0"): 1, ("0", "1"): 1, ("0", "0"): 1}
        assert (result.rows.no_prediction, result.checks[0].value) == (2, 0.5)


@pytest.mark.parametrize("binned", [False, True], ids=["exact", "binned"])
def test_score_metrics_agree_with_scikit_learn(gate, monkeypatch, binned):
    if binned:
        monkeypatch.setattr(plan, "EXACT_SCORES", 10)
        monkeypatch.setattr(first_rows, "FIRST_ROWS", 20)
        monkeypatch.setattr(count_run, "FEW_ROWS", 10)
    chance = random.Random(4)
    actual = [at % 2 for at in range(120)]
    # Some are so close together that one bin holds both classes.
    scores = [0.5 + chance.random() / 1e5 if at < 60 else chance.gauss(a / 2, 1) for at, a in enumerate(actual)]
    run = gate({"a": actual, "s": scores, "half": ["x"] * 60 + ["y"] * 60})
    result = run(score="s", cutoff=0.5, rules=["roc_auc >= 0.1", "average_precision >= 0.1", "roc_auc >= 0.1 by half"])
    for name, reference in [("roc_auc", roc_auc_score), ("average_precision", average_precision_score)]:
        estimate = result.metrics[name]
        assert estimate.value == pytest.approx(reference(actual, scores), abs=(estimate.tolerance or 0) + 1e-12)
    assert result.checks[-1].value == pytest.approx(roc_auc_score(actual[60:], scores[60:]), abs=0.002)
    assert ("LN(" in result.run.query) == binned


def test_the_widest_refinements_fit_in_one_query(load):
    raw = pe.Gate(load({"a": [1] * 4, "s": [0.5, 0.50001, 0.50002, 0.9]}), actual="a", score="s", slices=["a"]).raw
    ranges = [(0.5 + at / 30_000, 0.5 + (at + 0.9) / 30_000, 100) for at in range(256)]
    settings = validate(raw, judging=False)
    request = settings.counting
    with closing(connect(request.source)) as engine, count_run.gate_session(engine, request):
        counting = count_run.CountRun(engine, request)
        counting.plan = plan.first_plan(settings.counting, plan.Cardinalities(scores={0: 10**6}))
        coarse = counting.count(settings.evidence).counts.whole_bins()
        counting.plan = replace(counting.plan, refinements=(plan.Refinement(0, ranges),) * 6)
        fine = counting.count(settings.evidence).counts.whole_bins()
    assert sorted(coarse.low()) == [0.5, 0.9]
    assert sorted(fine.low()) == [0.5, 0.50001, 0.50002, 0.9]


def test_gates_take_turns_on_one_open_engine(load):
    times = pa.array([datetime(2026, 3, 1, hour, tzinfo=UTC) for hour in (1, 12, 23)], INSTANT)
    source = load({"a": [1, 1, 0], "p": [1, 0, 0], "b": [*"xyy"], "q": [*"xxy"], "n": [1, 2, 3], "ts": times})
    first = {"actual": "a", "predicted": "p", "timezone": "America/New_York", "where": "n < :n", "vars": {"n": 3}}
    second = {"actual": "b", "predicted": "q", "timezone": "Asia/Tokyo", "where": "n > :n", "vars": {"n": 1}}

    def settings_of(keys):
        return validate(pe.Gate(source, slices=["day(ts)"], **keys).raw, judging=False)

    def count(opened, keys):
        request = (settings := settings_of(keys)).request(datetime.now(UTC))
        with count_run.gate_session(opened, request):
            run = count_run.CountRun(opened, request, preaggregate=True)
            cells = run.count(settings.evidence).counts.cells[request.groupings[-1]]
            return {(*day, cell.actual, *cell.predictions) for day in cells for cell in cells[day]}, run.statements

    with closing(connect(settings_of(first).counting.source)) as opened:
        connections, reach = [], opened.connect
        opened.connect = lambda: connections.append(reach())
        cells, statements = count(opened, first)
        assert cells == {("2026-02-28", "1", "1"), ("2026-03-01", "1", "0")}
        assert count(opened, second)[0] == {("2026-03-01", "y", "x"), ("2026-03-02", "y", "y")}
        assert len(connections) == 1
        with pytest.raises(pe.SourceError, match="refused `where`"):
            count(opened, second | {"where": "absent = 1"})
        assert count(opened, first) == (cells, statements)


def test_weights_costs_champion_and_ids(gate):
    run = gate({
        "a": [1, 1, 1, 0, 0],
        "s": [0.9, 0.2, 0.1, 0.8, 0.3],
        "old": [1, 1, 0, 0, 0],
        "old_s": [0.9, 0.8, 0.1, 0.2, 0.3],
        "w": [1.0, 2.0, 0.5, 4.0, 1.5],
        "holed": [1.0, NAN, 1.0, 1.0, 1.0],
        "amount": pa.array([None, Decimal("10.25"), Decimal(100), Decimal(7), None], MONEY),
        "ref": ["r1", "r2", "r3", "r4", "r5"],
    })  # fmt: skip
    result = run(score="s", weight="w", costs={"1 -> 0": "amount", "0 -> 1": 3}, rules=["total_cost <= 80"], id="ref")
    assert matrix(result) == {("1", "1"): 1, ("1", "0"): 2.5, ("0", "1"): 4, ("0", "0"): 1.5}
    assert (result.verdict, result.checks[0].value) == ("fail", 2 * 10.25 + 0.5 * 100 + 4 * 3)
    assert {c.actual: list(c.examples) for c in result.confusions} == {"1": ["r2", "r3"], "0": ["r4"]}
    assert run(score="s", champion="old", rules=["recall >= champion"]).champion.changes[:2] == (0, 2)
    paired = {"rule": "roc_auc >= champion", "confidence": "95%"}
    check = run(score="s", champion={"score": "old_s"}, rules=[paired]).checks[0]
    assert (check.value, check.limit) == pytest.approx((2 / 6, 4 / 6))
    with pytest.raises(DataError, match="A weight is a finite number"):
        run(score="s", weight="holed")


@pytest.mark.parametrize("ids", [[-3, 0, 5], [-(2**62), 0, 2**62]], ids=["serial", "scattered"])
def test_repeats_among_whole_keys_are_found(gate, ids):
    truth = {"id": [*ids, None, None], "a": [1, 1, 0, 0, 0]}
    assert gate({"id": ids, "p": [1, 0, 0]}, truth, ["id"])().rows.repeated_keys == 0
    assert gate({"id": [*ids, ids[0], ids[0]], "p": [1] * 5}, truth, ["id"])().rows.repeated_keys == 1
    with pytest.raises(DataError, match="not unique in the truth: 1 of its values"):
        gate({"id": ids[:1], "p": [1]}, {"id": [*ids, ids[-1]], "a": [1] * 4}, ["id"])()
