"""Cutoff advice: judge the same rules again as if the cutoff were elsewhere."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise

from pipeline_eval.arrays import Array, np
from pipeline_eval.counts.model import ScoreKey
from pipeline_eval.cutoffs.grid import CutoffGrid
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.rules.decide import ROUNDING
from pipeline_eval.rules.judge import Judge
from pipeline_eval.rules.rule import Rule
from pipeline_eval.rules.terms import targets

_MOST_SLICES, _COST_OF_BOUNDS = 400, 5  # A slice under `confidence` counts as several.
# A search judges about this many checks before it bisects, and tries at least so many cutoffs.
_SEARCHED_CHECKS, _FEWEST_TRIES = 300, 20


def why_untried(evidence: Evidence, rules: Sequence[Rule]) -> str:
    """Why the rules cannot be tried at other cutoffs. Empty if they can."""
    if (evidence.context.clustered or evidence.context.sample) and any(rule.confidence for rule in rules):
        return "bounds under `cluster` or `sampled_by` are known only at this cutoff"
    counted = all(evidence.has_bins(ScoreKey(rule.by)) for rule in rules)
    slices = sum(len(evidence.slices(rule.by)) * (_COST_OF_BOUNDS if rule.confidence else 1) for rule in rules)
    return "" if counted and slices <= _MOST_SLICES else "the rules have too many slices"


def passing_cutoffs(judge: Judge, rules: Sequence[Rule], cutoff: float) -> list[tuple[float, float]]:
    """The ranges of cutoffs at which the rules hold. Each rule is tried only where the rules before it hold."""
    grid = CutoffGrid(judge.evidence, [rule.by for rule in rules])
    left = grid.priced
    for rule in sorted(rules, key=lambda rule: bool(rule.confidence) or not judge.is_plain(rule)):
        left = _holding(judge, grid, rule, left, grid.place_of(cutoff))
        if not len(left):
            return []
    runs = np.split(left, np.flatnonzero(np.diff(left) > 1) + 1)
    return [(grid.named(run[0], highest=False), grid.named(run[-1], highest=True)) for run in runs]


def broken_at(judge: Judge, rules: Sequence[Rule], cutoff: float) -> list[Rule] | None:
    """The rules that would not hold at another cutoff. None if it cannot be tried."""
    if why_untried(judge.evidence, rules):
        return None
    grid = CutoffGrid(judge.evidence, [rule.by for rule in rules])
    return [rule for rule in rules if not _moved(judge, grid, grid.place_of(cutoff), rule).holds(rule)]


def lacks_a_figure(judge: Judge, rules: Sequence[Rule]) -> bool:
    """Whether a rule lacks a value or a limit, such as a baseline, both now and at a middling cutoff."""
    lacking = [rule for rule in rules if _is_undefined(judge, rule)]
    if not lacking:
        return False
    grid = CutoffGrid(judge.evidence, [rule.by for rule in lacking])
    return any(_is_undefined(_moved(judge, grid, len(grid) // 2, rule), rule) for rule in lacking)


def _is_undefined(judge: Judge, rule: Rule) -> bool:
    return any(check.status == "inconclusive" for check in judge.checks(rule._replace(confidence=None)))


def _moved(judge: Judge, grid: CutoffGrid, place: int, rule: Rule) -> Judge:
    return replace(judge, evidence=grid.evidence_at(place, rule.by))


def _holding(judge: Judge, grid: CutoffGrid, rule: Rule, among: Array, now: int) -> Array:
    """Those of some places at which a rule holds."""
    margins = _margins(judge, grid, rule, among)
    if plain := judge.is_plain(rule):
        within = margins >= 0 if rule.op[-1] == "=" else margins > 0
        among, margins = among[within], margins[within]
    if not len(among) or (plain and not rule.confidence):
        return among
    count = max(_SEARCHED_CHECKS // len(judge.evidence.slices(rule.by)), _FEWEST_TRIES)
    even = np.linspace(0, len(among) - 1, count).round().astype(int).tolist()
    best, nearest = int(np.fmax(margins, -np.inf).argmax()), min(int(among.searchsorted(now)), len(among) - 1)
    holds = _where(lambda at: _moved(judge, grid, among[at], rule).holds(rule), sorted({*even, best, nearest}))
    return np.asarray(among[holds])


def _margins(judge: Judge, grid: CutoffGrid, rule: Rule, among: Array) -> Array:
    """How far the rule's worst value is inside its limit at each place. NaN if a value or a limit is undefined."""
    checks = judge.checks(rule._replace(confidence=None))
    limits = {(check.term, *check.slice.values()): check.limit for check in checks}
    reference, worst = rule.bound.reference, np.full(len(among), np.inf)
    for term, problem in targets(rule, judge.evidence, judge.baseline):
        if problem or (term.metric.scope == "costs" and judge.evidence.context.no_costs):
            return np.full(len(among), np.nan)
        moving = None  # A reference that moves with the cutoff.
        if reference in ("overall", "min", "max"):
            each = (figures for _, figures in grid.values(term, () if reference == "overall" else rule.by, among))
            moving = reduce(np.fmin if reference == "min" else np.fmax, each)
            if reference != "overall" and len(judge.evidence.slices(rule.by)) < 2:
                return np.full(len(among), np.nan)
            moving = float(rule.bound.factor) * moving + float(rule.bound.offset)
        for values, figures in grid.values(term, rule.by, among):
            limit = np.array(limits.get((term, *values)), float) if moving is None else moving
            gap = np.where(np.abs(figures - limit) <= ROUNDING * np.abs(limit), 0, figures - limit)
            worst = np.minimum(worst, -np.abs(gap) if rule.op == "==" else gap if rule.op[0] == ">" else -gap)
    return worst


def _where(holds: Callable[[int], bool], tries: list[int]) -> Array:
    """Whether something holds at each place from the first try to the last, by bisecting wherever two tries differ."""
    known = {place: holds(place) for place in tries}
    pending = list(pairwise(tries))
    while pending:
        low, high = pending.pop()
        if high - low > 1 and known[low] != known[high]:
            middle = (low + high) // 2
            known[middle] = holds(middle)
            pending += [(low, middle), (middle, high)]
    places = sorted(known)
    return np.repeat([known[place] for place in places], np.diff([*places, places[-1] + 1]))
