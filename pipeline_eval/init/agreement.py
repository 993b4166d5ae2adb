"""How well a model's column agrees with a column of labels: 1 at best, 0 by chance, and less if it is reversed."""

import math
from collections import Counter

from pipeline_eval.init.first_rows import Spread
from pipeline_eval.init.profile import Profile, comparable


def of_labels(actual: Profile, predicted: Profile) -> float:
    """Cohen's kappa, which gives nothing for agreeing on a common class by chance."""
    ones: Counter[str] = Counter()
    others: Counter[str] = Counter()
    same = 0
    for first, second, rows in actual.first_rows.pairs(actual.ref, predicted.ref):
        if (one := comparable(first)) and (other := comparable(second)):
            ones[one] += rows
            others[other] += rows
            same += rows * (one == other)
    total, chance = ones.total(), sum(rows * others[label] for label, rows in ones.items())
    return (same * total - chance) / (total**2 - chance) if total**2 > chance else 0


def of_scores(actual: Profile, score: Profile, label: str) -> float:
    """How much higher one class scores than the rest, as a share of the scores' span. A rare class counts for less."""
    own, rest = _sides(actual, score, label)
    if not (own and rest and (width := max(own.high, rest.high) - min(own.low, rest.low))):
        return 0
    found = (own.mean - rest.mean) / width * 2 * math.sqrt(own.rows * rest.rows) / (own.rows + rest.rows)
    return found if math.isfinite(found) else 0


def class_above_cutoff(labels: Profile, score: Profile) -> str | None:
    """If some cutoff on a score gives exactly the labels of a column with two classes, the class above it."""
    if labels.distinct > 4 or len(labels.labels) != 2 or score.distinct <= 2 or not score.span:
        return None
    sides = {label: _sides(labels, score, label) for label in labels.labels}
    return next((label for label, (own, rest) in sides.items() if own and rest and own.low >= rest.high), None)


def _sides(labels: Profile, score: Profile, label: str) -> tuple[Spread | None, Spread | None]:
    """The scores of one class, and those of the rest."""
    found = [(comparable(value), spread) for value, spread in labels.first_rows.spreads(score.ref, labels.ref)]
    own = [spread for value, spread in found if value == label]
    return _together(own), _together([spread for value, spread in found if value not in (label, None)])


def _together(parts: list[Spread]) -> Spread | None:
    if not (rows := sum(part.rows for part in parts)):
        return None
    mean = sum(part.rows * part.mean for part in parts) / rows
    return Spread(rows, min(part.low for part in parts), mean, max(part.high for part in parts))
