"""What pipeline-eval is timed against. `contenders.py NAME ARGUMENT…` runs one, and prints its figures as JSON.

Each imports only what it uses, and reads only the columns that it needs. One that returns `seconds` is timed from
inside, without its start-up.
"""

import json
import sys
import time

LABELS = ["actual", "predicted"]


def read(path, columns=LABELS):
    import polars as pl

    return (pl.scan_csv if path.endswith(".csv") else pl.scan_parquet)(path).select(columns)


def timed(work, times=1):
    work()  # Imports and caches.
    started = time.perf_counter()
    for _ in range(times):
        figures = work()
    return {**figures, "seconds": (time.perf_counter() - started) / times}


def accuracy_of(cells):
    return {"accuracy": sum(row[-1] for row in cells if row[0] == row[1]) / sum(row[-1] for row in cells)}


def bare(query):
    import duckdb

    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false").execute(query).fetchall()
    return {}


def polars_ds(path):
    import polars_ds as pds

    (cells,) = read(path).select(pds.query_confusion_matrix("actual", "predicted")).collect().row(0)
    return {f"{name}(1)": cells[name] for name in ("tp", "fn", "fp", "tn")}


def erroranalysis(path):
    """Microsoft's error tree, on predictions that are already made."""
    import pandas as pd
    from erroranalysis._internal.error_analyzer import PredictionsAnalyzer

    frame = pd.read_parquet(path)
    actual, predicted = (frame.pop(name).to_numpy() for name in LABELS)
    names, categories = list(frame), [name for name in frame if frame[name].dtype == object]
    analyzer = PredictionsAnalyzer(predicted, frame, actual, names, categories, model_task="classification")
    root = analyzer.compute_error_tree(names, None, None)[0]
    return {"error_rate": root["error"] / root["size"]}


def rapidstats_sliced(path, *columns):
    from rapidstats.metrics import confusion_matrix

    frame = read(path, [*LABELS, *columns]).collect()
    return {
        f"fnr(1) {value}": confusion_matrix(part["actual"], part["predicted"]).fnr
        for column in columns
        for (value,), part in frame.select(*LABELS, column).group_by(column)
    }


def rapidstats_scores(path):
    from rapidstats.metrics import average_precision, roc_auc

    actual, score = read(path, ["actual", "score"]).collect()
    return {"roc_auc": roc_auc(actual, score), "average_precision": average_precision(actual, score)}


def rapidstats_classes(path):
    from rapidstats.metrics import roc_auc

    actual, *scores = read(path, ["actual", *(f"p{at}" for at in range(10))]).collect()
    return {"macro_roc_auc": sum(roc_auc(actual == at, score) for at, score in enumerate(scores)) / len(scores)}


def scikit_labels(path):
    from sklearn.metrics import f1_score

    actual, predicted = (read(path, f"^{side}_.*$").collect().to_numpy() for side in LABELS)
    return {"macro_f1": f1_score(actual, predicted, average="macro")}


def statsmodels(path, column):
    import numpy as np
    from statsmodels.regression.linear_model import OLS

    actual, predicted, cluster = read(path, [*LABELS, column]).collect()
    wrong = (actual != predicted).to_numpy().astype(float)
    groups = cluster.to_numpy() if cluster.dtype.is_integer() else cluster.rank("dense").to_numpy()
    fit = OLS(wrong, np.ones(len(wrong))).fit(cov_type="cluster", cov_kwds={"groups": groups})
    assert fit.bse[0] > 0
    return {"error_rate": float(fit.params[0])}


def pycm(path):
    from pycm import ConfusionMatrix

    matrix = ConfusionMatrix(*(column.to_list() for column in read(path).collect()))
    return {"accuracy": matrix.Overall_ACC, "macro_f1": matrix.F1_Macro}


def scikit_learn(path):
    return confusion(*read(path).collect())


def confusion(actual, predicted):
    from sklearn.metrics import confusion_matrix

    matrix = confusion_matrix(actual, predicted)
    return {"accuracy": float(matrix.trace() / matrix.sum())}


def evidently(path):
    import pandas as pd
    from evidently import BinaryClassification, DataDefinition, Dataset, Report
    from evidently.presets import ClassificationPreset

    roles = DataDefinition(classification=[BinaryClassification(target="actual", prediction_labels="predicted")])
    frame = (pd.read_csv if path.endswith(".csv") else pd.read_parquet)(path)[LABELS]
    report = Report([ClassificationPreset()]).run(Dataset.from_pandas(frame, data_definition=roles))
    report.save_html("evidently.html")
    return {"accuracy": report.dict()["metrics"][0]["value"]}


def gate(source, **keys):
    import pipeline_eval as pe

    result = pe.check(source, actual="actual", predicted="predicted", **{"rules": "accuracy >= 50%", **keys})
    return {"accuracy": result.metrics["accuracy"].value}


def figures(path):
    """Our own figures, from a result file, under the names that the peers' have here."""
    with open(path, "rb") as file:  # noqa: PTH123  Importing pathlib would slow every contender.
        result = json.load(file)
    found = {" ".join([check["metric"], *check["slice"].values()]): check["value"] for check in result["checks"][:100]}
    found |= {f"{check['metric']} tolerance": check.get("tolerance", 0) for check in result["checks"][:100]}
    for name, estimate in list(result["metrics"].items())[:100]:
        found |= {name: estimate["value"], f"{name} tolerance": estimate.get("tolerance", 0)}
    return {name.replace("(true)", "(1)"): value for name, value in found.items()}


def in_memory(who, library, path, rows):
    frame = read(path).head(int(rows)).collect()
    converters = {"polars": frame.clone, "pandas": frame.to_pandas, "arrow": frame.to_arrow}
    data = converters.get(library, lambda: {column.name: column.to_numpy() for column in frame})()
    work = (lambda: gate(data)) if who == "ours" else (lambda: confusion(data["actual"], data["predicted"]))
    return timed(work, times=200 if int(rows) < 10_000 else 1)


def postgres(how, url):
    import psycopg

    with psycopg.connect(url) as connection:
        if how == "bare":
            return accuracy_of(connection.execute(f"{GROUP_BY_REGION} pe_benchmark GROUP BY 1, 2, 3").fetchall())
        import numpy as np

        rows = connection.execute("SELECT actual, predicted, region FROM pe_benchmark").fetchall()
        return confusion(*(np.array([row[at] for row in rows]) for at in (0, 1)))


GROUP_BY_REGION = "SELECT actual, predicted, region, count(*) FROM"
BY_REGION = "accuracy >= 50% by region"


def spark(who, path):
    from pyspark.sql import SparkSession

    session = SparkSession.builder.master("local[2]").config("spark.driver.host", "127.0.0.1")
    frame = session.config("spark.ui.enabled", "false").getOrCreate().read.parquet(path)
    if who == "ours":
        return timed(lambda: gate(frame, rules=BY_REGION), times=3)
    return timed(lambda: accuracy_of(frame.groupBy(*LABELS, "region").count().collect()), times=3)


def delta(path):
    import polars as pl

    return accuracy_of(pl.scan_delta(path).group_by(*LABELS, "region").len().collect(engine="streaming").rows())


def great_expectations(who, path):
    frame = read(path, [*LABELS, "region"]).collect().to_pandas()
    if who == "bare":
        return timed(lambda: accuracy_of([(*key, int(n)) for key, n in frame.value_counts().items()]))
    import great_expectations as gx

    from pipeline_eval.integrations.gx import ExpectPredictionsToMeetRule

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    batches = context.data_sources.add_pandas("p").add_dataframe_asset("p").add_batch_definition_whole_dataframe("p")
    rules = ["accuracy >= 50%", "fnr <= 50%", "fpr <= 50%", "mcc >= 0.1", BY_REGION]
    expectations = [ExpectPredictionsToMeetRule(actual="actual", predicted="predicted", rule=rule) for rule in rules]
    if who == "rows":
        expectations = [gx.expectations.ExpectTableRowCountToEqual(value=len(frame))]
    suite, batch = gx.ExpectationSuite("suite", expectations=expectations), batches.get_batch({"dataframe": frame})

    def validate():
        results = batch.validate(suite).results
        if who == "rows":
            return {}
        return {"accuracy": next(own.result["observed_value"] for own in results if own.expectation.rule == rules[0])}

    return timed(validate)


def mail(path):
    """The page and the email of 10,000 slices, to a server on loopback."""
    import os

    from aiosmtpd.controller import Controller
    from aiosmtpd.handlers import Sink

    import pipeline_eval as pe
    from pipeline_eval.api.run import assess
    from pipeline_eval.config.delivery import delivery_settings
    from pipeline_eval.outputs.deliver import Outputs

    Controller(Sink(), hostname="127.0.0.1", port=8825).start()
    os.environ["PIPELINE_EVAL_SMTP_URL"] = "smtp://127.0.0.1:8825"
    keys = {"actual": "actual", "predicted": "predicted", "rules": "fnr <= 10% by store"}
    raw = pe.Gate(path, **keys, html="report.html", email={"to": "ml@example.com", "from": "gate@example.com"}).raw
    evaluation, _ = assess(raw, judging=True)

    def send():
        assert not Outputs(delivery_settings(raw)).deliver(evaluation).undelivered
        return {}

    return timed(send)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
