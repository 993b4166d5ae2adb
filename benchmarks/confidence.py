"""The CPU seconds that `confidence` adds to judging 1,000 slices of 500 rows, nearly all of them inconclusive."""

import time
from datetime import date

import numpy as np
from calibration import POPULATIONS, rule_of

from pipeline_eval.rules.judge import Judge

RULES = [
    ("two classes", "recall"), ("two classes", "mcc"), ("two classes", "cost"), ("5 classes", "macro_f1"),
    ("paired", "recall"), ("paired", "f1"), ("paired, 5 classes", "macro_f1"), ("scores", "roc_auc"),
    ("scores", "average_precision"), ("paired scores", "roc_auc"),
]  # fmt: skip


def seconds(population, rule):
    judge = Judge(population.evidence(np.random.default_rng(0), 500, 1000), date.min)
    start = time.process_time()
    judge.checks(rule)
    return time.process_time() - start


for title, name in RULES:
    population = POPULATIONS[title][0](0.1)
    rule = rule_of(population, name, population.truth(name))
    sure, plain = (min(seconds(population, own) for _ in range(3)) for own in (rule, rule._replace(confidence=None)))
    print(f"| {title} | `{name}` | {sure - plain:.2f} |", flush=True)
