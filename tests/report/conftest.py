"""Results of every kind that a report must show well."""

import math
import random
from dataclasses import replace
from datetime import date, timedelta
from functools import cache
from pathlib import Path

import pytest

import pipeline_eval as pe
from pipeline_eval.api.run import run_gate
from pipeline_eval.config.raw_settings import read_settings
from pipeline_eval.result.model import Trend, TrendPoint

EXAMPLES = Path(__file__).parents[2] / "examples"
HOSTILE = [
    "<script>document.title='x'</script>",
    '"><img src=x onerror=alert(1)>',
    "</style></table>{{ 7*7 }} &amp;",
    "a|b *c* [d](e) `f` @all",
    'x" class="limit',
    "two\nlines\u202e",
    "W" * 3000,
]


def spam(**keys):
    keys = {"rules": ["accuracy >= 90%", "fnr <= 5%", "fpr <= 3%"], "name": "spam-filter", **keys}
    source = EXAMPLES / "spam" / "predictions.csv"
    return pe.check(source, actual="label", predicted="guess", positive="spam", slices=["language"], **keys)


def fraud():
    """Made-up orders, with scores, a champion, costs, ids, days, a waiver and past runs."""
    draw, rows = random.Random(1), []
    for n in range(6000):
        bad, region, day = draw.random() < 0.15, draw.choice(["EU", "US", "APAC"]), n // 300
        signal = (2.2 - 1.3 * (region == "APAC") - day / 25) * bad - 2.2 * (not bad) + draw.gauss(0, 1.4)
        scores = [round(1 / (1 + math.exp(-signal - draw.gauss(0, noise))), 3) for noise in (0.2, 1)]
        outcome = None if n % 97 == 0 else "fraud" if bad else "legit"
        rows.append((f"A{n:05}", outcome, *scores, region, date(2026, 3, 1) + timedelta(day), draw.randint(20, 300)))
    names = "order", "outcome", "p", "live", "region", "at", "value"
    waiver = {"until": "2099-01-01", "owner": "risk-team", "reason": "relabelling", "slice": {"region": "APAC"}}
    result = pe.check(
        dict(zip(names, map(list, zip(*rows, strict=True)), strict=True)),
        name="fraud-daily", actual="outcome", score="p", positive="fraud", champion={"score": "live"}, id="order",
        no_actual="exclude", costs={"fraud -> legit": "value", "legit -> fraud": 20}, slices=["day(at)"], time="at",
        start="2026-03-01", end="2026-03-21",
        rules=[
            "recall >= 85%", "roc_auc >= champion", {"rule": "fnr <= 25% by region", "waive": waiver},
            {"rule": "precision >= 75%", "severity": "warn"},
        ],
    )  # fmt: skip

    def trend(rule, values, limit, change):
        points = [
            TrendPoint(f"2026-02-{day:02}T00:00:00+00:00", "pass" if value >= limit else "fail", value, limit)
            for day, value in enumerate(values, 10)
        ]
        return Trend(rule, "%" in rule, points, change)

    trends = [
        trend("recall >= 85%", [0.88, 0.89, 0.87, 0.88, 0.84, 0.86, 0.87, 0.855, 0.82], 0.85, "broke"),
        trend("roc_auc >= champion", [0.95, 0.955, 0.948, 0.93, 0.925, 0.965], 0.94, "recovered"),
    ]
    return replace(result, trends=trends)


def hostile():
    labels = {"a": HOSTILE * 2, "p": HOSTILE + HOSTILE[1:] + HOSTILE[:1], "s": HOSTILE * 2, "i": HOSTILE * 2}
    waiver = {"until": "2099-01-01", "owner": HOSTILE[0], "reason": HOSTILE[1]}
    rules = ["recall(*) >= 90%", {"rule": "accuracy >= 90% by s", "waive": waiver}]
    return pe.check(labels, name=HOSTILE[1], actual="a", predicted="p", id="i", rules=rules)


def sliced():
    columns = {"a": [n % 2 for n in range(20_000)], "p": [int(n % 3 > 0) for n in range(20_000)]}
    shops = [f"shop {n // 2}" for n in range(20_000)]
    return pe.check(columns | {"shop": shops}, actual="a", predicted="p", rules=["accuracy >= 75% by shop"])


def error():
    keys = {"name": "spam-filter", "actual": "lable", "predicted": "guess", "rules": ["accuracy >= 90%"]}
    return run_gate(read_settings(EXAMPLES / "spam" / "predictions.csv", keys), judging=True)[0]


def _scored(prefix, names, actual, draw, skill):
    """A column of probabilities for each class."""
    odds = [[math.exp(skill * (name == label) + draw.gauss(0, 1)) for name in names] for label in actual]
    totals = list(map(sum, odds))
    shares = [[odd / total for odd in row] for row, total in zip(odds, totals, strict=True)]
    return {prefix + name: list(column) for name, column in zip(names, zip(*shares, strict=True), strict=True)}


def per_class(names=("cat", "dog", "fox", "owl"), rows=600, rules=()):
    """A score for each class, from a model and its champion."""
    draw, actual = random.Random(2), [names[n % len(names)] for n in range(rows)]
    columns = {"a": actual, "site": [draw.choice("NS") for _ in actual]}
    columns |= _scored("p_", names, actual, draw, 2) | _scored("live_", names, actual, draw, 1)
    rules = rules or ["top_k_accuracy(2) >= 99%", "roc_auc(*) >= 0.8", "ece <= 0.2", "log_loss <= champion"]
    return pe.check(columns, actual="a", scores="p_*", champion={"scores": "live_*"}, slices=["site"], rules=rules)


def tagged(labels=5, rows=400):
    """Several labels a row, of which the later ones are missed more often."""
    draw = random.Random(3)
    actual = [{n % labels, draw.randrange(labels)} for n in range(rows)]

    def guesses(noise):
        return [{n for n in tags if draw.random() > noise * n / labels} | {draw.randrange(labels)} for tags in actual]

    sets = {"a": actual, "p": guesses(0.6), "live": guesses(0.9)}
    columns = {name: ["|".join(f"tag {n}" for n in tags) for tags in column] for name, column in sets.items()}
    columns |= {"site": [draw.choice("NS") for _ in actual], "at": [date(2026, 3, 1 + n % 9) for n in range(rows)]}
    rules = ["micro_f1 >= champion", "recall(*) >= 70%", "hamming_loss <= 20% by site", "exact_match >= 1%"]
    keys = {"multilabel": True, "separator": "|", "slices": ["day(at)"]}
    return pe.check(columns, actual="a", predicted="p", champion="live", rules=rules, **keys)


def alerts(**keys):
    """Made-up alerts. `risk` and `live` are probabilities, `hits` is a count, and `flag` is a label."""
    draw, actual = random.Random(4), ["ok", "ok", "ok", "fraud"] * 150
    risk, live = (_scored("", ["fraud", "ok"], actual, draw, skill)["fraud"] for skill in (2, 1))
    columns = {"a": actual, "risk": risk, "live": live, "hits": [round(40 * score) for score in risk]}
    columns |= {"flag": ["fraud" if score > 0.7 else "ok" for score in risk], "safe": [1 - score for score in risk]}
    columns["site"] = [draw.choice("NS") for _ in actual]
    return pe.check(columns, actual="a", positive="fraud", slices=["site"], **keys)


def graded(grades=("low", "medium", "high", "critical")):
    draw, actual = random.Random(5), [n % len(grades) for n in range(50 * len(grades))]
    predicted = [min(max(round(draw.gauss(n, 0.8)), 0), len(grades) - 1) for n in actual]
    columns = {"a": [grades[n] for n in actual], "p": [grades[n] for n in predicted]}
    rules = ["quadratic_kappa >= 0.6", "mae <= 0.2", "within(1) >= 99%"]
    return pe.check(columns, actual="a", predicted="p", classes=list(grades), ordered=True, rules=rules)


def judged():
    """Free text, of which a third has no verdict."""
    texts = {"a": ["safe", "unsafe", "unsafe"], "p": ["Verdict: safe", "Verdict: unsafe. A weapon", "I cannot help"]}
    keys = {"extract": r"Verdict: (\w+)", "positive": "unsafe"}
    return pe.check(texts, actual="a", predicted="p", rules=["fnr <= 5%", "abstain_rate <= 50%"], **keys)


def logged():
    """Only a sample is labelled, and the newest rows score lower."""
    old, new = "2026-03-01", "2026-03-31"
    rows = [(old, 1, 0.9, 900), (old, 0, 0.9, 100), (old, 1, 0.4, 4), (old, 0, 0.4, 96), (old, None, 0.4, 900)]
    columns = zip(*rows, (new, None, 0.9, 1000), (new, None, 0.4, 9000), strict=True)
    times = {"time": "t", "window": "1d", "matures_after": "30d", "as_of": "2026-04-01", "preview": "7d"}
    keys = {"actual": "a", "score": "s", "count": "n", "sampled_by": "predicted", "rules": "fnr <= 10%"}
    return pe.check(dict(zip("tasn", map(list, columns), strict=True)), **keys, **times)


BUDGETS = ["precision_at_top(50) >= 99%", "recall_at_top(10%) >= 50%", "recall_at_precision(90%) >= 20%"]
LARGE = {
    "500 labels": lambda: tagged(500, 3000),
    "1,000 classes": lambda: per_class([f"kind {n}" for n in range(1000)], 300, ["top_k_accuracy(5) >= 99%"]),
    "30 classes": lambda: per_class([f"kind {n}" for n in range(30)], 6000, ["roc_auc(*) >= 0.99", "ece <= 0.1"]),
    "20 grades": lambda: graded([f"grade {n}" for n in range(20, 0, -1)]),
}
LOCAL = {
    "logged": logged,
    "spam": spam,
    "inconclusive": lambda: spam(rules=["accuracy >= 90%", {"rule": "fpr <= 3%", "confidence": "95%"}]),
    "empty": lambda: spam(where="language = 'none'"),
    "fraud": fraud,
    "hostile": hostile,
    "sliced": sliced,
    "error": error,
    "per class": per_class,
    "tagged": tagged,
    "graded": graded,
    "judged": judged,
    "ranked": lambda: alerts(score="hits", champion={"score": "live"}, rules=["roc_auc >= champion", *BUDGETS]),
    "band": lambda: alerts(
        score="risk", cutoff=[0.3, 0.8], champion={"score": "live"}, rules=["recall >= 80%", "abstain_rate <= 20%"]
    ),
    "beside": lambda: alerts(
        predicted="flag", score="risk", champion={"score": "hits"}, rules=["recall >= 70%", "roc_auc >= champion"]
    ),
    "reversed": lambda: alerts(score="safe", rules=["roc_auc >= 0.8"]),
}
OUTSIDE = {
    "compas": lambda data: pe.check(
        data / "compas.csv", actual="label_value", predicted="score", slices=["sex", "age_cat"],
        rules=["accuracy >= 60%", {"rule": "fpr <= 1.25 * overall by race", "min_support": 30}],
    ),
    "hpc": lambda data: pe.check(
        data / "hpc_cv.csv", actual="obs", predicted="pred", rules=["macro_f1 >= 0.55", "recall(*) >= 15%"]
    ),
    "weighted": lambda data: pe.report(data / "hpc_cv.csv", actual="obs", predicted="pred", weight="weight"),
    "imagenet": lambda data: pe.check(
        data / "imagenet_val.parquet", actual="actual", predicted="predicted",
        rules=["accuracy >= 70%", "recall(*) >= 30%"],
    ),
    "ecg": lambda data: pe.check(
        data / "ecg.csv", multilabel=True, actual="gold_*", scores="score_*", cutoff=0.3, champion="cardio_*",
        rules=["macro_average_precision >= 0.9", "roc_auc(*) >= 0.99", "micro_f1 >= champion"],
    ),
    "cifar": lambda data: pe.report(data / "cifar10_probs.parquet", actual="actual", scores="p*"),
}  # fmt: skip


@cache
def _made(name, *data):
    return (LOCAL | LARGE | OUTSIDE)[name](*data)


@pytest.fixture
def case(request):
    """A result by its name."""
    return lambda name: _made(name, *([request.getfixturevalue("shared") / "data"] if name in OUTSIDE else []))


@pytest.fixture(params=[*LOCAL, *OUTSIDE])
def any_result(request, case):
    return case(request.param)
