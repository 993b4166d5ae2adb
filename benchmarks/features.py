"""Time each feature as a multiple of the plain gate: by the command, by Python and by an integration, at two sizes."""

import argparse
import json
import os
import resource
import sys
import time
from pathlib import Path
from typing import NamedTuple

from run import ENVIRONMENT, HERE, measure

SIZES = (1000, 5_000_000)
INTEGRATIONS = ("gx", "airflow", "dagster", "mlflow")
VERDICTS = ("pass", "fail")  # With any other, the feature may not have run.
LABELS = ["outcome", "decision"]
PLAIN = {"actual": "outcome", "predicted": "decision", "positive": "fraud", "rules": ["fnr <= 30%"]}


class Feature(NamedTuple):
    title: str
    columns: list  # Those that its frame holds besides the plain gate's. A name may be a Polars pattern.
    keys: dict  # What it changes in the plain gate. None takes a key out.


def joined(title, key, truth="outcomes.parquet", no_actual="exclude", **more):
    keys = {"truth": {"source": truth, "key": key, **more}, "no_actual": no_actual, "as_of": "2026-06-01"}
    return Feature(title, [key, "at"], keys | {"time": "at"})


def classes(title, columns, rule, **keys):
    return Feature(title, columns, {"predicted": None, "positive": None, "rules": [rule], **keys})


def by_scores(title, rule, column="^p_.*$", scores="p_*", **keys):
    return classes(title, ["stars", column], rule, actual="stars", scores=scores, **keys)


def by_labels(title, columns, actual, predicted):
    return classes(title, columns, "macro_f1 >= 0.5", multilabel=True, actual=actual, predicted=predicted)


MAY = {"time": "at", "start": "2026-05-01", "end": "2026-05-29"}
SURE = {"confidence": "95%"}
FEATURES = {
    "window": Feature("A window of 28 days", ["at"], MAY),
    "id": Feature("`id` under `confidence`", ["order"], {"id": "order", **SURE}),
    "join": joined("`truth` on numbers", "number"),
    "join-text": joined("`truth` on text", "order"),
    "near-keys": joined("The same, with a class in `no_actual`", "order", no_actual="legit"),
    "truth-time": joined("`truth.time`", "number", "corrections.parquet", time="decided"),
    "repeats": Feature("`repeats: latest`", ["visit", "at"], {"id": "visit", "time": "at", "repeats": "latest"}),
    "struct": Feature("A path into a struct", ["answer"], {"predicted": "answer.label"}),
    "json": Feature("A path into JSON", ["payload"], {"predicted": "payload.label"}),
    "extract": Feature("`extract`", ["reply"], {"predicted": "reply", "extract": r"Verdict: (\w+)"}),
    "abstain": Feature("`abstain`", ["hedged"], {"predicted": "hedged", "abstain": ["review"],
                                                 "rules": ["fnr <= 30%", "abstain_rate <= 10%"]}),
    "budget": Feature("A budget", ["risk"], {"predicted": None, "score": "risk",
                                             "rules": ["precision_at_top(1%) >= 50%"]}),
    "ordered": classes("`ordered`", ["stars", "rated"], "quadratic_kappa >= 0.5", actual="stars", predicted="rated",
                       ordered=True),
    "scores": by_scores("`scores`, macro ROC AUC of 6 classes", "macro_roc_auc >= 0.6"),
    "top-k": by_scores("`scores`, top 2", "top_k_accuracy(2) >= 50%"),
    "log-loss": by_scores("`scores` in a list, log loss", "log_loss <= 2", "chances", "chances"),
    "labels": by_labels("`multilabel`, 8 columns", ["^(has|got)_.*$"], "has_*", "got_*"),
    "label-lists": by_labels("`multilabel`, lists", ["tags", "tagged"], "tags", "tagged"),
    "cluster": Feature("`cluster` of numbers", ["account"], {"cluster": "account", **SURE}),
    "cluster-text": Feature("`cluster` of text", ["email"], {"cluster": "email", **SURE}),
    "sampled": Feature("`sampled_by`", ["audited"], {"actual": "audited", "sampled_by": ["predicted"], **SURE}),
    "preview": Feature("`preview`", ["risk", "at"], {"score": "risk", "time": "at", "window": "14d", "preview": "7d",
                                                     "matures_after": "7d", "as_of": "2026-05-29"}),
    "bins": Feature("`bins`", ["amount"], {"rules": ["fnr <= 30% by bins(amount, 10, 50, 200)"]}),
    "explain": Feature("`explain` on 3 columns", ["device", "country", "amount"],
                       {"explain": ["device", "country", "amount"], "rules": ["fnr <= 1%"]}),
    "errors": Feature("`errors`", ["amount"], {"errors": "wrong.parquet", "rules": ["fnr <= 1%"]}),
}  # fmt: skip


def gate_file(keys, source="log.parquet"):
    keys = {key: value for key, value in (PLAIN | keys | {"source": source}).items() if value is not None}
    Path("gate.yaml").write_text(json.dumps(keys))
    return Path("gate.yaml").absolute()


# Each interface is given a frame and a feature's keys. It prepares what a user would, and gives the call to time.
def command(_, keys):
    check = [Path(sys.executable).with_name("pipeline-eval"), "check", gate_file(keys)]
    return lambda: measure([*check, "--html", "report.html", "--json", "result.json"], exits=(0, 1))


def python(frame, keys):
    import pipeline_eval as pe

    keys = {key: value for key, value in (PLAIN | keys).items() if value is not None}
    return lambda: judged(pe.check(frame, **keys))


def gx(frame, keys):
    import great_expectations

    from pipeline_eval.integrations.gx import gate_suite

    context = great_expectations.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    batches = context.data_sources.add_pandas("p").add_dataframe_asset("p").add_batch_definition_whole_dataframe("p")
    suite = gate_suite(gate_file(keys, None))
    batch = batches.get_batch({"dataframe": frame.to_pandas()})

    def validate():
        assert any(own.result.get("details", {}).get("status") in VERDICTS for own in batch.validate(suite).results)

    return validate


def airflow(_, keys):
    from contextlib import suppress
    from types import SimpleNamespace

    from airflow.sdk import DAG
    from airflow.sdk.exceptions import AirflowFailException

    from pipeline_eval.integrations.airflow import PipelineEvalOperator

    task = PipelineEvalOperator(task_id="gate", gate=gate_file(keys), dag=DAG("nightly"))

    def execute():
        pushed = {}
        with suppress(AirflowFailException):
            task.execute({"ti": SimpleNamespace(xcom_push=lambda key, value: pushed.update({key: value}))})
        judged(SimpleNamespace(**pushed))

    return execute


def dagster(frame, keys):
    import dagster as dg

    from pipeline_eval.integrations.dagster import gate_checks

    asset = dg.asset(name="scored")(lambda: frame)
    checks, quiet = gate_checks(gate_file(keys, None), asset=asset), {"console": {"config": {"log_level": "CRITICAL"}}}

    def materialize():
        run = dg.materialize_to_memory([asset, checks], run_config={"loggers": quiet}, raise_on_error=False)
        assert run.get_asset_check_evaluations()[0].metadata["verdict"].value in VERDICTS

    return materialize


def mlflow(frame, keys):
    import mlflow

    from pipeline_eval.integrations.mlflow import log_result

    mlflow.set_tracking_uri("sqlite:///mlflow.db")
    run, check = mlflow.MlflowClient().create_run("0").info.run_id, python(frame, keys)
    return lambda: log_result(check(), run)


def judged(result):
    assert result.verdict in VERDICTS, result.reason
    return result


def cpu_seconds():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def best_seconds(call, clock):
    """Of three calls, or of as many as start within half a second."""
    times = []
    while len(times) < 3 and sum(times) < 0.5:
        started = clock()
        call()
        times.append(clock() - started)
    return min(times)


def timings(interface, rows, names, clock):
    """For each feature, the seconds of the plain gate and of the feature on the same file or frame."""
    import polars as pl

    os.chdir(str(SIZES[0]))
    interface(pl.read_parquet("log.parquet", columns=LABELS), SURE)()  # Imports and caches.
    os.chdir(f"../{rows}")
    on_file = best_seconds(interface(None, {}), clock) if interface in (command, airflow) else None
    for name in names:
        feature = FEATURES[name]
        frame = None if on_file else pl.scan_parquet("log.parquet").select(*LABELS, *feature.columns).collect()
        plain = on_file or best_seconds(interface(frame, {}), clock)
        yield name, (plain, best_seconds(interface(frame, feature.keys), clock))


def cells(interface, rows, names, options):
    """Each interface has a process of its own, so that none pays for another's imports."""
    output = measure([sys.executable, __file__, *names, *options, "--inside", interface, str(rows)])[2]
    found = json.loads(output.splitlines()[-1])
    return {name: f"{own / plain:.1f}x, {own:.{2 if own >= 0.1 else 3}f} s" for name, (plain, own) in found.items()}


def print_table(names, integration, options):
    """Unless one integration is given, the features take turns among them."""
    through = {name: integration or INTEGRATIONS[list(FEATURES).index(name) % len(INTEGRATIONS)] for name in names}
    columns = {}
    for rows in SIZES:
        measure([sys.executable, HERE / "feature_data.py", str(rows)])
        columns[f"Command, {rows:,} rows"] = cells("command", rows, names, options)
        columns[f"Python, {rows:,}"] = cells("python", rows, names, options)
        by_integration = columns[f"Integration, {rows:,}"] = {}
        for each in dict.fromkeys(through.values()):
            by_integration |= cells(each, rows, [name for name in names if through[name] == each], options)
    print(f"| Feature | Integration | {' | '.join(columns)} |\n|{'---|' * (2 + len(columns))}")
    for name in names:
        print(f"| {FEATURES[name].title} | {through[name]} | {' | '.join(own[name] for own in columns.values())} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(FEATURES)}")
    parser.add_argument("--integration", choices=INTEGRATIONS, help="default: each feature goes through one of them")
    parser.add_argument("--cpu", action="store_true", help="compare CPU seconds, as on a busy machine")
    parser.add_argument("--folder", type=Path, default=HERE / "out" / "features", help="where the data is kept")
    parser.add_argument("--inside", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.inside:
        interface, rows = arguments.inside
        clock = cpu_seconds if arguments.cpu else time.perf_counter
        print(json.dumps(dict(timings(globals()[interface], rows, arguments.names, clock))))
    else:
        arguments.folder.mkdir(parents=True, exist_ok=True)
        os.chdir(arguments.folder)
        ENVIRONMENT.update(AIRFLOW_HOME=str(Path("airflow").absolute()), MLFLOW_DISABLE_TELEMETRY="true")
        print_table(arguments.names or list(FEATURES), arguments.integration, ["--cpu"] if arguments.cpu else [])
