"""Results and histories that earlier versions wrote still open, whole."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import pipeline_eval as pe
from pipeline_eval.counts.stored import dump_counts
from pipeline_eval.history import tables
from pipeline_eval.result.stored import FORMAT, read_stored
from tests.fixtures.make import FOLDER, KEYS, check

RESULTS, HISTORIES = sorted(FOLDER.glob("result-*.json")), sorted(FOLDER.glob("history-*.db"))
RESULT, HISTORY = FOLDER / f"result-{FORMAT}.json", FOLDER / f"history-{tables.FORMAT}.db"


def select(database, sql):
    with closing(sqlite3.connect(f"{Path(database).absolute().as_uri()}?mode=ro", uri=True)) as connection:
        return connection.execute(sql).fetchall()


@pytest.mark.parametrize("path", RESULTS, ids=lambda path: path.name)
def test_a_stored_result_is_judged_again_to_the_same_figures(path):
    then, now = json.loads(path.read_text()), pe.check(counts=path, **KEYS).to_dict()
    for key in ("verdict", "classes", "matrix", "confusions"):
        assert now[key] == then[key]
    assert then["rows"].items() <= now["rows"].items()
    for key in ("metric", "slice", "status", "value"):
        assert [own[key] for own in now["checks"]] == [own[key] for own in then["checks"]]
    assert {name: now["metrics"][name]["value"] for name in then["metrics"]} == pytest.approx(
        {name: own["value"] for name, own in then["metrics"].items()}
    )
    assert [(own["slice"], own["rows"]) for own in now["slices"]] == [(s["slice"], s["rows"]) for s in then["slices"]]
    # By weight, 1 of 5 frauds is missed, at 30, with one false alarm at 4; 21 of 25 pairs are in the right order.
    assert [now["metrics"][name]["value"] for name in ("fnr(fraud)", "total_cost", "roc_auc")] == pytest.approx(
        [0.2, 34, 21 / 25]
    )
    assert now["champion"]["metrics"]["fnr(fraud)"]["value"] == 0.6


@pytest.mark.parametrize("path", RESULTS, ids=lambda path: path.name)
def test_a_stored_result_is_a_baseline_and_adds_to_a_new_one(path, folder):
    compared = check(2, baseline=path, json="new.json").checks[1]
    assert (compared.value, compared.reference) == (0.6, 0.8)
    assert pe.check(counts=[path, "new.json"], **KEYS).metrics["fnr(fraud)"].value == 0.3


@pytest.mark.parametrize("path", HISTORIES, ids=lambda path: path.name)
def test_a_stored_history_is_listed_read_and_added_to(path, command):
    shutil.copy(path, "runs.db")
    lines = command("history", "runs.db").out.splitlines()[1:]
    results = [json.loads(command("history", "runs.db", "--run", line.split()[0]).out) for line in lines]
    assert [result["verdict"] for result in results] == ["pass", "error", "fail", "fail", "inconclusive"]
    assert ("superseded" in lines[3], "accepted" in lines[4]) == (True, True)
    result = check(4, history="runs.db")
    assert (result.exit_code, result.checks[1].reference) == (0, 0.8)
    assert [point.value for point in result.trends[0].points] == [0.2, 0.4, 0.2, 0.2]


def test_the_layouts_do_not_change_without_a_new_format(folder):
    assert json.loads(json.dumps(dump_counts(read_stored(RESULT).counts))) == json.loads(RESULT.read_text())["counts"]
    assert json.loads(RESULT.read_text()).keys() <= check(1, history="runs.db").to_dict().keys()
    layout = "SELECT m.name, c.* FROM sqlite_master AS m LEFT JOIN pragma_table_info(m.name) AS c ORDER BY 1, 2"
    assert select("runs.db", layout) == select(HISTORY, layout)


def test_the_fixtures_hold_no_path():
    texts = [gzip.decompress(part).decode() for (part,) in select(HISTORY, "SELECT gzip FROM pipeline_eval_results")]
    runs = [json.loads(text)["run"] for text in (RESULT.read_text(), *texts)]
    assert len(runs) == 6 and not any("'/" in run["query"] or "/" in run["source"] for run in runs)


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda text: text.replace(f'"format": {FORMAT}', f'"format": {FORMAT + 1}'), "newer release"),
        (lambda text: text[: len(text) // 2], "cut off"),
        (lambda text: "", "cut off"),
        (lambda text: "[1]", "not a result"),
        (lambda text: json.dumps(json.loads(text) | {"counts": None}), "ended in an error"),
        (lambda text: json.dumps(json.loads(text) | {"counts": {"cells": []}}), "not a result"),
    ],
)
@pytest.mark.parametrize("key", ["counts", "baseline"])
def test_what_is_no_result_is_refused(folder, spoil, said, key):
    Path("spoilt.json").write_text(spoil(RESULT.read_text()))
    with pytest.raises(pe.DataError, match=said):
        check(2, **{key: "spoilt.json"})


@pytest.mark.parametrize(("keys", "points"), [({}, 3), ({"where": "w > 0"}, 4)])
def test_a_rerun_supersedes_the_same_run_of_the_first_release(folder, keys, points):
    shutil.copy(FOLDER / "history-1.db", "runs.db")
    for _ in range(2):
        check(2, history="runs.db", **keys)
    assert len(check(3, history="runs.db").trends[0].points) == points
