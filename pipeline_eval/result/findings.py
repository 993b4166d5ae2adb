"""What the headline figures hide, in sentences."""

from collections.abc import Iterator, Mapping, Sequence
from heapq import nlargest

from pipeline_eval.counts.slices import ByPeriod
from pipeline_eval.formatting import amount, figure, plural
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.result.model import Comparison, Confusion, Estimate, Finding, SliceFigures
from pipeline_eval.rules.rule import slice_name

_SHOWN = 3


def _percent(value: float | None) -> str:
    return figure(value or 0, percent=True)


def window_findings(evidence: Evidence, part: ByPeriod, whole: Sequence[str]) -> Iterator[Finding]:
    """Says so if some of the window's whole days or months have no rows."""
    seen = {name for (name,) in evidence.slices((part,))}
    if seen and (empty := [name for name in whole if name not in seen]):
        more = f" and {len(empty) - _SHOWN:,} more" if len(empty) > _SHOWN else ""
        covered = f"{len(whole) - len(empty):,} of {plural(len(whole), part.period)}"
        yield Finding(
            "window",
            f"Rows cover only part of the window: {covered}. There are none for {', '.join(empty[:_SHOWN])}{more}.",
        )


def score_findings(evidence: Evidence, metrics: Mapping[str, Estimate]) -> Iterator[Finding]:
    """Says so if the scores put the other class first, beyond noise."""
    auc = metrics.get("roc_auc")
    if auc and auc.high is not None and auc.high < 0.5:
        yield Finding(
            "reversed",
            f"The scores seem to be those of the other class: rows of {evidence.labels.positive} score lower than the"
            f" rest (ROC AUC {figure(auc.value or 0, percent=False)}). Check `score` and `positive`.",
        )


def findings(
    evidence: Evidence,
    confusions: Sequence[Confusion] | None,
    slices: Sequence[SliceFigures],
    champion: Comparison | None,
) -> Iterator[Finding]:
    """`confusions` is None for a result without a confusion matrix."""
    matrix = evidence.whole.matrix()
    if not matrix.total:
        return
    commonest = max(evidence.labels.classes, key=lambda label: matrix.actual.get(label, 0), default="")
    if confusions is not None and matrix.correct <= matrix.actual[commonest]:
        ours, trivial = (_percent(right / matrix.total) for right in (matrix.correct, matrix.actual[commonest]))
        yield Finding("majority", f"Accuracy ({ours}) is no better than always predicting {commonest} ({trivial}).")
    if len(evidence.labels.classes) > 2 and confusions:
        pairs = (
            f"{c.actual} as {c.predicted} ({amount(c.amount)}, {_percent(c.rate)} of {c.actual})"
            for c in confusions[:_SHOWN]
        )
        yield Finding("confusion", f"The commonest errors predict {'; '.join(pairs)}.")
    for worse in nlargest(_SHOWN, (each for each in slices if each.worse), key=lambda each: each.error_share or 0):
        rows, errors = _percent(worse.rows / evidence.whole.rows), _percent(worse.error_share)
        yield Finding(
            "slice",
            f"{slice_name(worse.slice)} is worse than the rest beyond noise:"
            f" {_percent(worse.metrics['error_rate'].value)} of it is wrong. It has {rows} of the rows and {errors} of"
            " all errors.",
        )
    if champion and champion.changes:
        fixed, broke, p_value = champion.changes
        noise = "more than noise" if p_value < 0.05 else "within noise"
        shown = "< 0.001" if p_value < 0.001 else f"= {p_value:.2g}"
        yield Finding(
            "champion",
            f"Against the champion, the model fixed {plural(fixed, 'row')} and broke {broke:,}."
            f" The difference is {noise} (McNemar's exact p {shown}).",
        )
