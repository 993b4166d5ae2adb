"""Time the commands for many gates and many runs, each beside what it replaces, and check that their verdicts agree."""

import json
import os
import sqlite3
import sys
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

import duckdb
from run import measure, read_options
from shapes import LABELS, SLICES

COMMAND = Path(sys.executable).with_name("pipeline-eval")
KEYS = {"actual": "actual", "predicted": "predicted", "rules": ["fnr <= 20%", "fpr <= 20% by region"]}
DAYS, GATES, RUNS = 60, 100, 1000
SPAN = ["--start", "2026-01-01", "--end", "2026-03-02"]


def seconds(*arguments):
    """Of a command in which every gate passes."""
    return measure([COMMAND, *arguments])[0]


def gate(name, rows, **keys):
    """A gate file on so many rows, which are spread over DAYS days."""
    source = f"dated-{rows}.parquet"
    if not Path(source).exists():
        time = f"TIMESTAMP '2026-01-01' + TO_SECONDS(i * {DAYS * 86_400} // {rows}) AS scored_at"
        duckdb.sql(f"COPY (SELECT {LABELS}, {SLICES}, {time} FROM range({rows}) AS rows(i)) TO '{source}'")
    Path(f"{name}.yaml").write_text(json.dumps({"source": source, **KEYS, **keys}))
    return f"{name}.yaml"


def thirty_gates():
    """30 small gates in one command, and in 30 commands"""
    gates = [gate(f"small-{n}", 1000, html=f"small-{n}.html", json=f"small-{n}.json") for n in range(30)]
    return seconds("check", *gates, "--html", "digest.html"), sum(seconds("check", each) for each in gates)


def backfill():
    """A backfill of 60 days of 50M rows, and one check of the whole span"""
    file = gate("dated", 50_000_000, time="scored_at", history="dated.db")
    Path("dated.db").unlink(missing_ok=True)
    ours = seconds("backfill", file, *SPAN)
    with closing(sqlite3.connect("dated.db")) as history:
        stored = history.execute("SELECT COUNT(*), SUM(rows_total) FROM pipeline_eval_runs").fetchone()
    if stored != (DAYS, 50_000_000):
        sys.exit(f"The backfill stored {stored[0]} runs of {stored[1]} rows.")
    Path("dated.db").unlink()
    return ours, seconds("check", file, *SPAN)


def status():
    """`status` of 100 gates with 1,000 runs each, and a small `check`"""
    small = gate("small", 1000, html="small.html", json="small.json")
    if not Path("fleet.db").exists():
        _fill_history(small)
    ours = seconds("status", "fleet.db", "--html", "status.html", "--json", "status.json")
    if (shown := len(json.loads(Path("status.json").read_text())["gates"])) != GATES:
        sys.exit(f"The status has {shown} gates.")
    return ours, seconds("check", small)


def _fill_history(file):
    """A run for each gate and each day up to today. One in fifty has failed."""
    import pipeline_eval as pe
    from pipeline_eval.history.connect import open_history
    from pipeline_eval.history.location import HistoryLocation

    passed, failed = (pe.check(file, rules=rules, dry_run=True) for rules in ([], ["fnr <= 1%"]))
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)

    def run_of(name, age):
        result, end = failed if age % 50 == 49 else passed, today - timedelta(days=age)
        times = {"start": end - timedelta(days=1), "end": end, "started": end + timedelta(seconds=1)}
        run = result.run._replace(id=os.urandom(16).hex(), **{key: at.isoformat() for key, at in times.items()})
        return replace(result, name=name, run=run, counts=None, metrics={}, slices=())

    Path("filling.db").unlink(missing_ok=True)
    with open_history(HistoryLocation(Path("filling.db")), str, writing=True) as history:
        for number in range(GATES):
            history.append_many(run_of(f"gate-{number}", age) for age in range(RUNS))
    Path("filling.db").rename("fleet.db")


WORKLOADS = {"gates": thirty_gates, "backfill": backfill, "status": status}

if __name__ == "__main__":
    names, count = read_options(__doc__, WORKLOADS, "600 MB")
    print("| Workload | First | Second | First / second |")
    print("|---|---|---|---|")
    for name in names:
        _, *rounds = (WORKLOADS[name]() for _ in range(1 + count))  # The first warms the caches.
        ours, other = map(median, zip(*rounds, strict=True))
        print(f"| {WORKLOADS[name].__doc__} | {ours:.2f} s | {other:.2f} s | {ours / other:.2f}x |", flush=True)
