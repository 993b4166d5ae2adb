"""Put a run's checks and figures together."""

from collections.abc import Iterator, Sequence

from pipeline_eval.counts.clusters import CLUSTER, NO_CLUSTER
from pipeline_eval.counts.model import CANDIDATE
from pipeline_eval.counts.slices import Grouping
from pipeline_eval.errors import GateError
from pipeline_eval.formatting import plural
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.term import Term
from pipeline_eval.result import summaries
from pipeline_eval.result.curves import class_curves, curves, top_class_calibration
from pipeline_eval.result.cutoff_advice import advice
from pipeline_eval.result.diagnoses import diagnoses
from pipeline_eval.result.estimates import estimates
from pipeline_eval.result.findings import findings, score_findings
from pipeline_eval.result.matrix import MatrixCells
from pipeline_eval.result.model import Evaluation, Run
from pipeline_eval.result.slice_figures import slice_figures
from pipeline_eval.rules.judge import MOST_CHECKS, Judge
from pipeline_eval.rules.rule import EVERY, Check, Rule, slice_name
from pipeline_eval.rules.terms import targets
from pipeline_eval.rules.verdict import verdict_of


def evaluation(
    name: str,
    run: Run,
    judge: Judge,
    rules: Sequence[Rule],
    groupings: Sequence[Grouping],
    cutoff: float | None,
    predicts: Sequence[bool],
) -> Evaluation:
    """The result of some rules. Without any, it has figures and no verdict.

    `cutoff` is the model's, if it has a single one. `predicts` says of each model whether it has predictions at all.
    """
    evidence = judge.evidence
    checks: list[Check] = []
    for position, rule in enumerate(rules):
        checks += judge.checks(rule, position)
        if len(checks) > MOST_CHECKS:
            raise GateError(
                f"The rules give more than {MOST_CHECKS:,} checks, the most that a gate takes. Use fewer slices."
            )
    checks += judge.absent_slices() if rules else ()
    verdict, reason = (
        verdict_of(checks, judge.gaps) if rules else (None, f"{plural(evidence.whole.rows, 'row')} evaluated")
    )

    named = _named_terms(rules, evidence)
    has_matrix = predicts[CANDIDATE] and not evidence.context.multilabel
    matrix = MatrixCells(evidence.whole.matrix().by_actual, evidence.labels.classes) if has_matrix else MatrixCells()
    confusions = summaries.confusions(evidence, matrix)
    slices = list(slice_figures(evidence, groupings, rules, checks)) if predicts[CANDIDATE] else []
    champion = summaries.comparison(evidence, named, checks, predicts=all(predicts)) if evidence.has_champion else None
    metrics = estimates(evidence, evidence.whole, named, predicts=predicts[CANDIDATE])
    whole, scores = evidence.whole, evidence.whole.scores(CANDIDATE)
    return Evaluation(
        name=name,
        verdict=verdict,
        reason=reason,
        run=run,
        rows=summaries.account(evidence),
        classes=evidence.labels.classes,
        positive=evidence.labels.positive,
        weighted=evidence.context.weighted,
        multilabel=evidence.context.multilabel,
        matrix=matrix,
        metrics=metrics,
        checks=checks,
        diagnoses=diagnoses(judge, rules, checks, predicts),
        gaps=judge.gaps,
        notes=[*_notes(judge, reason), *(note for rule in rules for note in _slips(rule, judge))],
        findings=[
            *score_findings(evidence, metrics),
            *findings(evidence, confusions if matrix else None, slices, champion),
        ],
        confusions=confusions,
        slices=slices,
        champion=champion,
        curves=curves(scores.ranking) if scores else top_class_calibration(whole),
        class_curves=class_curves(whole),
        cutoff=advice(judge, rules, cutoff) if scores and cutoff is not None else None,
        strata=evidence.context.sample.strata if evidence.context.sample else (),
        clusters=evidence.context.clusters,
        counts=evidence.counts,
    )


def _named_terms(rules: Sequence[Rule], evidence: Evidence) -> list[Term]:
    """The terms that rules name, such as f0.5(spam), which the result gives for the whole data too."""
    single = [rule for rule in rules if EVERY not in rule.args]
    return [target.term for rule in single for target in targets(rule, evidence, None) if not target.problem]


def _notes(judge: Judge, reason: str) -> list[str]:
    evidence = judge.evidence
    labels, whole = evidence.labels, evidence.whole
    notes = [*labels.notes, *(f"{gap[0].upper()}{gap[1:]}." for gap in judge.gaps if gap not in reason)]
    if whole.no_actual and labels.no_actual:
        notes.append(f"{plural(whole.no_actual, 'row')} with no actual label counted as {labels.no_actual}.")
    if whole.no_prediction and labels.no_prediction:
        unranked = "; score metrics leave them out" if whole.bins else ""
        notes.append(
            f"{plural(whole.no_prediction, 'row')} with no prediction counted as {labels.no_prediction}{unranked}."
        )
    if evidence.has_champion and (rows := whole.rows - whole.paired().rows):
        notes.append(f"Comparisons with the champion leave out {plural(rows, 'row')} that it did not predict.")
    return [*notes, *_design_notes(evidence)]


def _design_notes(evidence: Evidence) -> Iterator[str]:
    column, context = evidence.design.cluster, evidence.context
    if context.clusters:
        yield f"The rows are in about {plural(context.clusters, 'cluster')} of {column!r}. Every range allows for that."
    lacking = evidence.slices((CLUSTER,)).get((NO_CLUSTER,)) if column else None
    if lacking and lacking.rows:
        yield f"{column!r} is missing in {plural(lacking.rows, 'row')}, which together count as one cluster."
    if context.sample:
        labels, rows = int(context.sample.labels.sum()), int(context.sample.rows.sum())
        yield f"Only a sample has labels: {labels:,} of {plural(rows, 'row')}. Figures are estimates for all the rows."
    elif evidence.design.strata and evidence.whole.cells:
        yield "Every row has a label, so `sampled_by` corrects nothing. It needs the rows that were not reviewed too."


def _slips(rule: Rule, judge: Judge) -> Iterator[str]:
    """What is allowed in a rule, but is more often a slip."""
    if (rule.metric.better, rule.op[0]) in (("lower", ">"), ("higher", "<")):
        yield f"The rule {rule.text!r} passes on worse models, since {rule.metric.better} {rule.metric.name} is better."
    for waiver in judge.idle_waivers(rule):
        yield f"A waiver of {rule.text!r} is for {slice_name(waiver.slice)}, which matches no slice."
