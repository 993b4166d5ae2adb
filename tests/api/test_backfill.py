"""Each run of a backfill equals a check of its days alone."""

import json
import random
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

import pipeline_eval as pe
from pipeline_eval.counting.run import CountRun

START, END = date(2026, 3, 27), date(2026, 4, 1)  # Europe's clocks change in between.
SPAN = {"time": "t", "start": START, "end": END}
LABELS = {"actual": "a", "predicted": "p"}


def rows(seed):
    """Five days and their edges. One day has no rows, and only one has the region `z`."""
    draw = random.Random(seed)
    minutes = draw.sample(range(0, 156 * 60, 30), 200)
    times = [datetime(2026, 3, 26, 12, tzinfo=UTC) + timedelta(minutes=minute) for minute in minutes]
    times = [
        at for at in times if not datetime(2026, 3, 29, 12, tzinfo=UTC) < at < datetime(2026, 3, 31, 6, tzinfo=UTC)
    ]
    actual = [draw.choice([0, 1, 1, None if at.day == 27 else 0]) for at in times]
    scores = [round(min(max(draw.gauss(0.7 if a else 0.3, 0.2), 0), 1), 3) for a in actual]
    return {
        "t": times,
        "naive": [at.replace(tzinfo=None) for at in times],
        "a": actual,
        "s": scores,
        "p": [int(score >= 0.5) for score in scores],
        "live": [draw.randrange(2) for _ in times],
        "g": [draw.choice("xyz" if at.day == 28 else "xy") for at in times],
        "w": [draw.choice([0.5, 1, 4]) for _ in times],
        "id": list(range(len(times))),
        "twice": [at // 2 for at in range(len(times))],
    }


def truth(data, key):
    return {"source": {key: sorted(set(data[key])), "label": [n % 2 for n in sorted(set(data[key]))]}, "key": key}


# Each with whether one scan serves it.
GATES = {
    "slices": (True, lambda _: {**LABELS, "rules": ["fnr <= 25% by g"], "required_slices": {"g": ["x"]}}),
    "zone": (True, lambda _: {**LABELS, "rules": "rows >= 3 by day(t), g", "timezone": "Europe/Berlin"}),
    "naive": (True, lambda _: {**LABELS, "rules": "fnr <= 25%", "time": "naive", "timezone": "Asia/Kolkata"}),
    "scores": (True, lambda _: {"actual": "a", "score": "s", "rules": ["roc_auc >= 0.9", "fnr <= 25% by g"]}),
    "champion": (
        True,
        lambda _: {**LABELS, "champion": "live", "weight": "w", "costs": {"1 -> 0": "w"}, "confidence": "90%",
                   "no_actual": "exclude", "rules": ["recall >= champion", "cost <= 1"]},
    ),
    "truth": (True, lambda d: {"actual": "label", "predicted": "p", "truth": truth(d, "id"), "rules": "fnr <= 50%"}),
    "repeated keys": (
        False,
        lambda d: {"actual": "label", "predicted": "p", "truth": truth(d, "twice"), "rules": "fnr <= 99%"},
    ),
    "repeats": (
        False,
        lambda d: {"actual": "label", "predicted": "p", "truth": truth(d, "twice"), "repeats": "latest",
                   "rules": "rows >= 10"},
    ),
    "sample": (True, lambda _: {**LABELS, "sampled_by": ["predicted", "g"], "rules": "fnr <= 25% by g"}),
    "sampled scores": (True, lambda _: {"actual": "a", "score": "s", "sampled_by": "g", "rules": "roc_auc >= 0.8"}),
    "corrected labels": (
        True,
        lambda d: {"actual": "label", "predicted": "p", "rules": "fnr <= 50%", "as_of": END, "truth": {"key": "id",
                   "time": "at", "source": {"id": d["id"] * 2, "label": d["live"] + d["p"],
                                            "at": d["t"] + [at + timedelta(2) for at in d["t"]]}}},
    ),
    "window in SQL": (False, lambda _: {**LABELS, "where": "t < :start + INTERVAL 9 HOUR", "rules": "fnr <= 25%"}),
    "ids": (False, lambda _: {**LABELS, "id": "id", "rules": "fnr <= 25%"}),
    "scores of classes": (False, lambda _: {"actual": "a", "scores": {0: "w", 1: "s"}, "rules": "accuracy >= 30%"}),
}  # fmt: skip


@pytest.fixture
def scans(monkeypatch):
    """The requests that were counted."""
    counted, count = [], CountRun.count
    monkeypatch.setattr(CountRun, "count", lambda run, *args: (counted.append(run.request), count(run, *args))[1])
    return counted


def figures(result):
    """Floats are rounded, since the order of a sum changes its last digits."""
    whole = json.loads(json.dumps(result.to_dict()), parse_float=lambda text: round(float(text), 9))
    found = {key: value for key, value in whole.items() if key not in ("run", "counts")}
    return found, result.run._replace(id="", started="", query="", durations={})


def stored(columns="verdict"):
    with closing(sqlite3.connect("runs.db")) as history:
        return history.execute(f"SELECT {columns} FROM pipeline_eval_runs ORDER BY data_until").fetchall()


@pytest.mark.parametrize(("seed", "days"), [(1, 1), (2, 2)])
@pytest.mark.parametrize("name", GATES)
def test_each_run_equals_a_check_of_its_days(scans, name, seed, days):
    one_scan, keys_for = GATES[name]
    data = pa.table(columns := rows(seed))
    keys = SPAN | keys_for(columns)
    runs = pe.backfill(data, **keys, step=f"{days}d", dry_run=True)
    assert (len(scans) == 1) == one_scan
    starts = [START + timedelta(day) for day in range(0, 5, days)]
    checks = [pe.check(data, **keys | {"start": day, "end": min(day + timedelta(days), END)}) for day in starts]
    assert list(map(figures, runs)) == list(map(figures, checks))


def test_so_it_does_on_a_database_and_when_steps_do_not_start_at_midnight(folder, scans):
    data = rows(3)
    with closing(sqlite3.connect("data.db")) as database, database:
        database.execute("CREATE TABLE d (t TEXT, a INTEGER, p INTEGER)")
        database.executemany(
            "INSERT INTO d VALUES (?, ?, ?)", zip(map(str, data["naive"]), data["a"], data["p"], strict=True)
        )
    gate = pe.Gate("data.db", table="d", **LABELS, time="t", rules="fnr <= 25%")
    for hour, counted in (0, 1), (6, 3):
        scans.clear()
        edges = [datetime(2026, 3, day, hour) for day in range(27, 31)]
        runs = pe.backfill(gate, start=edges[0], end=edges[-1], dry_run=True)
        assert len(scans) == counted
        assert list(map(figures, runs)) == [figures(gate.check(start=at, end=at + timedelta(1))) for at in edges[:-1]]


@pytest.mark.parametrize(
    "model", [{"predicted": "p", "rules": "fnr <= 50%"}, {"score": "s", "rules": "roc_auc >= 0.7"}]
)
def test_clusters_widen_each_days_ranges_as_in_its_own_check(scans, model):
    data, keys = pa.table(rows(1)), SPAN | model | {"actual": "a", "cluster": "twice", "confidence": "90%"}
    runs = pe.backfill(data, **keys | {"end": START + timedelta(2)}, dry_run=True)
    assert len(scans) == (2 if "score" in model else 1)
    for day, run in enumerate(runs):
        alone = pe.check(data, **keys | {"start": START + timedelta(day), "end": START + timedelta(day + 1)})
        assert [(c.status, c.value, c.low, c.high) for c in run.checks] == [
            pytest.approx((c.status, c.value, c.low, c.high), abs=1e-9) for c in alone.checks
        ]


@pytest.mark.parametrize(("spread", "margin", "counted"), [(1, 0.05, [2]), (1, 1e-6, [2, 1]), (1e-3, 0.2, [2, 1, 1])])
def test_many_scores_are_binned_and_a_day_that_bins_leave_unsure_is_counted_again(
    scans, monkeypatch, spread, margin, counted
):
    monkeypatch.setattr("pipeline_eval.query.plan.EXACT_SCORES", 15_000)
    draw = random.Random(4)
    days = [START + timedelta(at // 12_000) for at in range(24_000)]
    actual = [draw.randrange(2) for _ in days]
    scores = [0.5 + spread * (draw.betavariate(2 + a, 2) - 0.5) for a in actual]
    exact = [roc_auc_score(actual[at : at + 12_000], scores[at : at + 12_000]) for at in (0, 12_000)]
    keys = SPAN | {"end": days[-1] + timedelta(1), "rules": f"roc_auc <= {max(exact) + margin:.9f}"}
    runs = pe.backfill({"t": days, "a": actual, "s": scores}, actual="a", score="s", **keys, dry_run=True)
    assert [(request.window.end - request.window.start).days for request in scans] == counted
    for run, value in zip(runs, exact, strict=True):
        assert run.passed and abs(run.checks[0].value - value) <= (run.checks[0].tolerance or 0) + 1e-12 < 0.005


@pytest.mark.parametrize(("limit", "counted"), [(0.55, [2]), (0.595, [2, 1, 1])])
def test_a_range_from_bins_that_only_just_passes_is_counted_again(scans, monkeypatch, limit, counted):
    """The AUC of these rows is 0.6062, and its bound at 95% lies about 0.009 lower."""
    monkeypatch.setattr("pipeline_eval.query.plan.EXACT_SCORES", 5_000)
    size = 10_800
    days = [START + timedelta(at // size) for at in range(2 * size)]
    actual = [at % 2 for at in range(2 * size)]
    scores = [(at % size / size + 0.1125 * a + 0.1) / 1.3 for at, a in enumerate(actual)]
    keys = SPAN | {"end": days[-1] + timedelta(1), "rules": f"roc_auc >= {limit}", "confidence": "95%"}
    assert all(pe.backfill({"t": days, "a": actual, "s": scores}, actual="a", score="s", **keys, dry_run=True))
    assert [(request.window.end - request.window.start).days for request in scans] == counted


def test_a_close_comparison_with_a_champions_scores_is_that_of_the_days_own_check(scans):
    keys = {"actual": "a", "score": "s", "champion_score": "near", "confidence": "90%", "rules": "roc_auc >= champion"}
    data = rows(1) | {"near": [abs(score - at % 7 / 20) for at, score in enumerate(rows(1)["s"])]}
    runs = pe.backfill(data, **keys, **SPAN | {"end": START + timedelta(2)}, dry_run=True)
    assert len(scans) == 3
    assert figures(runs[0]) == figures(pe.check(data, **keys, **SPAN | {"end": START + timedelta(1)}))


@pytest.fixture
def gate(folder):
    Path("p.csv").write_text("a,p,t,n\n1,1,2026-03-01,1\n1,0,2026-03-02,1\n1,1,2026-03-03,1\n")
    Path("gate.yaml").write_text(
        "source: p.csv\nactual: a\npredicted: p\ncount: n\ntime: t\nwindow: 7d\nrules: [fnr <= 5%]\nhistory: runs.db\n"
        "html: live.html\nemail: {to: '${NO_SUCH_TEAM}', from: a@example.com}\n"
    )
    return ["backfill", "gate.yaml", "--start", "2026-03-01", "--end", "2026-03-04"]


def test_it_writes_the_history_alone_and_exits_with_the_worst_day(gate, command):
    Path("live.html").write_text("today's")
    done = command(*gate)
    assert done.code == 1 and "2026-03-02  FAIL  fnr is 100%" in done.out
    assert stored() == [("pass",), ("fail",), ("pass",)]
    assert Path("live.html").read_text() == "today's"


def test_a_fault_on_one_day_is_that_days_error(gate, command):
    Path("p.csv").write_text(Path("p.csv").read_text().replace("03-02,1", "03-02,-1"))
    assert command(*gate).code == 2
    assert stored("verdict, substr(window_start, 9, 2)") == [("pass", "01"), ("error", "02"), ("pass", "03")]


def test_days_that_are_not_mature_are_left_out(gate, command):
    done = command(*gate, "--as-of", "2026-03-04T12:00", "--matures-after", "1d")
    assert "from 2026-03-03 on were left out" in done.out and len(stored()) == 2


def test_a_backfill_does_not_hide_a_later_failure(gate, command):
    assert pe.check("gate.yaml", email=None, start="2026-03-02", end="2026-03-03").verdict == "fail"
    assert command(*gate[:-1], "2026-03-02").code == 0
    assert command("status", "runs.db").code == 1


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (["--actual", "gone"], "no column 'gone'"),
        (["--source", "gone.csv"], "gone.csv"),
        (["--source", "-"], "a stream"),
        (["--json", "r.json"], "writes the history alone"),
        (["--step", "12h"], "`step` must be whole days"),
        (["--as-of", "2026-02-01"], "No step of the span is over"),
    ],
)
def test_a_mistake_in_the_gate_stores_nothing(gate, command, flags, says):
    done = command(*gate, *flags)
    assert done.code == 2 and says in done.err and not Path("runs.db").exists()


def test_a_span_is_needed_and_is_limited(gate, command):
    assert "needs `start` and `end`" in command(*gate[:2]).err
    assert "the most is 3,660" in command(*gate[:2], "--start", "1900-01-01", "--end", "2026-01-01").err
