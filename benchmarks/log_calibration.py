"""How often `confidence: 95%` is wrong under `cluster` and `sampled_by`. `calibration.py logs` prints its tables.

Rows are drawn from known populations and counted in memory, with each cluster in a random bucket. The gate's own code
decides.
"""

from collections import defaultdict
from datetime import date
from fractions import Fraction
from functools import partial

import numpy as np
from scipy.special import expit
from scipy.stats import norm

from pipeline_eval.counts.bins import ScoreBins
from pipeline_eval.counts.clusters import BUCKETS, CLUSTER
from pipeline_eval.counts.design import Design
from pipeline_eval.counts.labels import LabelPolicy
from pipeline_eval.counts.model import Cell, Counts, ScoreKey
from pipeline_eval.counts.slices import ByValue
from pipeline_eval.counts.tally import Tally, add_tally
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.rules.judge import Judge
from pipeline_eval.rules.parse import parse_rule

DRAWS, FEWER_DRAWS = 2_000, 600
CORRELATION, LIMIT, APART = 0.3, 0.05, 1.5
JUDGE = ByValue("judge")


def passes(rule, evidence):
    return Judge(evidence, date.min).holds(parse_rule(rule)._replace(confidence=Fraction(95, 100)))


def counted(part, amounts):
    """From the rows of each value of a slice, actual label and predictions."""
    cells = {(): {(): {}}, (part,): {}}
    for (value, actual, *predictions), rows in amounts:
        for by_cell in (cells[()][()], cells[part,].setdefault((str(value),), {})) if rows else ():
            add_tally(by_cell, Cell(actual, tuple(predictions)), Tally(*[int(rows)] * 3))
    return Counts(cells, models=len(predictions))


def cluster_sizes(random, clusters, skewed):
    return np.ceil(random.lognormal(2.5, 1, clusters)).astype(int) if skewed else np.full(clusters, 20)


def cluster_rates(random, clusters, mean):
    """Rates whose events have CORRELATION within a cluster."""
    return random.beta(*np.array([mean, 1 - mean]) * (1 / CORRELATION - 1), clusters)


def clustered(by_cell, random):
    """From each cluster's rows in each cell."""
    buckets = random.integers(BUCKETS, size=len(next(iter(by_cell.values()))))
    sums = {cell: np.bincount(buckets, rows) for cell, rows in by_cell.items()}
    amounts = [((bucket, *cell), rows) for cell, each in sums.items() for bucket, rows in enumerate(each)]
    return Evidence(counted(CLUSTER, amounts), LabelPolicy(), {}, Design("customer"))


def misses(random, sizes, rate=LIMIT):
    missed = random.binomial(sizes, cluster_rates(random, len(sizes), rate))
    return clustered({("1", "0"): missed, ("1", "1"): sizes - missed}, random)


def both_errors(random, sizes):
    """Half of the rows are positive, and a tenth of each class is wrong. So MCC is 0.8, and macro F1 is 0.9."""
    positives, rates = random.binomial(sizes, 0.5), cluster_rates(random, len(sizes), 0.1)
    missed, alarms = random.binomial(positives, rates), random.binomial(sizes - positives, rates)
    cells = {("1", "0"): missed, ("1", "1"): positives - missed, ("0", "1"): alarms}
    return clustered(cells | {("0", "0"): sizes - positives - alarms}, random)


def challenged(random, sizes):
    """The model breaks 3% of the rows and fixes 2%."""
    broke = random.binomial(sizes, cluster_rates(random, len(sizes), 0.03))
    fixed = random.binomial(sizes - broke, cluster_rates(random, len(sizes), 0.02 / 0.97))
    return clustered({("1", "0", "1"): broke, ("1", "1", "0"): fixed, ("1", "1", "1"): sizes - broke - fixed}, random)


def scored(random, sizes):
    """A cluster has one class, and its scores have CORRELATION. ROC AUC is Φ(APART / √2)."""
    of_cluster = (
        random.random(len(sizes)) < 0.3,
        random.normal(size=len(sizes)),
        random.integers(BUCKETS, size=len(sizes)),
    )
    positive, shared, buckets = (np.repeat(values, sizes) for values in of_cluster)
    odds = APART * positive + CORRELATION**0.5 * shared + (1 - CORRELATION) ** 0.5 * random.normal(size=len(shared))
    keys, rows = np.unique(np.column_stack([buckets, positive, np.round(odds * 8)]), axis=0, return_counts=True)
    table = np.column_stack([expit(keys[:, 2] / 8)] * 2 + [rows] * 3)
    starts = np.flatnonzero(np.append(True, np.diff(keys[:, :2], axis=0).any(axis=1)))
    by_bucket, whole, amounts = defaultdict(dict), defaultdict(list), []
    for (bucket, actual, _), part in zip(keys[starts].astype(int), np.split(table, starts[1:]), strict=True):
        cell = Cell(str(actual), ("1",))
        by_bucket[str(bucket),][cell] = ScoreBins(part)
        whole[cell].append(ScoreBins(part))
        amounts.append(((bucket, cell.actual, "1"), part[:, 2].sum()))
    counts = counted(CLUSTER, amounts)
    counts.bins[ScoreKey(())] = {(): {cell: ScoreBins.join(parts) for cell, parts in whole.items()}}
    counts.bins[ScoreKey((CLUSTER,))] = by_bucket
    return Evidence(counts, LabelPolicy(), {}, Design("customer"))


def reviewed(random, labels, rate=LIMIT, *, finds=0.95, flags=0.005, flagged_share=None, rows=100_000):
    """A judge flags `finds` of the errors and `flags` of the rest. Labels go to rows at random, or by a set share."""
    shares = np.array([[rate * (1 - finds), (1 - rate) * (1 - flags)], [rate * finds, (1 - rate) * flags]])
    strata = random.multinomial(rows, shares.ravel()).reshape(2, 2)
    flagged = round(labels * flagged_share) if flagged_share else random.binomial(labels, shares[1].sum())
    amounts = []
    for judge, (drawn, (wrong, right)) in enumerate(zip((labels - flagged, flagged), strata, strict=True)):
        found = random.hypergeometric(wrong, right, drawn)
        amounts += [((judge, "0", "1"), found), ((judge, "1", "1"), drawn - found)]
        amounts.append(((judge, None, "1"), wrong + right - drawn))
    return Evidence(counted(JUDGE, amounts), LabelPolicy(), {}, Design(strata=(JUDGE,)))


def rate_of(rule, draw, draws, *seed):
    random = np.random.default_rng([*rule.encode(), *seed])
    return sum(passes(rule, draw(random)) for _ in range(draws)) / draws


def cluster_table():
    def rates(rule, make, clusters, draws):
        return [
            rate_of(rule, lambda r, skewed=skewed: make(r, cluster_sizes(r, clusters, skewed)), draws, clusters, skewed)
            for skewed in (False, True)
        ]

    rows = [(f"fnr <= {LIMIT:.0%}", misses, clusters, DRAWS) for clusters in (10, 30, 100, 1_000, 10_000)]
    others = {
        "mcc >= 0.8": both_errors,
        "accuracy >= champion - 1pp": challenged,
        f"roc_auc >= {norm.cdf(APART / 2**0.5):.4f}": scored,
    }
    rows += [(rule, make, clusters, FEWER_DRAWS) for rule, make in others.items() for clusters in (30, 1_000)]
    print("| Rule | The model is | Clusters | Passes, even sizes | Skewed sizes |\n|---|---|---|---|---|")
    met = True
    for rule, make, clusters, draws in rows:
        even, skewed = rates(rule, make, clusters, draws)
        met &= max(even, skewed) <= (0.06 if make is misses else 0.07)
        print(f"| `{rule}` | on the limit | {clusters:,} | {even:.1%} | {skewed:.1%} |", flush=True)
    even, skewed = rates(rows[0][0], partial(misses, rate=LIMIT / 2), 1_000, FEWER_DRAWS)
    print(f"| `{rows[0][0]}` | at half the limit | 1,000 | {even:.1%} | {skewed:.1%} |")
    return met and min(even, skewed) >= 0.9


def sample_table():
    rule, met = f"error_rate <= {LIMIT:.0%}", True
    judges = {"95% of errors, 0.5% of the rest": {}, "70% of errors, 5% of the rest": {"finds": 0.7, "flags": 0.05}}
    sizes = (50, 100, 300, 1_000)
    print(
        f"| The judge flags | Labels go | On the limit, passes with {', '.join(map(str, sizes))} labels | 3% with 300 |"
    )
    print("|---|---|---|---|")
    for judge, keys in judges.items():
        for how, share in (("at random", None), ("a quarter to flagged rows", 0.25)):
            draw = partial(reviewed, flagged_share=share, **keys)
            wrong = [rate_of(rule, partial(draw, labels=labels), DRAWS, labels) for labels in sizes]
            power = rate_of(rule, partial(draw, labels=300, rate=0.03), DRAWS)
            met &= max(wrong) <= 0.07 and (power >= 0.9 or bool(keys or share))
            print(f"| {judge} | {how} | {', '.join(f'{rate:.1%}' for rate in wrong)} | {power:.1%} |", flush=True)
    return met
