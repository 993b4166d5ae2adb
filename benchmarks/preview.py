"""How far `preview` is from NannyML's estimate, and from the truth, on the census data that NannyML ships.

NannyML needs older libraries than pipeline-eval does, so this runs in an environment of its own, with `pipeline-eval`
on the PATH:

    uv run --no-project --python 3.11 --with nannyml==0.13.1 --with statsmodels benchmarks/preview.py
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ["NML_DISABLE_USAGE_LOGGING"] = "1"

import nannyml
import pandas as pd

CHUNK, CLOSE = 5_000, 0.001
METRICS = {"accuracy": "accuracy", "f1": "f1(1)", "recall": "recall(1)", "precision": "precision(1)"}
LABEL, PREDICTED, SCORE = "employed", "prediction", "predicted_probability"


def previewed(judged, latest, folder):
    path = Path(folder) / "log.parquet"
    days = judged.assign(day=pd.Timestamp("2026-03-01")), latest.assign(day=pd.Timestamp("2026-03-31"))
    pd.concat(days)[["day", LABEL, PREDICTED, SCORE]].to_parquet(path)
    flags = f"--actual {LABEL} --predicted {PREDICTED} --score {SCORE} --time day --as-of 2026-04-01"
    flags += " --matures-after 30d --preview 7d --json -"
    done = subprocess.run(["pipeline-eval", "report", path, *flags.split()], capture_output=True, check=True)
    found = json.loads(done.stdout)["preview"]["metrics"]
    return {theirs: found[ours]["value"] for theirs, ours in METRICS.items()}


def main():
    reference, analysis, labels = nannyml.load_us_census_ma_employment_data()
    estimator = nannyml.CBPE(
        y_pred_proba=SCORE,
        y_pred=PREDICTED,
        y_true=LABEL,
        metrics=list(METRICS),
        chunk_size=CHUNK,
        problem_type="classification_binary",
    )
    theirs = estimator.fit(reference).estimate(analysis.merge(labels)).filter(period="analysis").to_df()
    chunks = [analysis.iloc[first : last + 1] for first, last in theirs["chunk"][["start_index", "end_index"]].values]
    with TemporaryDirectory() as folder:
        ours = pd.DataFrame([previewed(reference, chunk, folder) for chunk in chunks])
    print(f"| Over {len(chunks)} chunks | From NannyML, mean | At most | From the truth, mean | NannyML's |")
    print("|---|---|---|---|---|")
    worst = 0
    for name in METRICS:
        apart, truth = (ours[name] - theirs[name]["value"]).abs(), theirs[name]["realized"]
        errors = [(estimate - truth).abs().mean() for estimate in (ours[name], theirs[name]["value"])]
        print(f"| `{name}` | {apart.mean():.5f} | {apart.max():.5f} | {errors[0]:.4f} | {errors[1]:.4f} |")
        worst = max(worst, apart.max())
    return int(worst > CLOSE)


if __name__ == "__main__":
    sys.exit(main())
