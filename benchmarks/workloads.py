"""What is timed. The first contender of each workload is pipeline-eval."""

import os
from pathlib import Path
from typing import NamedTuple

from shapes import is_folder

BARE = "SELECT {keys}, count(*) FROM {files} GROUP BY ALL"


class Shape(NamedTuple):
    """The contenders on one shape of data."""

    data: list  # Arguments for data.py.
    ours: dict | list  # A gate's keys, to run as a whole command with its page and JSON; or a contender.
    bare: list | None
    peers: dict


class Workload(NamedTuple):
    title: str
    shapes: list[Shape]


def one(title, *shape):
    return Workload(title, [Shape(*shape)])


def on_files(title, paths, rules, *peers, by=(), bare=BARE, **keys):
    """A gate on each of some files or folders. In the SQL of `bare`, {files} and {keys} stand for each one's."""
    predicted = {} if keys.keys() & {"score", "scores"} else {"predicted": "predicted"}

    def shape(path):
        gate = {"source": path, "actual": "actual", "rules": rules, **predicted, **keys}
        files = f"'{path}/*{Path(path).suffix}'" if is_folder(path) else f"'{path}'"
        query = bare and ["bare", bare.format(files=files, keys=", ".join(["actual", "predicted", *by]))]
        others = {name: [function, path, *(by if function.endswith("sliced") else ())] for name, function in peers}
        return Shape([path], gate, query, others)

    return Workload(title, [shape(path) for path in paths.split()])


def twice(name, title, *args, **keys):
    """Without and with confidence."""
    sure = on_files(f"{title}, with confidence", *args, confidence="95%", **keys)
    return {name: on_files(title, *args, **keys), f"{name}-confidence": sure}


def top_five(rows, path):
    title = f"Top-5 accuracy over 1,000 classes, {rows} rows"
    return on_files(title, path, ["top_k_accuracy(5) >= 1%"], scores="p*", bare=None, repeats="all")


def csv(millions):
    paths = f"{millions}m.csv {millions}m-labels.csv {millions}m-logs.csv"
    return on_files(f"{millions}M CSV rows", paths, RATES, POLARS_DS)


def most_cells():
    matrix = on_files("", "cells-matrix.parquet", ["recall(*) >= 40%", "macro_f1 >= 0.4"])
    sliced = on_files("", "cells-slices.parquet cells-text.parquet", ["accuracy >= 50% by store"], by=["store"])
    return Workload("5 million cells, the most that a gate takes", matrix.shapes + sliced.shapes)


def clustered():
    path, keys = "customers.parquet", {"rules": ["error_rate <= 11%"], "confidence": "95%"}
    shapes = [
        on_files("", path, cluster=column, **keys)
        .shapes[0]
        ._replace(peers={"statsmodels": ["statsmodels", path, column]})
        for column in ("customer", "name")
    ]
    return Workload("`cluster` on 5M rows, 200,000 ids as numbers or text", shapes)


def searched(title, path, *peers):
    """The error rate is what erroranalysis explains. Unlike fnr, it has every row in its denominator."""
    return on_files(f"Search for the cause, {title}", path, ["error_rate <= 5%"], *peers, explain="all")


def in_memory(library, rows, path="sliced.parquet", labels="0/1"):
    ours, theirs = (["in_memory", who, library, path, str(rows)] for who in ("ours", "scikit-learn"))
    return one(f"`pe.check`, {rows:,} {labels} rows in {library}", [path], ours, None, {"scikit-learn": theirs})


POLARS_DS, SCIKIT = ("polars-ds", "polars_ds"), ("scikit-learn", "scikit_learn")
LABELS = {"actual": "actual", "predicted": "predicted"}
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
    "small": on_files(
        "1,000 rows", "small.parquet small.csv small-logs.parquet", RATES, ("Evidently", "evidently"), SCIKIT, POLARS_DS
    ),
    "binary": on_files(
        "200M Parquet rows, 0/1 labels", "int8.parquet int8-rare.parquet int64.parquet boolean.parquet", RATES,
        POLARS_DS,
    ),
    "ten": on_files(
        "5M rows, ten text classes", "ten.parquet", ["macro_f1 >= 0.7", "recall(*) >= 70%"], ("PyCM", "pycm")
    ),
    "sliced": on_files(
        "50M rows, rules by two slice columns", "sliced.parquet", ["fnr <= 20% by region", "fnr <= 20% by channel"],
        ("rapidstats", "rapidstats_sliced"), by=("region", "channel"),
    ),
    "scores": on_files(
        "50M scores, ROC AUC and average precision", "scores.parquet scores-rare.parquet scores-rounded.parquet",
        ["roc_auc >= 0.9", "average_precision >= 0.5"], ("rapidstats", "rapidstats_scores"), score="score",
        bare="SELECT actual, floor(1024 * ln(score / (1 - score))), count(*) FROM {files} GROUP BY ALL",
    ),
    "labels": on_files(
        "Macro F1 over 20 labels, 5M rows", "labels.parquet", ["macro_f1 >= 0.7"], ("scikit-learn", "scikit_labels"),
        multilabel=True, actual="actual_*", predicted="predicted_*",
        bare=f"SELECT {', '.join(LABEL_SUMS)} FROM {{files}}",
    ),
    "ten-scores": on_files(
        "Macro ROC AUC over ten classes, 5M rows", "ten-scores.parquet", ["macro_roc_auc >= 0.7"],
        ("rapidstats", "rapidstats_classes"), scores="p*",
        bare=f"SELECT count(*) FROM {{files}} GROUP BY GROUPING SETS ({', '.join(CLASS_BINS)})",
    ),
    "top-5": top_five("100,000", "thousand-scores.parquet"),
    "top-5-more": top_five("500,000", "more-scores.parquet"),
    "explain": searched("12 columns of 1M rows", "segment.parquet", ("erroranalysis", "erroranalysis")),
    "explain-fnr": on_files("Search for the cause of misses, 12 columns of 1M rows", "segment.parquet", ["fnr <= 5%"],
                           explain="all"),
    "explain-50m": searched("12 columns of 50M rows", "segment-50m.parquet"),
    "explain-wide": searched("200 columns of 1M rows", "segment-wide.parquet"),
    "csv-5m": csv(5),
    "csv-20m": csv(20),
    "csv-100m": on_files("100M CSV rows", "100m.csv", RATES, POLARS_DS, repeats="all"),
    "csv-quoted": on_files("5M or 20M CSV rows with quoted text", "5m-quoted.csv 20m-quoted.csv", RATES, POLARS_DS),
    "billion": on_files("A billion Parquet rows", "billion.parquet", RATES, repeats="all"),
    "files": on_files("5,000 small Parquet files", "many.parquet", RATES),
    **twice(
        "classes", "1,000 classes, `recall(*)` and `rate(* -> *)`",
        "classes.parquet classes-skewed.parquet classes-dense.parquet", ["recall(*) >= 70%", "rate(* -> *) <= 5%"],
    ),
    **twice(
        "slices", "10,000 slices of 10M rows", "wide.parquet stores-skewed.parquet stores-in-order.parquet",
        ["fnr <= 30% by store"], by=["store"],
    ),
    "cells": most_cells(),
    **twice(
        "eight", "Eight slice columns of 10M rows", "wide.parquet", [f"fnr <= 20% by {column}" for column in EIGHT],
        bare=f"SELECT count(*) FROM {{files}} GROUP BY actual, predicted, GROUPING SETS ({', '.join(EIGHT)})",
    ),
    **twice("rules", "200 rules on 10M rows", "wide.parquet", MANY_RULES, by=["region"]),
    "champion": on_files(
        "Champion with scores, weights and costs, 10M rows", "champion.parquet",
        ["roc_auc >= champion - 1pp", "recall >= champion - 1pp", "cost <= champion"],
        score="score", champion={"score": "live"}, weight="weight", costs={"1 -> 0": "amount", "0 -> 1": 4},
        bare="SELECT sum(weight), sum(weight * amount) FROM {files} GROUP BY actual, GROUPING SETS"
             " ((floor(1024 * ln(score / (1 - score)))), (floor(1024 * ln(live / (1 - live)))))",
    ),
    "truth": one(
        "`truth` join of 50M rows", ["predictions.parquet", "truth.parquet"],
        {"source": "predictions.parquet", "truth": {"source": "truth.parquet", "key": "id"}, **LABELS, "rules": RATES},
        ["bare", JOIN], {},
    ),
    "cluster": clustered(),
    "history": one(
        "1,000 rows, with a history of 10,000 runs", ["runs.db"],
        {"name": "nightly", "source": "small.parquet", **LABELS, "rules": RATES, "history": "runs.db"},
        ["bare", BARE.format(keys="actual, predicted", files="'small.parquet'")], {},
    ),
    "mail": one(
        "Writing and mailing the report of 10,000 slices", ["wide.parquet"], ["mail", "wide.parquet"], None, {}
    ),
    "delta": one(
        "Delta, 50M rows", ["delta"], {"source": {"path": "delta", "format": "delta"}, **LABELS, "rules": BY_REGION},
        ["delta", "delta"], {},
    ),
    "spark": one(
        "Spark DataFrame, 50M rows", ["sliced.parquet"], ["spark", "ours", "sliced.parquet"],
        ["spark", "bare", "sliced.parquet"], {},
    ),
    "gx": one(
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
    WORKLOADS["postgres"] = one(
        "PostgreSQL, 10M rows",
        [url],
        {"source": {"url": url, "table": "pe_benchmark"}, **LABELS, "rules": BY_REGION},
        ["postgres", "bare", url],
        {"fetch + scikit-learn": ["postgres", "fetch", url]},
    )
