"""Populations of two or more classes with known metrics, from which the calibration run draws its samples."""

import math
from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import product

import numpy as np
from scipy.special import expit
from scipy.stats import norm
from sklearn import metrics as sk

from pipeline_eval.counts.bins import ScoreBins
from pipeline_eval.counts.labels import LabelPolicy
from pipeline_eval.counts.model import Cell, Counts, ScoreKey
from pipeline_eval.counts.slices import ByValue
from pipeline_eval.counts.tally import CostSums, Tally
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.rules.parse import parse_rule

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


def recall_at_precision(actual, score, sample_weight):
    precision, recall, _ = sk.precision_recall_curve(actual, score, sample_weight=sample_weight)
    return recall[precision >= 0.7].max()


def hits_in_top_tenth(actual, score, sample_weight):
    """Among equal scores, the negatives come first."""
    order = np.lexsort((actual, -score))
    return np.interp(0.1, *(np.append(0, each[order].cumsum()) for each in (sample_weight, sample_weight * actual)))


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
    "linear_kappa": partial(sk.cohen_kappa_score, weights="linear"),
    "quadratic_kappa": partial(sk.cohen_kappa_score, weights="quadratic"),
    "mae": sk.mean_absolute_error,
    "cost": mean_cost,
    "roc_auc": sk.roc_auc_score,
    "average_precision": sk.average_precision_score,
    "log_loss": sk.log_loss,
    "brier": sk.brier_score_loss,
    "ece": calibration_error,
    "recall_at_fpr(5%)": recall_at_fpr,
    "precision_at_recall(80%)": precision_at_recall,
    "recall_at_precision(70%)": recall_at_precision,
    "precision_at_top(10%)": lambda *rows, sample_weight: 10 * hits_in_top_tenth(*rows, sample_weight),
    "recall_at_top(10%)": lambda actual, score, sample_weight: (
        hits_in_top_tenth(actual, score, sample_weight) / (sample_weight @ actual)
    ),
}
SCORED, BUDGETS = list(TRUTH)[-10:-3], list(TRUTH)[-3:]


@dataclass
class Population:
    """Each kind of row: its chance of being drawn, its class, and what the model and the champion say of it."""

    chance: np.ndarray
    actual: np.ndarray
    ours: np.ndarray
    theirs: np.ndarray | None = None
    weight: np.ndarray | None = None
    cost_column: bool = False

    def rule(self, name):
        return parse_rule(f"{name} <= 0.5")

    def rarest(self):
        """The share of the smallest class."""
        return np.bincount(self.actual, self.chance).min() / self.chance.sum()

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
