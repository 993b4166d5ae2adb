"""What is timed. The first contender of each workload is pipeline-eval."""

import os
from typing import NamedTuple


class Workload(NamedTuple):
    title: str
    data: list  # Arguments for data.py.
    ours: dict | list  # A gate's keys, to run as a whole command with its page and JSON; or a contender.
    bare: list | None
    peers: dict


def group_by(path, *more):
    return ["bare", f"SELECT {', '.join(['actual', *more])}, count(*) FROM '{path}' GROUP BY ALL"]


def on_file(title, path, rules, *peers, by=(), bare=None, **keys):
    gate = {
        "source": path,
        "actual": "actual",
        "rules": rules,
        **({} if keys.keys() & {"score", "scores"} else {"predicted": "predicted"}),
    }
    peers = {name: [function, path, *(by if function.endswith("sliced") else ())] for name, function in peers}
    files = path if "." in path else f"{path}/*.parquet"
    return Workload(title, [path], gate | keys, bare or group_by(files, "predicted", *by), peers)


def twice(name, title, *args, **keys):
    """Without and with confidence."""
    sure = on_file(f"{title}, with confidence", *args, confidence="95%", **keys)
    return {name: on_file(title, *args, **keys), f"{name}-confidence": sure}


def top_five(rows, path):
    title = f"Top-5 accuracy over 1,000 classes, {rows} rows"
    return on_file(title, path, ["top_k_accuracy(5) >= 1%"], scores="p*")._replace(bare=None)


def clustered(column, ids):
    title, path = f"`cluster` on 5M rows, 200,000 ids as {ids}", "customers.parquet"
    workload = on_file(title, path, ["error_rate <= 11%"], cluster=column, confidence="95%")
    return workload._replace(peers={"statsmodels": ["statsmodels", path, column]})


def searched(title, path, *peers):
    """The error rate is what erroranalysis explains. Unlike fnr, it has every row in its denominator."""
    return on_file(f"Search for the cause, {title}", path, ["error_rate <= 5%"], *peers, explain="all")


def in_memory(library, rows, path="sliced.parquet", labels="0/1"):
    ours, theirs = (["in_memory", who, library, path, str(rows)] for who in ("ours", "scikit-learn"))
    return Workload(f"`pe.check`, {rows:,} {labels} rows in {library}", [path], ours, None, {"scikit-learn": theirs})


POLARS_DS, RAPIDSTATS, SCIKIT = (
    ("polars-ds", "polars_ds"),
    ("rapidstats", "rapidstats"),
    ("scikit-learn", "scikit_learn"),
)
RATES = ["fnr <= 20%", "fpr <= 20%"]
EIGHT = [f"s{at}" for at in range(8)]
MANY_RULES = [
    f"{metric} >= {limit}%{by}"
    for metric in ("recall", "precision", "accuracy", "f1", "mcc")
    for by in ("", " by region")
    for limit in range(20, 40)
]
LABEL_SUMS = [f"sum(actual_{at}), sum(predicted_{at}), sum(actual_{at} * predicted_{at})" for at in range(20)]
CLASS_BINS = [f"(actual = {at}, floor(1024 * p{at}))" for at in range(10)]
BY_REGION = "accuracy >= 50% by region"
JOIN = "SELECT actual, predicted, count(*) FROM 'predictions.parquet' LEFT JOIN 'truth.parquet' USING (id) GROUP BY ALL"

WORKLOADS = {
    "small": on_file("1,000 rows", "small.parquet", RATES, ("Evidently", "evidently"), SCIKIT, POLARS_DS),
    "binary": on_file("200M Parquet rows, 0/1 labels", "binary.parquet", RATES, POLARS_DS, RAPIDSTATS),
    "ten": on_file(
        "5M rows, ten text classes", "ten.parquet", ["macro_f1 >= 0.7", "recall(*) >= 70%"], ("PyCM", "pycm")
    ),
    "sliced": on_file(
        "50M rows, rules by two slice columns", "sliced.parquet", ["fnr <= 20% by region", "fnr <= 20% by channel"],
        ("rapidstats", "rapidstats_sliced"), by=("region", "channel"),
    ),
    "scores": on_file(
        "50M scores, ROC AUC and average precision", "scores.parquet", ["roc_auc >= 0.9", "average_precision >= 0.5"],
        ("rapidstats", "rapidstats_scores"), ("polars-ds", "polars_ds_scores"), score="score",
        bare=group_by("scores.parquet", "floor(1024 * ln(score / (1 - score)))"),
    ),
    "labels": on_file(
        "Macro F1 over 20 labels, 5M rows", "labels.parquet", ["macro_f1 >= 0.7"], ("scikit-learn", "scikit_labels"),
        multilabel=True, actual="actual_*", predicted="predicted_*",
        bare=["bare", f"SELECT {', '.join(LABEL_SUMS)} FROM 'labels.parquet'"],
    ),
    "ten-scores": on_file(
        "Macro ROC AUC over ten classes, 5M rows", "ten-scores.parquet", ["macro_roc_auc >= 0.7"],
        ("rapidstats", "rapidstats_classes"), scores="p*",
        bare=["bare", f"SELECT count(*) FROM 'ten-scores.parquet' GROUP BY GROUPING SETS ({', '.join(CLASS_BINS)})"],
    ),
    "top-5": top_five("100,000", "thousand-scores.parquet"),
    "top-5-more": top_five("500,000", "thousand-scores"),
    "explain": searched("12 columns of 1M rows", "segment.parquet", ("erroranalysis", "erroranalysis")),
    "explain-fnr": on_file("Search for the cause of misses, 12 columns of 1M rows", "segment.parquet", ["fnr <= 5%"],
                           explain="all"),
    "explain-50m": searched("12 columns of 50M rows", "segment-50m.parquet"),
    "explain-wide": searched("200 columns of 1M rows", "segment-wide.parquet"),
    "csv-5m": on_file("5M CSV rows", "5m.csv", RATES, POLARS_DS),
    "csv-20m": on_file("20M CSV rows", "20m.csv", RATES, POLARS_DS),
    "csv-100m": on_file("100M CSV rows", "100m/*.csv", RATES, POLARS_DS)._replace(data=["100m"]),
    "csv-quoted": on_file("20M CSV rows with quoted text", "quoted.csv", RATES, POLARS_DS),
    "billion": on_file("A billion Parquet rows", "billion", RATES),
    "files": on_file("5,000 small Parquet files", "many", RATES),
    **twice(
        "classes", "1,000 classes, `recall(*)` and `rate(* -> *)`", "thousand.parquet",
        ["recall(*) >= 70%", "rate(* -> *) <= 5%"],
    ),
    **twice("slices", "10,000 slices of 10M rows", "wide.parquet", ["fnr <= 30% by store"], by=["store"]),
    **twice(
        "eight", "Eight slice columns of 10M rows", "wide.parquet", [f"fnr <= 20% by {column}" for column in EIGHT],
        bare=["bare", "SELECT count(*) FROM 'wide.parquet' GROUP BY actual, predicted,"
              f" GROUPING SETS ({', '.join(EIGHT)})"],
    ),
    **twice("rules", "200 rules on 10M rows", "wide.parquet", MANY_RULES, by=["region"]),
    "champion": on_file(
        "Champion with scores, weights and costs, 10M rows", "champion.parquet",
        ["roc_auc >= champion - 1pp", "recall >= champion - 1pp", "cost <= champion"],
        score="score", champion={"score": "live"}, weight="weight", costs={"1 -> 0": "amount", "0 -> 1": 4},
        bare=["bare", "SELECT sum(weight), sum(weight * amount) FROM 'champion.parquet' GROUP BY actual, GROUPING SETS"
              " ((floor(1024 * ln(score / (1 - score)))), (floor(1024 * ln(live / (1 - live)))))"],
    ),
    "truth": on_file(
        "`truth` join of 50M rows", "predictions.parquet", RATES, truth={"source": "truth.parquet", "key": "id"},
        bare=["bare", JOIN],
    )._replace(data=["predictions.parquet", "truth.parquet"]),
    "cluster": clustered("customer", "whole numbers"),
    "cluster-text": clustered("name", "text"),
    "history": on_file(
        "1,000 rows, with a history of 10,000 runs", "small.parquet", RATES, name="nightly", history="runs.db"
    )._replace(data=["runs.db"]),
    "mail": Workload(
        "Writing and mailing the report of 10,000 slices", ["wide.parquet"], ["mail", "wide.parquet"], None, {}
    ),
    "delta": on_file(
        "Delta, 50M rows", "delta", [BY_REGION], source={"path": "delta", "format": "delta"}, bare=["delta", "delta"]
    ),
    "spark": Workload(
        "Spark DataFrame, 50M rows", ["sliced.parquet"], ["spark", "ours", "sliced.parquet"],
        ["spark", "bare", "sliced.parquet"], {},
    ),
    "gx": Workload(
        "Great Expectations suite of five rules, 10M pandas rows", ["wide.parquet"],
        ["great_expectations", "ours", "wide.parquet"], ["great_expectations", "bare", "wide.parquet"],
        {"a suite that only counts rows": ["great_expectations", "rows", "wide.parquet"]},
    ),
    **{library: in_memory(library, 1_000_000) for library in ("polars", "pandas", "arrow", "numpy")},
    "pandas-text": in_memory("pandas", 1_000_000, "ten.parquet", "text"),
    "numpy-50m": in_memory("numpy", 50_000_000),
    "loop": in_memory("numpy", 100),
}  # fmt: skip

if url := os.environ.get("BENCHMARK_POSTGRES_URL"):
    WORKLOADS["postgres"] = Workload(
        "PostgreSQL, 10M rows",
        [url],
        {
            "source": {"url": url, "table": "pe_benchmark"},
            "actual": "actual",
            "predicted": "predicted",
            "rules": BY_REGION,
        },
        ["postgres", "bare", url],
        {"fetch + scikit-learn": ["postgres", "fetch", url]},
    )
