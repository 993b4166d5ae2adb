"""Seeded data for features.py: four weeks of a fraud model's log, with a column for each feature, and its outcomes.

Unlike that of data.py it is written by Polars, its labels are rare and are text, and its keys are in no order.
"""

import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl

CLASSES = 6
TAGS = ["billing", "refund", "login", "fraud", "delivery", "warranty", "pricing", "other"]


def fraud_columns(random, rows):
    is_fraud = random.random(rows) < 0.08
    risk = 1 / (1 + np.exp(3.5 - 4.5 * is_fraud - random.normal(size=rows)))
    draws = {
        "is_fraud": is_fraud,
        "risk": risk,
        "luck": random.random(rows),
        "number": 7919 * random.permutation(rows),
        "visit": random.integers(3 * rows, size=rows),
        "account": (random.random(rows) ** 2 * rows / 8).astype(int),
        "at": int(datetime(2026, 5, 1, tzinfo=UTC).timestamp() * 1e6) + random.integers(28 * 86_400e6, size=rows),
        "amount": random.lognormal(3.5, 1.2, rows).round(2),
        "device": pl.Series(["phone", "laptop", "tablet", "till"]).gather(random.integers(4, size=rows)),
        "country": np.minimum(random.zipf(1.5, rows), 60),
    }
    outcome, decision = (
        pl.when(fraud).then(pl.lit("fraud")).otherwise(pl.lit("legit")) for fraud in ("is_fraud", pl.col("risk") > 0.5)
    )
    answer = pl.struct(label=decision, risk=pl.col("risk").round(3))
    return pl.DataFrame(draws).with_columns(
        at=pl.col("at").cast(pl.Datetime("us", "UTC")),
        country=pl.format("land-{}", "country"),
        outcome=outcome,
        decision=decision,
        order=pl.format("ORD-{}", "number"),
        email=pl.format("user{}@example.com", "account"),
        answer=answer,
        payload=answer.struct.json_encode(),
        reply=pl.format("The amount is {}. Verdict: {}.", "amount", decision),
        hedged=pl.when(pl.col("risk").is_between(0.4, 0.6)).then(pl.lit("review")).otherwise(decision),
        audited=pl.when(pl.col("luck") < 0.3).then(outcome),
    )


def class_columns(random, rows):
    stars = random.integers(CLASSES, size=rows)
    odds = np.exp(random.normal(size=(rows, CLASSES)) + 2 * (stars[:, None] == np.arange(CLASSES)))
    scores = pl.DataFrame(odds / odds.sum(axis=1, keepdims=True), [f"p_{at}" for at in range(CLASSES)])
    return scores.with_columns(chances=pl.concat_list(pl.all()), stars=stars, rated=odds.argmax(axis=1))


def label_columns(random, rows):
    has = random.random((rows, len(TAGS))) < np.linspace(0.4, 0.05, len(TAGS))
    got = has ^ (random.random(has.shape) < 0.04)
    flags = pl.DataFrame(np.hstack([has, got]), [f"{side}_{tag}" for side in ("has", "got") for tag in TAGS])
    tags, tagged = (
        pl.concat_list(pl.when(f"{side}_{tag}").then(pl.lit(tag)) for tag in TAGS).list.drop_nulls()
        for side in ("has", "got")
    )
    return flags.with_columns(tags=tags, tagged=tagged)


def write(folder, rows):
    """One prediction in ten has no outcome, and one outcome in twenty is given a second time."""
    random = np.random.default_rng(rows)
    log = pl.concat([make(random, rows) for make in (fraud_columns, class_columns, label_columns)], how="horizontal")
    known = log.filter(pl.col("luck") < 0.9).sample(fraction=1, shuffle=True, seed=1)
    outcomes = known.select("number", "order", "outcome", decided="at")
    again = outcomes.gather_every(20).with_columns(pl.col("decided") + pl.duration(days=1))
    outcomes.write_parquet(folder / "outcomes.parquet")
    pl.concat([outcomes, again]).write_parquet(folder / "corrections.parquet")
    log.drop("is_fraud", "luck").write_parquet(folder / "log.parquet")


if __name__ == "__main__":
    if not (folder := Path(sys.argv[1])).exists():
        partial = Path(f"partial-{folder}")
        partial.mkdir(exist_ok=True)
        write(partial, int(folder.name))
        partial.rename(folder)
