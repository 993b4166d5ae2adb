"""How often `confidence: 95%` is wrong, and how often it lets a good model pass. Prints the tables of the docs.

    python benchmarks/calibration.py [-v] [NAME ...]     # every setting; only the populations with these names

Samples are drawn from known populations and counted in memory, and the gate's own code decides. True values come from
scikit-learn or from arithmetic. The exit code is 1 if wrong verdicts are more common than their target.
"""

import math
import sys
import time
import warnings
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from fractions import Fraction
from functools import partial
from itertools import product

import numpy as np
from scipy.special import expit
from scipy.stats import binom, norm
from sklearn import metrics as sk

from pipeline_eval.counts.bins import ScoreBins
from pipeline_eval.counts.labels import LabelPolicy
from pipeline_eval.counts.model import CHAMPION, Cell, Counts, ScoreKey
from pipeline_eval.counts.slices import ByValue
from pipeline_eval.counts.tally import CostSums, Tally
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.rules.decide import Measured, Reference, decide
from pipeline_eval.rules.judge import Judge
from pipeline_eval.rules.parse import parse_rule
from pipeline_eval.rules.rule import Bound
from pipeline_eval.rules.terms import targets

ROWS, PREVALENCES = (20, 100, 1_000, 10_000, 100_000), (0.01, 0.1, 0.5)
BATCH, MOST_DRAWS, POWER_DRAWS, SLICES, RUNS = 200, 3_000, 800, 100, 200
BY = (ByValue("draw"),)
MISS, ALARM = 10, 1  # The costs of the two errors. As a column, that of a miss is log-normal with this mean.


def mean_cost(actual, predicted, sample_weight):
    return sample_weight @ (MISS * (actual > predicted) + ALARM * (actual < predicted))


def calibration_error(actual, score, sample_weight):
    return np.abs(np.bincount(np.ceil(score * 10).astype(int), sample_weight * (actual - score))).sum()


def recall_at_fpr(actual, score, sample_weight):
    fpr, recall, _ = sk.roc_curve(actual, score, sample_weight=sample_weight, drop_intermediate=False)
    return recall[fpr <= 0.05].max()


def precision_at_recall(actual, score, sample_weight):
    precision, recall, _ = sk.precision_recall_curve(actual, score, sample_weight=sample_weight)
    return precision[recall >= 0.8].max()


TRUTH = {
    "recall": sk.recall_score,
    "precision": sk.precision_score,
    "accuracy": sk.accuracy_score,
    "f1": sk.f1_score,
    "f2": partial(sk.fbeta_score, beta=2),
    "mcc": sk.matthews_corrcoef,
    "kappa": sk.cohen_kappa_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "macro_f1": partial(sk.f1_score, average="macro"),
    "macro_precision": partial(sk.precision_score, average="macro"),
    "weighted_precision": partial(sk.precision_score, average="weighted"),
    "weighted_f1": partial(sk.f1_score, average="weighted"),
    "cost": mean_cost,
    "roc_auc": sk.roc_auc_score,
    "average_precision": sk.average_precision_score,
    "log_loss": sk.log_loss,
    "brier": sk.brier_score_loss,
    "ece": calibration_error,
    "recall_at_fpr(5%)": recall_at_fpr,
    "precision_at_recall(80%)": precision_at_recall,
}
SCORED = list(TRUTH)[-7:]


@dataclass
class Population:
    """Each kind of row: its chance of being drawn, its class, and what the model and the champion say of it."""

    chance: np.ndarray
    actual: np.ndarray
    ours: np.ndarray
    theirs: np.ndarray | None = None
    weight: np.ndarray | None = None
    cost_column: bool = False

    def truth(self, name):
        share = self.chance if self.weight is None else self.chance * self.weight
        measure = partial(TRUTH[name], self.actual, sample_weight=share / share.sum())
        return measure(self.ours) - (0 if self.theirs is None else measure(self.theirs))

    def evidence(self, random, rows, draws):
        """Samples of this many rows, each as one slice."""
        scored = self.ours.dtype == float
        cells, bins = {}, defaultdict(dict)
        for at, counts in enumerate(random.multinomial(rows, self.chance / self.chance.sum(), draws)):
            if scored:
                cells[str(at),] = self._scored(counts, (str(at),), bins)
            else:
                cells[str(at),] = {
                    self._cell(k): self._tally(k, int(counts[k]), random) for k in np.flatnonzero(counts)
                }
        whole = {cell: tally for own in cells.values() for cell, tally in own.items()}  # Only its labels are read.
        counts = Counts(
            {(): {(): whole}, BY: cells}, dict(bins), 1 if self.theirs is None else 2, ("loss",) * self.cost_column
        )
        costs = {("1", "0"): "loss" if self.cost_column else Fraction(MISS), ("0", "1"): Fraction(ALARM)}
        policy = LabelPolicy("1", tuple(map(str, np.unique(self.actual))))
        return Evidence(counts, policy, costs if len(policy.classes) == 2 else {})

    def _cell(self, k):
        return Cell(
            str(self.actual[k]), tuple(str(model[k]) for model in (self.ours, self.theirs) if model is not None)
        )

    def _tally(self, k, n, random):
        weight = 1 if self.weight is None else float(self.weight[k])
        loss = MISS * random.lognormal(-0.5, 1, n * self.actual[k]) if self.cost_column else None
        return Tally(n, n * weight, n * weight**2, () if loss is None else (CostSums(loss.sum(), loss @ loss, 0),))

    def _scored(self, counts, values, bins):
        """Adds a sample's bins, and gives its cells. No rule here looks at the cutoff, so every score is under it."""
        columns, cells = [model for model in (self.ours, self.theirs) if model is not None], {}
        for label in (0, 1):
            seen = np.flatnonzero(counts * (self.actual == label))
            if len(seen):
                cell, n = Cell(str(label), (False,) * len(columns)), counts[seen]
                cells[cell] = Tally(*[int(n.sum())] * 3)
                for models in [(0,)] if self.theirs is None else [(0,), (1,), (0, 1)]:
                    ends = [columns[model][seen] for model in models for _ in range(2)]
                    table = np.column_stack([*ends, n, n, n])
                    bins[ScoreKey(BY, models)].setdefault(values, {})[cell] = ScoreBins(table, len(models))
        return cells


def table(kinds, **more):
    return Population(*map(np.array, zip(*kinds, strict=True)), **more)


def binary(prevalence, recall=0.8, fpr=0.05, **more):
    chances = (1 - prevalence) * (1 - fpr), (1 - prevalence) * fpr, prevalence * (1 - recall), prevalence * recall
    return table([(chance, *cell) for chance, cell in zip(chances, product((0, 1), repeat=2), strict=True)], **more)


def downsampled(prevalence):
    """One negative row in 20 is kept, with weight 20. The prevalence is that of the sample."""
    return binary(prevalence, fpr=0.01, weight=np.array([20, 20, 1, 1]))


def classes(prevalence, count, recall=0.8):
    """The rarest class has 2 / count times the prevalence. Each class is mistaken for its two neighbours."""
    shares = np.r_[prevalence * 2 / count, np.full(count - 1, (1 - prevalence * 2 / count) / (count - 1))]
    moves = {0: recall, 1: (1 - recall) * 0.7, -1: (1 - recall) * 0.3}
    return table([(shares[a] * p, a, (a + move) % count) for a in range(count) for move, p in moves.items()])


def challenged(population, broke=0.04, fixed=0.1):
    """The population's model as champion. The new one breaks some of its right answers, and fixes some wrong ones."""
    kinds, count = defaultdict(float), population.actual.max() + 1
    for chance, actual, theirs in zip(population.chance, population.actual, population.ours, strict=True):
        change, other = (broke, (actual + 1) % count) if theirs == actual else (fixed, actual)
        kinds[actual, other, theirs] += chance * change
        kinds[actual, theirs, theirs] += chance * (1 - change)
    return table([(chance, *cell) for cell, chance in kinds.items()])


def scores(prevalence, apart=2.0, hidden=0.0, stray=0.0, bold=1.0, paired=False):
    """Normal margins, `apart` between the classes, which `bold` miscalibrates.

    `hidden` positives look like negatives, and `stray` negatives like positives.
    """
    margins = np.linspace(-4, 4 + apart, 80 if paired else 500)
    noises = np.linspace(-1, 1, 7) if paired else [0]
    density = (
        (1 - prevalence) * (stray * norm.pdf(margins - apart) + (1 - stray) * norm.pdf(margins)),
        prevalence * (hidden * norm.pdf(margins) + (1 - hidden) * norm.pdf(margins - apart)),
    )

    def score(margin):
        return expit(bold * apart * (margin - apart / 2) + math.log(prevalence / (1 - prevalence)))

    kinds = [
        (chance * norm.pdf(noise * 2), label, score(margin + noise), *[score(margin)] * paired)
        for label in (0, 1) for noise in noises for margin, chance in zip(margins, density[label], strict=True)
    ]  # fmt: skip
    return table(kinds)


INDEXES = ["mcc", "kappa", "balanced_accuracy", "macro_f1"]
POPULATIONS = {
    "two classes": (binary, ["f1", "f2", *INDEXES, "cost"]),
    "two classes, few errors": (partial(binary, recall=0.97, fpr=0.002), ["f2", "mcc", "macro_f1", "cost"]),
    "two classes, even errors": (partial(binary, recall=0.88, fpr=0.12), ["mcc", "weighted_precision"]),
    "cost column": (partial(binary, cost_column=True), ["cost"]),
    "weights": (downsampled, ["precision", "f1", "mcc", "cost"]),
    "5 classes": (partial(classes, count=5), [*INDEXES, "macro_precision", "weighted_f1"]),
    "30 classes": (partial(classes, count=30), ["balanced_accuracy", "macro_f1"]),
    "scores": (partial(scores, bold=0.8), SCORED),
    "scores, few errors": (partial(scores, apart=3.5, hidden=0.03, bold=1.3), SCORED),
    "scores, stray negatives": (partial(scores, apart=6.0, stray=0.03), ["roc_auc", "average_precision"]),
    "paired": (lambda p: challenged(binary(p)), ["recall", "accuracy", "precision", "f1", "mcc", "cost"]),
    "paired, only worse": (lambda p: challenged(binary(p), 0.02, 0), ["recall", "accuracy", "f1"]),
    "paired, only better": (lambda p: challenged(binary(p), 0, 0.1), ["recall", "accuracy"]),
    "paired, 5 classes": (lambda p: challenged(classes(p, 5)), ["macro_f1"]),
    "paired scores": (partial(scores, paired=True), SCORED),
}
MANY_SLICES = [
    ("two classes", "mcc"), ("cost column", "cost"), ("weights", "precision"), ("scores", "roc_auc"),
    ("paired, only worse", "accuracy"),
]  # fmt: skip


def rule_of(name, limit, paired, inside=0.0):
    """The rule that a model whose true value is `limit` meets by `inside`."""
    rule = parse_rule(f"{name} <= 0.5")._replace(confidence=Fraction(95, 100), by=BY)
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
    paired, truth = population.theirs is not None, {name: population.truth(name) for name in names}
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
            rule = rule_of(name, truth[name], paired)
            cases = list(measure(rule, evidence))
            gaps[name] += [float(own.value.number - (to.value.number if to else 0)) for own, to in filter(None, cases)]
            on_limit[name] += statuses(rule, cases) if size else []
            inside[name] += statuses(rule_of(name, truth[name], paired, 3 * np.std(gaps[name])), cases) if power else []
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
            enough = min((at for at in power if rarest(make(at[1])) * at[0] >= 999), key=power.get)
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


def rarest(population):
    return np.bincount(population.actual, population.chance).min() / population.chance.sum()


def chance_of(status, n, rate, limit, checks=1):
    """The exact chance of `pass` or `fail` for `recall >= limit`, with n positives and this true recall."""
    rule = rule_of("recall", limit, paired=False)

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
        rule, runs = rule_of(name, population.truth(name), population.theirs is not None), []
        for _ in range(RUNS):
            checks = Judge(population.evidence(random, 500, SLICES), date.min).checks(rule)
            runs.append(any(check.status == "fail" for check in checks))
        met &= share(runs, True) <= 0.05
        print(f"| {title} | `{name}` | {shown(runs, True)} |", flush=True)
    return met


def main(arguments):
    warnings.filterwarnings("ignore", module="sklearn")
    words = [word for word in arguments if word != "-v"] or POPULATIONS
    chosen = {title: own for title, own in POPULATIONS.items() if title in words}
    met = []
    for section in (exact_table, partial(simulated_table, chosen, "-v" in arguments), partial(slices_table, chosen)):
        met.append(section())
        print()
    print(
        f"Wrong verdicts are {'within' if all(met) else 'over'} their targets. CPU time: {time.process_time():.0f} s."
    )
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
