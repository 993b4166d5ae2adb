"""Populations with a score for each class, or with several labels a row. The gate's own query counts their samples."""

from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import product

import numpy as np
from populations import Population
from scipy.special import softmax
from scipy.stats import norm
from sklearn import metrics as sk

import pipeline_eval as pe
from pipeline_eval.config.settings import validate
from pipeline_eval.counting import views
from pipeline_eval.counting.run import CountRun, gate_session
from pipeline_eval.engines.connect import connect

# Scores are counted exactly, since the tolerance of bins would hide bounds that are too narrow.
views.MOST_EXACT = 0


def top_class_error(actual, scores, sample_weight):
    top, right = scores.max(axis=1), scores.argmax(axis=1) == actual
    return np.abs(np.bincount(np.ceil(top * 10).astype(int), sample_weight * (right - top))).sum()


OF_CLASSES = {
    "log_loss": sk.log_loss,
    "brier": sk.brier_score_loss,
    "ece": top_class_error,
    "macro_roc_auc": partial(sk.roc_auc_score, multi_class="ovr"),
    "macro_average_precision": sk.average_precision_score,
}
OF_LABELS = {
    "micro_f1": partial(sk.f1_score, average="micro"),
    "micro_precision": partial(sk.precision_score, average="micro"),
    "hamming_loss": sk.hamming_loss,
    "macro_f1": partial(sk.f1_score, average="macro"),
    "weighted_recall": partial(sk.recall_score, average="weighted"),
}


@dataclass
class Wide(Population):
    """Each model has a column for each class. So has `actual`, if rows have several labels."""

    @property
    def multilabel(self):
        return self.actual.ndim > 1

    def rule(self, name):
        return self._settings({}, [name]).rules[0]

    def rarest(self):
        return (self.chance @ self.actual).min() / self.chance.sum() if self.multilabel else super().rarest()

    def truth(self, name):
        known = OF_LABELS if self.multilabel else OF_CLASSES
        measure = partial(known[name], self.actual, sample_weight=self.chance / self.chance.sum())
        return measure(self.ours) - (0 if self.theirs is None else measure(self.theirs))

    def evidence(self, random, rows, draws):
        counts = random.multinomial(rows, self.chance / self.chance.sum(), draws)
        draw, kind = np.nonzero(counts)
        table = {"draw": draw, "n": counts[draw, kind]} | ({} if self.multilabel else {"a": self.actual[kind]})
        for prefix, values in {"a": self.actual, "p": self.ours, "c": self.theirs}.items():
            if np.ndim(values) > 1:
                table |= {f"{prefix}{at}": column[kind] for at, column in enumerate(values.T)}
        settings = self._settings(table, OF_LABELS if self.multilabel else OF_CLASSES)
        request = settings.request(datetime.now(UTC))
        with closing(connect(*request.sources)) as engine, gate_session(engine, request):
            return CountRun(engine, request).count(settings.evidence)

    def _settings(self, table, names):
        output, paired = "predicted" if self.multilabel else "scores", self.theirs is not None
        keys = {"actual": "a*", "multilabel": True} if self.multilabel else {"actual": "a"}
        keys |= {output: "p*", "champion": {output: "c*"} if paired else None, "count": "n", "confidence": "95%"}
        rules = [f"{name} <= {'champion' if paired else 0.5} by draw" for name in names]
        return validate(pe.Gate(table or {"a": [0]}, rules=rules, **keys).raw)


def wide(kinds):
    return Wide(*map(np.array, zip(*kinds, strict=True)))


def class_scores(prevalence, paired=False):
    """Three classes, of which the rarest has 2/3 of the prevalence. The new model's margins are bolder and noisier."""
    rarest, steps = prevalence * 2 / 3, np.linspace(-2, 2, 4)
    shares = np.array([rarest, (1 - rarest) / 2, (1 - rarest) / 2])
    kinds = []
    for actual, *noise in product(range(3), steps, steps + 0.1, steps + 0.25):
        margins = 1.5 * (np.array(noise) + 1.5 * np.eye(3)[actual]) + np.log(shares)
        for slip in ([-0.4, 0, 0], [0.4, 0, 0]) if paired else ([0, 0, 0],):
            models = [softmax(1.3 * margins + slip), *[softmax(margins)] * paired]
            kinds.append((shares[actual] * norm.pdf(noise).prod(), actual, *models))
    return wide(kinds)


def labels(prevalence, paired=False):
    """Three labels that go together. A tenth of the rows are hard, and most errors of all labels are in those."""
    kinds, sets = [], np.array(list(product((0, 1), repeat=3)))

    def chance(bits, rates):
        return np.where(bits, rates, 1 - np.array(rates)).prod()

    for actual, *models in product(sets, repeat=2 + paired):
        of_labels = sum(chance(actual, np.array([prevalence, 0.3, 0.4]) * times) for times in (0.2, 1.8))
        of_errors = sum(
            share * np.prod([chance(model != actual, rate * (0.3 + actual)) for model in models])
            for share, rate in ((0.9, 0.03), (0.1, 0.6))
        )
        kinds.append((of_labels * of_errors, actual, *models))
    return wide(kinds)
