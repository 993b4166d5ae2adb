"""Bounds for any function of a confusion matrix: a seeded Bayesian bootstrap over its cells.

Each cell's count is redrawn from a gamma distribution. For the lower bound one more row is put where it lowers the
metric most, and for the upper bound where it raises it most. For a proportion that gives Clopper-Pearson's interval.
"""

from collections.abc import Collection, Hashable, Mapping, Sequence
from functools import cache
from itertools import combinations, product
from typing import Any

from pipeline_eval.arrays import Array, np
from pipeline_eval.counts.tally import effective_size
from pipeline_eval.metrics.bounds.intervals import Tail, z_score
from pipeline_eval.metrics.matrix import Matrix
from pipeline_eval.metrics.metric import Metric, Resampled

# The weight and squared weight of the rows with each actual label, prediction and, in a pair, champion's prediction.
CellWeights = Mapping[tuple[Any, ...], Sequence[float]]
MOST_CELLS = 50_000
_DRAWS = 512
_FEW_CELLS = 128
_SMALL_CLASS = 10
_UNSEEN = ""


@cache
def _few_normals() -> Array:
    """Normal draws with no correlation between rows, which leaves little error from the seed."""
    even = np.array([z_score((at + 0.5) / _DRAWS) for at in range(_DRAWS)])
    drawn = np.random.default_rng(0).permuted(np.tile(even, (_FEW_CELLS, 1)), axis=1)
    return np.asarray(np.linalg.solve(np.linalg.cholesky(drawn @ drawn.T / _DRAWS), drawn))


def _gammas(weights: Array, squares: Array) -> Array:
    """Draws with these means and variances, as cubes of normal ones (Wilson-Hilferty)."""
    size = len(weights)
    normals = _few_normals()[:size] if size <= _FEW_CELLS else np.random.default_rng(0).normal(size=(size, _DRAWS))
    spread = (squares / weights**2 / 9)[:, None]
    roots = np.maximum(normals * np.sqrt(spread) + (1 - spread), 0.01)
    return np.asarray(roots * roots * roots * weights[:, None])


def cell_tails(
    metric: Metric, cells: CellWeights, value: float, factor: float | None, steps: Mapping[Any, int]
) -> tuple[Tail, Tail]:
    """The lower and upper tail of a metric or, given a factor, of the metric less that many times the champion's.

    For a metric of one class, the cells' labels are True and False.
    """
    binary = metric.scope != "matrix"
    method = metric.bounds if isinstance(metric.bounds, Resampled) else Resampled()

    def statistic(entries: list[tuple[tuple[Any, ...], Any]]) -> Array:
        total = np.zeros(1)
        for model, times in [(1, 1.0)] if factor is None else [(1, 1.0), (2, -factor)]:
            matrix = Matrix(((labels[0], labels[model], amount) for labels, amount in entries), steps)
            total = total + times * np.true_divide(*metric.formula(matrix.binary(True, True) if binary else matrix))
        return total

    filled = [labels for labels, tally in cells.items() if all(tally)]
    filled.sort(key=lambda labels: [(label is not None, label) for label in labels])  # The same on every engine.
    weights, squares = np.array([cells[labels] for labels in filled], float).T
    classes: dict[Hashable, list[float]] = {}
    for labels in filled:
        sums = classes.setdefault(labels[0], [0, 0])
        sums[:] = sums[0] + cells[labels][0], sums[1] + cells[labels][1]

    sizes = {name: effective_size(*sums) for name, sums in classes.items()}
    if method.extremes:
        sensitive = method.extremes(Matrix(((labels[0], label, 1) for labels in filled for label in labels[1:]), steps))
    else:
        sensitive = [True, False] if binary else _sensitive(filled, sizes)
    spare = list(product(sensitive, repeat=2 + (factor is not None)))
    usual = weights.sum(), squares.sum()
    rows = np.array([square / weight for weight, square in (classes.get(labels[0], usual) for labels in spare)])
    placings = rows[:, None] * _placings(len(sensitive), paired=factor is not None)
    hidden = _hidden_variance(method, sizes.values(), value * (1 - value) if factor is None else 0.25)
    with np.errstate(all="ignore"):
        effects = statistic([*zip(filled, weights.tolist(), strict=True), *zip(spare, placings, strict=True)])
        drawn = _gammas(np.append(1, weights), np.append(1, squares))
        tails = []
        for sign in (-1, 1):
            at = int(np.fmax(sign * effects, -np.inf).argmax())
            adverse = [(spare[cell], drawn[0] * placings[cell, at]) for cell in placings[:, at].nonzero()[0]]
            entries = [*adverse, *zip(filled, drawn[1:], strict=True)]
            tails.append(_tail(sign * (statistic(entries) - value), float(sign * (effects[at] - value)), hidden))
    if factor is None and method.counts_predicted and _sparse(sizes):
        # A class that is only predicted counts as 0, but with rows of its own it may be as good as the others.
        missed = len({labels[1] for labels in filled} - sizes.keys())
        tails[1] = tails[1]._replace(bias=tails[1].bias + value * missed / len(sizes))
    return tails[0], tails[1]


@cache
def _placings(classes: int, *, paired: bool) -> Array:
    """A column for each way to share one row among the cells: all in one, or half in an error and half in its reverse.

    A curved metric can suffer more from errors in both directions than from as many in one.
    """
    if paired:
        return np.eye(classes**3)
    whole = np.eye(classes**2)
    halves = [(whole[a * classes + b] + whole[b * classes + a]) / 2 for a, b in combinations(range(classes), 2)]
    return np.column_stack([whole, *halves])


def _hidden_variance(method: Resampled, sizes: Collection[float], spread: float) -> float:
    """The variance that resampling misses in an average over small classes, too many for one row to cover."""
    if len(sizes) > 2 and method.equal_classes:
        return spread * sum(2 / (n * (n + 1)) for n in sizes) / len(sizes) ** 2
    return 0.0


def _tail(outward: Array, effect: float, hidden: float) -> Tail:
    """The tail with the moments of these draws, in which the adverse row has about this effect.

    Whatever else moves their mean shows the bias of a curved metric, which is only ever allowed to widen the bounds.
    """
    mean = float(outward.sum()) / _DRAWS
    around = outward - mean
    variance, third = float(around @ around) / _DRAWS, float(around * around @ around) / _DRAWS
    adverse = min(max(effect, 0), variance**0.5)
    variance -= adverse**2
    most = 3 * abs(variance) ** 1.5  # What is left of the third moment must go with what is left of the variance.
    third = min(max(third - 2 * adverse**3, -most), most)
    return Tail(variance + hidden, third, adverse, effect - adverse + abs(mean - effect))


def _sensitive(filled: list[tuple[Any, ...]], sizes: dict[Hashable, float]) -> list[Hashable]:
    """The classes among which one more row matters most: the two rarest, the commonest, and perhaps an unseen one."""
    ranked = sorted(sizes, key=sizes.__getitem__)
    if len(ranked) == 1:
        return [*ranked, next((labels[1] for labels in filled if labels[1] not in sizes), _UNSEEN)]
    return list(dict.fromkeys([*ranked[:2], ranked[-1], *([_UNSEEN] if _sparse(sizes) else [])]))


def _sparse(sizes: dict[Hashable, float]) -> bool:
    """Whether most classes have so few rows that another may have been missed."""
    return len(sizes) > 2 and sorted(sizes.values())[len(sizes) // 2] < _SMALL_CLASS
