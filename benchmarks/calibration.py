"""How often `confidence: 95%` is wrong, and how often it lets a good model pass. Prints calibration.md's tables.

    python benchmarks/calibration.py [-v] [NAME ...]     # every setting; only these populations, or logs

Samples are drawn from known populations and counted in memory, and the gate's own code decides. True values come from
scikit-learn or from arithmetic. The exit code is 1 if wrong verdicts are more common than their target.
"""

import math
import sys
import time
import warnings
from bisect import bisect_left
from datetime import date
from fractions import Fraction
from functools import partial
from itertools import product

import numpy as np
from log_calibration import cluster_table, sample_table
from populations import BUDGETS, BY, SCORED, binary, challenged, classes, downsampled, scores
from scipy.stats import binom
from wide_populations import OF_CLASSES, OF_LABELS, class_scores, labels

from pipeline_eval.counts.labels import LabelPolicy
from pipeline_eval.counts.model import CHAMPION, Cell, Counts
from pipeline_eval.counts.tally import Tally
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.rules.decide import Measured, Reference, decide
from pipeline_eval.rules.judge import Judge
from pipeline_eval.rules.rule import Bound
from pipeline_eval.rules.terms import targets

ROWS, PREVALENCES = (20, 100, 1_000, 10_000, 100_000), (0.01, 0.1, 0.5)
BATCH, MOST_DRAWS, POWER_DRAWS, SLICES, RUNS = 200, 3_000, 800, 100, 200
INDEXES = ["mcc", "kappa", "balanced_accuracy", "macro_f1"]
POPULATIONS = {
    "two classes": (binary, ["f1", "f2", *INDEXES, "cost"]),
    "two classes, few errors": (partial(binary, recall=0.97, fpr=0.002), ["f2", "mcc", "macro_f1", "cost"]),
    "two classes, even errors": (partial(binary, recall=0.88, fpr=0.12), ["mcc", "weighted_precision"]),
    "cost column": (partial(binary, cost_column=True), ["cost"]),
    "weights": (downsampled, ["precision", "f1", "mcc", "cost"]),
    "5 classes": (partial(classes, count=5), [*INDEXES, "macro_precision", "weighted_f1"]),
    "5 ordered classes": (partial(classes, count=5), ["linear_kappa", "quadratic_kappa", "mae"]),
    "30 classes": (partial(classes, count=30), ["balanced_accuracy", "macro_f1"]),
    "scores": (partial(scores, bold=0.8), SCORED),
    "scores, few errors": (partial(scores, apart=3.5, hidden=0.03, bold=1.3), SCORED),
    "scores, stray negatives": (partial(scores, apart=6.0, stray=0.03), ["roc_auc", "average_precision"]),
    "scores at a budget": (partial(scores, bold=0.8), BUDGETS),
    "class scores": (class_scores, list(OF_CLASSES)),
    "3 labels": (labels, list(OF_LABELS)),
    "paired": (lambda p: challenged(binary(p)), ["recall", "accuracy", "precision", "f1", "mcc", "cost"]),
    "paired, only worse": (lambda p: challenged(binary(p), 0.02, 0), ["recall", "accuracy", "f1"]),
    "paired, only better": (lambda p: challenged(binary(p), 0, 0.1), ["recall", "accuracy"]),
    "paired, 5 classes": (lambda p: challenged(classes(p, 5)), ["macro_f1"]),
    "paired, 5 ordered classes": (lambda p: challenged(classes(p, 5)), ["quadratic_kappa", "mae"]),
    "paired scores": (partial(scores, paired=True), SCORED),
    "paired scores at a budget": (partial(scores, paired=True), BUDGETS),
    "paired class scores": (partial(class_scores, paired=True), list(OF_CLASSES)),
    "paired, 3 labels": (partial(labels, paired=True), list(OF_LABELS)),
}
MANY_SLICES = [
    ("two classes", "mcc"), ("cost column", "cost"), ("weights", "precision"), ("scores", "roc_auc"),
    ("paired, only worse", "accuracy"),
]  # fmt: skip


def rule_of(population, name, limit, inside=0.0):
    """The rule that a model whose true value is `limit` meets by `inside`."""
    rule, paired = population.rule(name)._replace(confidence=Fraction(95, 100), by=BY), population.theirs is not None
    op, sign = (">=", -1) if rule.metric.better == "higher" else ("<=", 1)
    return rule._replace(op=op, bound=Bound(Fraction(float(limit + sign * inside)), "champion" if paired else None))


def measure(rule, evidence):
    """Each sample's value and reference, or None where one of them is undefined."""
    (target,) = targets(rule, evidence, None)
    for sample in evidence.slices(BY).values():
        own = Measured(target.term, sample, target.term.value(sample))
        reference = Reference(target.term.value(sample, CHAMPION)) if evidence.has_champion else None
        yield None if own.value.number is None or (reference and reference.value.number is None) else (own, reference)


def statuses(rule, cases):
    return [decision.status if case and (decision := decide(rule, *case, 1)) else "inconclusive" for case in cases]


def simulate(population, names, rows, random):
    """For each metric, the statuses of a model on the limit, and of one three standard errors inside it.

    Samples are drawn until each rate is 2.5 of its own standard errors clear of its target, or there are MOST_DRAWS.
    """
    truth = {name: population.truth(name) for name in names}
    on_limit, inside, gaps = ({name: [] for name in names} for _ in range(3))

    def open_question(seen, target):
        near = abs(seen.count("pass") - target * len(seen)) <= 2.5 * math.sqrt(target * (1 - target) * len(seen))
        return near and len(seen) < MOST_DRAWS

    def wanted(name):
        power = rows >= 1000 and len(inside[name]) < POWER_DRAWS and open_question(inside[name], 0.8)
        return open_question(on_limit[name], 0.07), power

    while todo := {name: wanted(name) for name in names if any(wanted(name))}:
        evidence = population.evidence(random, rows, BATCH)
        for name, (size, power) in todo.items():
            rule = rule_of(population, name, truth[name])
            cases = list(measure(rule, evidence))
            gaps[name] += [float(own.value.number - (to.value.number if to else 0)) for own, to in filter(None, cases)]
            on_limit[name] += statuses(rule, cases) if size else []
            if power:
                inside[name] += statuses(rule_of(population, name, truth[name], 3 * np.std(gaps[name])), cases)
    return on_limit, inside


def share(seen, status):
    return seen.count(status) / len(seen)


def shown(seen, status="pass"):
    rate = share(seen, status)
    return f"{rate:.1%} ± {100 * math.sqrt(max(rate * (1 - rate), 1 / len(seen)) / len(seen)):.1f}"


def simulated_table(chosen, verbose):
    print("| Population | Metric | On the limit, passes | Worst at | Fails | Inside, passes | At 1,000 rows |")
    print("|---|---|---|---|---|---|---|")
    met = True
    for title, (make, names) in chosen.items():
        random, results = np.random.default_rng(list(title.encode())), {}
        for rows, prevalence in product(ROWS, PREVALENCES):
            results[rows, prevalence] = simulate(make(prevalence), names, rows, random)
        for name in names:
            worst = max(results, key=lambda at: share(results[at][0][name], "pass"))
            fails = max(share(on_limit[name], "fail") for on_limit, _ in results.values())
            power = {at: share(inside[name], "pass") for at, (_, inside) in results.items() if inside[name]}
            enough = min((at for at in power if make(at[1]).rarest() * at[0] >= 999), key=power.get)
            few = sorted(rate for at, rate in power.items() if at[0] == 1000)
            met &= share(results[worst][0][name], "pass") <= 0.07
            print(
                f"| {title} | `{name}` | {shown(results[worst][0][name])} | {worst[0]:,} rows, {worst[1]:.0%} |"
                f" {fails:.0%} | {shown(results[enough][1][name])} | {few[0]:.0%} to {few[-1]:.0%} |",
                flush=True,
            )
            for status in ("pass", "fail") if verbose else ():
                print(status, *(f"{share(on_limit[name], status):.1%}" for on_limit, _ in results.values()))
            if verbose:
                print("inside", *(f"{rate:.0%}" for rate in power.values()))
    return met


def chance_of(status, n, rate, limit, checks=1):
    """The exact chance of `pass` or `fail` for `recall >= limit`, with n positives and this true recall."""
    rule = rule_of(binary(0.5), "recall", limit)

    def beyond(found):
        cells = {Cell("1", ("1",)): Tally(*[found] * 3), Cell("1", ("0",)): Tally(*[n - found] * 3)}
        evidence = Evidence(Counts({(): {(): cells}, BY: {("0",): cells}}), LabelPolicy(), {})
        outcome = decide(rule, *next(measure(rule, evidence)), checks).status
        return outcome == "pass" if status == "pass" else outcome != "fail"

    edge = bisect_left(range(n + 1), True, key=beyond)
    return binom.sf(edge - 1, n, rate) if status == "pass" else binom.cdf(edge - 1, n, rate)


def exact_table():
    print("| Rows in the denominator | On the limit, passes | Inside, passes | 100 slices on the limit, fails |")
    print("|---|---|---|---|")
    rates, met = (0.01, 0.05, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99), True
    for n in (1, 5, 20, 59, 100, 1_000, 10_000, 100_000):
        wrong = max(chance_of("pass", n, rate, rate) for rate in rates)
        power = [chance_of("pass", n, rate, rate - 3 * math.sqrt(rate * (1 - rate) / n)) for rate in rates if n >= 1000]
        fails = max(1 - (1 - chance_of("fail", n, rate, rate, SLICES)) ** SLICES for rate in rates)
        met &= wrong <= 0.05 and fails <= 0.05
        print(f"| {n:,} | {wrong:.2%} | {f'{min(power):.1%}' if power else ''} | {fails:.2%} |")
    return met


def slices_table(chosen):
    print("| Population | Metric | 100 slices on the limit, fails |\n|---|---|---|")
    met = True
    for title, name in (own for own in MANY_SLICES if own[0] in chosen):
        population, random = chosen[title][0](0.1), np.random.default_rng(0)
        rule, runs = rule_of(population, name, population.truth(name)), []
        for _ in range(RUNS):
            checks = Judge(population.evidence(random, 500, SLICES), date.min).checks(rule)
            runs.append(any(check.status == "fail" for check in checks))
        met &= share(runs, True) <= 0.05
        print(f"| {title} | `{name}` | {shown(runs, True)} |", flush=True)
    return met


def main(arguments):
    warnings.filterwarnings("ignore", module="sklearn")
    words = [word for word in arguments if word != "-v"] or [*POPULATIONS, "logs"]
    chosen = {title: own for title, own in POPULATIONS.items() if title in words}
    sections = [exact_table, partial(simulated_table, chosen, "-v" in arguments), partial(slices_table, chosen)]
    met = []
    for section in [*(sections if chosen else ()), *((cluster_table, sample_table) if "logs" in words else ())]:
        met.append(section())
        print()
    print(
        f"Wrong verdicts are {'within' if all(met) else 'over'} their targets. CPU time: {time.process_time():.0f} s."
    )
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
