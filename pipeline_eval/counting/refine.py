"""Find where a second pass must count scores more finely, for ROC AUC to be known closely enough."""

from pipeline_eval.arrays import np
from pipeline_eval.metrics.catalog import METRICS
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.scores import Scores
from pipeline_eval.metrics.term import Term
from pipeline_eval.query.dialects import Dialect
from pipeline_eval.query.plan import Refinement

AUC_TOLERANCE = 1e-4
_WORTH_A_BILL = 1e-3  # Where a scan is billed, a tolerance under this is not worth another.
_MOST_RANGES = 256
_PIECES, _FEWEST_PIECES = 30_000, 50
_WIDEST_GAP = 4


def refinements(evidence: Evidence, dialect: Dialect) -> list[Refinement]:
    """A refinement for each model whose score bins are too wide."""
    if evidence.context.sample:  # Its noise is far larger than what bins lose.
        return []
    scores = {model: evidence.whole.scores(model) for model in range(evidence.counts.models)}
    enough = _WORTH_A_BILL if dialect.bills_by_scan else AUC_TOLERANCE
    crowded = {model: _crowded_ranges(each, enough) for model, each in scores.items() if each and not each.exact}
    return [Refinement(model, ranges) for model, ranges in crowded.items() if ranges]


def _crowded_ranges(scores: Scores, enough: float) -> list[tuple[float, float, int]]:
    """Ranges of scores, each with the number of equal pieces to cut it into. Empty if the bins are fine enough."""
    if Term(METRICS["roc_auc"]).on_scores(scores).tolerance <= enough:
        return []
    unordered = scores.unordered()
    # A tied score blurs the wide bin that it lies in, so what is cut is the wide bin.
    crowded = np.flatnonzero((scores.low < scores.high) & (unordered > AUC_TOLERANCE / 2))
    if not len(crowded):
        return []
    crowded = crowded[scores.low[crowded].argsort()]
    low, high = scores.low[crowded], np.maximum.accumulate(scores.high[crowded])
    share = (scores.weights / np.where(scores.positive, scores.ranking.positives, scores.ranking.negatives))[crowded]
    # Neighbours share a range unless the gap between them is wide enough to waste its pieces.
    widths = high - low
    starts = np.flatnonzero(np.append(True, low[1:] - high[:-1] > _WIDEST_GAP * np.minimum(widths[1:], widths[:-1])))
    low, high = low[starts], np.maximum.reduceat(high, starts)
    mass, blur = np.add.reduceat(share, starts), np.add.reduceat(share * unordered[crowded], starts)
    worst = np.argsort(-blur)[:_MOST_RANGES]
    pieces = np.maximum(_PIECES * mass[worst] / mass[worst].sum(), _FEWEST_PIECES).astype(int)
    return list(zip(low[worst].tolist(), high[worst].tolist(), pieces.tolist(), strict=True))
