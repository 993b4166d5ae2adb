"""What the headline figures hide, in sentences."""

from collections.abc import Iterator, Mapping, Sequence
from heapq import nlargest

from pipeline_eval.counts.slices import ByPeriod
from pipeline_eval.formatting import amount, figure, plural
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.slice_counts import Context
from pipeline_eval.result.model import Changes, Comparison, Confusion, Estimate, Finding, SliceFigures
from pipeline_eval.rules.rule import slice_name

_SHOWN = 3
_LEVEL = 0.05  # A difference with a lower p-value is beyond noise.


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
        unit = "by weight" if evidence.context.weighted else "rows"
        pairs = (
            f"{c.actual} as {c.predicted} ({amount(c.amount)} of {amount(matrix.actual[c.actual])} {unit})"
            for c in confusions[:_SHOWN]
        )
        yield Finding("confusion", f"The commonest errors predict {'; '.join(pairs)}.")
    yield from _worse_slices(evidence, slices)
    if champion and champion.changes:
        yield _against_the_champion(champion.changes, evidence.context, champion.rows)
        yield from () if evidence.context.sample else _behind_the_champion(slices)


def _against_the_champion(changes: Changes, context: Context, rows: int) -> Finding:
    """Under weights or a sample, rows count unequally, so their numbers do not say which model is better."""
    fixed, broke, p_value = changes
    text = (
        f"Of the {plural(rows, 'row')} that both answered, the model gets {fixed:,} right that the champion gets"
        f" wrong, and {broke:,} the other way round."
    )
    if context.sample or context.weighted:
        return Finding("champion", f"{text} Rows differ in weight, so that does not say which model is better.")
    outcome = f"On those rows it is {'better' if fixed > broke else 'worse'} beyond noise"
    outcome = outcome if p_value < _LEVEL else "That difference is within noise"
    shown = "< 0.001" if p_value < 0.001 else f"= {p_value:.2g}"
    return Finding("champion", f"{text} {outcome} (p {shown}).")


def _worse_slices(evidence: Evidence, slices: Sequence[SliceFigures]) -> Iterator[Finding]:
    for worse in nlargest(_SHOWN, (each for each in slices if each.worse), key=lambda each: each.error_share or 0):
        here = worse.metrics[worse.worse_by]
        assert here.term, "Every estimate of a run has its term."
        overall, percent = here.term.value(evidence.whole).number, here.term.metric.kind == "proportion"
        ours, of_all = (figure(value or 0, percent=percent) for value in (here.value, overall))
        is_plain = not here.term.args or here.term.args == (evidence.labels.positive,)
        name = here.term.metric.title if is_plain else worse.worse_by
        yield Finding(
            "slice",
            f"{slice_name(worse.slice)} is worse than the rest beyond noise. {name} is {ours} there, against"
            f" {of_all} over all rows. It has {_percent(worse.rows / evidence.whole.rows)} of the rows.",
        )


def _behind_the_champion(slices: Sequence[SliceFigures]) -> Iterator[Finding]:
    """Gains in one slice can hide losses in another. The test allows for the number of slices."""
    compared = [(each.slice, each.changes) for each in slices if each.changes]
    behind = [(where, c) for where, c in compared if c.broke > c.fixed and c.p_value < _LEVEL / len(compared)]
    for where, (fixed, broke, _) in nlargest(_SHOWN, behind, key=lambda item: item[1].broke - item[1].fixed):
        yield Finding(
            "champion",
            f"For {slice_name(where)} the model is worse than the champion beyond noise. It gets {plural(broke, 'row')}"
            f" wrong that the champion gets right, and {plural(fixed, 'row')} the other way round.",
        )
