"""Everything that a run found. Outputs lay this out, and compute nothing more from the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

from pipeline_eval.counts.model import Counts
from pipeline_eval.counts.slices import Grouping
from pipeline_eval.metrics.sample import Stratum
from pipeline_eval.metrics.term import Term
from pipeline_eval.result.causes import Search, Segment, Shift, WrongRows
from pipeline_eval.result.matrix import MatrixCells
from pipeline_eval.rules.rule import Check, Status, Verdict


class _EstimateFields(NamedTuple):
    """The plain values of an estimate, as the JSON has them."""

    value: float | None
    low: float | None = None
    high: float | None = None
    tolerance: float | None = None
    reason: str | None = None


class Estimate(_EstimateFields):
    """A metric's value with its 95% interval, or None with the reason why it is undefined."""

    term: Term | None = None  # What it is the value of. It is no field, so that an estimate serialises as it is.

    def __new__(
        cls,
        value: float | None,
        low: float | None = None,
        high: float | None = None,
        tolerance: float | None = None,
        reason: str | None = None,
        *,
        term: Term | None = None,
    ) -> Self:
        estimate = tuple.__new__(cls, (value, low, high, tolerance, reason))
        estimate.term = term
        return estimate


class RowAccount(NamedTuple):
    """What became of the rows. One that `no_actual` or `no_prediction` counts as a class is also in `evaluated`."""

    total: int = 0
    evaluated: int = 0
    no_actual: int = 0
    no_prediction: int = 0
    immature: int = 0
    repeated_keys: int = 0  # Join keys that more than one prediction has.
    superseded: int = 0  # Rows that `repeats` leaves out.
    abstained: int = 0  # Labelled rows that the model did not answer.
    unmatched_truth: int | None = None  # Rows of the truth that joined nothing, where they were counted.


class Confusion(NamedTuple):
    """One kind of error."""

    actual: str
    predicted: str
    amount: float
    rate: float  # Its share of the actual class.
    cost: float | None
    examples: Sequence[str]  # Ids, only if the gate has `id`.


class Changes(NamedTuple):
    """Rows that only the new model gets right, rows that only the champion does, and McNemar's exact p-value."""

    fixed: int
    broke: int
    p_value: float


class SliceFigures(NamedTuple):
    """The figures that a result shows of each slice."""

    slice: Mapping[str, str | None]
    rows: int
    error_share: float | None  # Its share of all errors.
    worse: bool  # Whether its `worse_by` is worse than that of the other rows, beyond noise.
    metrics: Mapping[str, Estimate]  # `ordered_by`, `error_rate`, and the rates of the positive class.
    changes: Changes | None
    ordered_by: str = "error_rate"  # The metric that the rules care about most in its grouping.
    worse_by: str = "error_rate"  # The same, unless that metric has no test.
    by: Grouping = ()  # What the keys of `slice` name. It is not in the JSON.


class Comparison(NamedTuple):
    """The champion, on the rows that both models predicted."""

    changes: Changes | None  # None if one of the models has no predictions.
    by_class: Mapping[str, Changes]  # By actual class.
    metrics: Mapping[str, Estimate]
    rows: int
    model_metrics: Mapping[str, Estimate] | None  # The new model's on these rows, if they are not all the rows.
    beyond_noise: Mapping[str, bool] = {}  # For each metric that was tested, whether the models surely differ in it.


class Diagnosis(NamedTuple):
    """More on one broken check, which the first three fields name."""

    position: int
    metric: str
    slice: Mapping[str, str | None]
    champion: float | None  # Its value in the slice, on the rows that both predicted. None if it is the reference.
    champion_size: str | None  # What that rests on, such as `21 of 127 rows`.
    confusions: Sequence[Confusion]  # The slice's commonest errors among those that count against the check.


class CalibrationBin(NamedTuple):
    """The rows whose scores lie in one tenth of 0..1."""

    score: float  # The mean score.
    observed: float  # The share of positives.
    share: float  # Its share of all rows.


class Curves(NamedTuple):
    """What each cutoff would give, as points to draw."""

    roc: Sequence[tuple[float, float]]  # fpr, recall
    precision_recall: Sequence[tuple[float, float]]  # recall, precision
    calibration: Sequence[CalibrationBin]  # Empty unless the scores are probabilities.


class CutoffAdvice(NamedTuple):
    """Where else the cutoff could be."""

    cutoff: float  # The one in use.
    passing: Sequence[tuple[float, float]] | None  # Ranges in which all rules would pass. None if that was not tried.
    cheapest: float | None
    cheapest_cost: float | None
    text: str  # Empty if there is nothing to advise.
    cheapest_breaks: Sequence[str] | None = None  # The rules that would not pass there. None if that was not tried.


class Finding(NamedTuple):
    """Something that the headline figures hide."""

    kind: Literal["window", "reversed", "majority", "confusion", "slice", "champion"]
    text: str


class PredictedShare(NamedTuple):
    """The share of the predictions that one class has."""

    predicted: str
    before: float  # In the rows that were judged.
    now: float  # In the latest rows.


class Preview(NamedTuple):
    """An early warning from the latest rows, whose labels have not come. It never changes the verdict."""

    start: str
    end: str
    rows: int
    metrics: Mapping[str, Estimate]  # Estimated from the rows' scores. Empty without a `score`.
    rules: Sequence[str]  # Those that would break.
    shares: Sequence[PredictedShare]
    text: Sequence[str]  # What it shows and what it cannot, a sentence each.


class Run(NamedTuple):
    """Where a result came from. It holds no secret."""

    id: str
    started: str  # Times are in ISO form, with their offset.
    version: str
    source: str = ""
    query: str = ""
    start: str | None = None
    end: str | None = None
    mature_until: str | None = None
    timezone: str = "UTC"
    settings: Mapping[str, Any] = {}  # The keys that decide what is counted. Runs add up only if these agree.
    scored_class: str | None = None  # The class that high scores mean, if the model gives scores.
    predicts: bool = True  # False for scores that had no cutoff.
    parts: Sequence[Mapping[str, Any]] = ()  # For added-up runs: the id, source, start, end and digest of each.
    digests: Mapping[str, str] = {}  # Of the source and of each setting, if part of it is hidden.
    origin: str | None = None  # For a gate without a `name`, a digest of where it is defined.
    baseline: str | None = None  # The id of the run that `baseline` meant.
    id_column: str | None = None  # Where example ids are from.
    owner: str | None = None  # Who answers for the gate.
    meta: Mapping[str, str] = {}  # Whatever the caller wants kept with the run, such as a commit.
    gate_digest: str | None = None  # Of the settings that decide how the gate counts and judges.
    durations: Mapping[str, float] = {}  # In seconds: `total` up to the verdict, and `count` if the source was read.


class TrendPoint(NamedTuple):
    """One rule in one run of the history."""

    at: str  # The start of the run's window, or else of the run.
    status: Status
    value: float | None  # In a rule's points, of its worst check in that run.
    limit: float | None


class CheckTrend(NamedTuple):
    """One class and slice of a rule over the latest runs that judged it, this one last."""

    metric: str
    slice: Mapping[str, str | None]
    points: Sequence[TrendPoint]
    broken_since: (
        str | None
    )  # The `at` of the first run in the spell that has failed or was inconclusive up to this one.
    broken_runs: int  # The length of that spell, which may reach back further than `points`.


class Trend(NamedTuple):
    """One rule over the latest runs in the history, this one last."""

    rule: str
    percent: bool
    points: Sequence[TrendPoint]
    change: Literal["broke", "recovered"] | None
    checks: Sequence[CheckTrend] = ()  # Of its worst check in this run, and then of its other worst broken ones.


@dataclass(frozen=True, repr=False)
class Evaluation:
    """All that one run found. Its fields are those of the JSON result."""

    name: str
    verdict: Verdict | None  # None for `report`, which judges nothing.
    reason: str
    run: Run
    rows: RowAccount = field(default_factory=RowAccount)
    classes: Sequence[str] = ()
    positive: str | None = None
    weighted: bool = False
    multilabel: bool = False
    matrix: MatrixCells = field(default_factory=MatrixCells)  # Empty under `multilabel`, or without a cutoff.
    metrics: Mapping[str, Estimate] = field(default_factory=dict)
    checks: Sequence[Check] = ()
    diagnoses: Sequence[Diagnosis] = ()  # Of the worst broken checks of each rule.
    gaps: Sequence[str] = ()  # Why the evidence cannot carry a pass, whatever the checks say.
    notes: Sequence[str] = ()  # How the data was read.
    findings: Sequence[Finding] = ()
    confusions: Sequence[Confusion] = ()  # The commonest errors, and every one that has a cost.
    slices: Sequence[SliceFigures] = ()
    segments: Sequence[Segment] = ()  # Strongest first.
    search: Search | None = None  # None if no search was due.
    shifts: Sequence[Shift] = ()
    champion: Comparison | None = None
    curves: Curves | None = None
    class_curves: Mapping[str, Curves] = field(default_factory=dict)
    cutoff: CutoffAdvice | None = None
    trends: Sequence[Trend] = ()
    strata: Sequence[Stratum] = ()  # Under `sampled_by`.
    clusters: int | None = None  # Under `cluster`, about how many the rows are in.
    preview: Preview | None = None
    counts: Counts | None = None  # None after an error.
    wrong_rows: WrongRows | None = None  # Only under `errors`, and never in the JSON.
