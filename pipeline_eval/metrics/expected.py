"""The counts to expect of rows without labels, if their scores mean what they meant in rows with labels."""

from collections.abc import Callable, Mapping

from pipeline_eval.arrays import Array, np
from pipeline_eval.counts.bins import ScoreBins
from pipeline_eval.counts.clusters import CLUSTER
from pipeline_eval.counts.model import ABSTAINED, CANDIDATE, Cell, Counts, ScoreKey
from pipeline_eval.counts.slices import Grouping
from pipeline_eval.counts.tally import Tally, add_tally
from pipeline_eval.metrics.evidence import Evidence, Slices
from pipeline_eval.metrics.scores import Ranking
from pipeline_eval.metrics.slice_counts import SliceCounts


def expected_evidence(judged: Evidence, latest: Counts) -> Evidence | None:
    """The latest rows, each shared between the two classes by its chance of being positive.

    It has the groupings whose scores were counted. None unless the judged rows have scores of exactly two classes.
    """
    scores, classes = judged.whole.scores(CANDIDATE), set(judged.whole.matrix().actual)
    if not (scores and scores.ranking.has_both_classes and len(classes) == 2 and latest.whole_bins()):
        return None
    chance = _calibrated(scores.ranking)
    slices: dict[Grouping, Slices] = {
        key.grouping: {values: _expected(judged, by_cell, chance) for values, by_cell in table.items()}
        for key, table in latest.bins.items()
        if key == ScoreKey(key.grouping) and CLUSTER not in key.grouping
    }
    return judged.with_slices(slices)


def _calibrated(ranking: Ranking) -> Callable[[Array], Array]:
    """The chance that a row with some score is positive: the rising curve that fits best (isotonic regression)."""
    from scipy.optimize import isotonic_regression

    weights = ranking.hits + ranking.alarms
    scores, hits, weights = (values[weights > 0][::-1] for values in (ranking.scores, ranking.hits, weights))
    fitted = isotonic_regression(hits / weights, weights=weights).x
    return lambda at: np.interp(at, scores, fitted)


def _expected(judged: Evidence, by_cell: Mapping[Cell, ScoreBins], chance: Callable[[Array], Array]) -> SliceCounts:
    context = judged.context._replace(weighted=True, clustered=False, clusters=None, sample=None)
    positive, (negative,) = context.positive, judged.whole.matrix().actual.keys() - {context.positive}
    counts = SliceCounts(context)
    for cell, bins in by_cell.items():
        predicted = judged.predicted_class(cell)
        share = chance(bins.low() / 2 + bins.high() / 2)
        for actual, of_class in ((positive, share), (negative, 1 - share)) if predicted else ():
            part = bins._replace(table=np.column_stack([bins.low(), bins.high(), bins.sums * of_class[:, None]]))
            counts.bins.setdefault((CANDIDATE,), []).append((Cell(actual, (predicted,)), part))
            if predicted != ABSTAINED:
                add_tally(counts.cells, Cell(actual, (predicted,)), Tally.from_flat(part.sums.sum(0).tolist()))
    return counts
