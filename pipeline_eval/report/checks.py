"""Shows checks: in sentences for the first screen, and drawn against their limits under each rule."""

import re

from pipeline_eval.formatting import figure, sentence
from pipeline_eval.report.elements import BADGES, Capacity, CheckLine, Gauge, RuleChecks, Section
from pipeline_eval.report.follow_up import FollowUp
from pipeline_eval.report.gauges import Gauges, deciding_bound
from pipeline_eval.report.lookup import term_of
from pipeline_eval.report.meanings import meaning, title
from pipeline_eval.report.words import UNDEFINED, clipped, limit_name, showing, span
from pipeline_eval.report.worst_checks import WorstChecks, counts_in_words, kind_of
from pipeline_eval.result.model import Evaluation
from pipeline_eval.rules.rule import EVERY, Check, slice_name

_MOST_UNFOLDED = 5  # Checks of one rule, on a page.


class ShownChecks:
    """The checks that a report has space for. `broken` are those on its first screen."""

    def __init__(self, result: Evaluation, capacity: Capacity) -> None:
        self._positive, self._capacity, self._follow_up = result.positive, capacity, FollowUp(result)
        self._worst = WorstChecks(result.checks, max(capacity.rows, capacity.lines))
        self.broken = self._worst.broken(capacity.lines)
        self._rules = [(worst[: capacity.rows], counts) for worst, counts in self._worst.rules[: capacity.groups]]
        self._gauges = Gauges([*self.broken, *(check for checks, _ in self._rules for check in checks)])

    @property
    def besides(self) -> str:
        """A sentence that counts the broken checks which are not on the first screen, if there are any."""
        return self._worst.besides(self.broken)

    def for_first_screen(self, check: Check) -> CheckLine:
        term, [gauge] = term_of(check), self._gauges.of([check])
        heading = title(term, with_class=bool(term._replace(args=check.rule_args).classes))
        if check.slice:
            heading += f" for {clipped(slice_name(check.slice), 120)}"
        heading += f" {_against_limit(check)}"
        badge, more = BADGES[kind_of(check)], self._follow_up.of(check)
        return CheckLine(badge, heading, _reason(check), "", _rule(check), _waiver(check), gauge, more)

    def section(self) -> Section:
        rules = []
        for checks, counts in self._rules:
            first, several = checks[0], counts.total() > 1
            remarks = [
                _meaning(first, self._positive),
                counts_in_words(counts) if several else "",
                f"judged by its bound at {first.confidence * 100:g}% confidence" if first.confidence else "",
                "only warns" if first.severity == "warn" else "",
            ]
            lines = [
                self._under_rule(check, gauge, several=several)
                for check, gauge in zip(checks, self._gauges.of(checks), strict=True)
            ]
            unfolded = _MOST_UNFOLDED if self._capacity.full and len(lines) > _MOST_UNFOLDED + 1 else len(lines)
            about, left_out = (
                " · ".join(filter(None, remarks)),
                showing(len(lines), counts.total(), "checks, the worst first"),
            )
            rules.append(RuleChecks(_rule(first), about, lines[:unfolded], left_out, lines[unfolded:]))
        about = "Each value against its limit" + (", whose allowed side is green." if self._capacity.full else ".")
        about += " A range is the value’s 95% interval."
        if any(check.confidence for checks, _ in self._rules for check in checks):
            about += " A bound is how far the value could be to one side, so it is not the end of that interval."
        return Section(
            "Checks", about, rules=rules, left_out=showing(len(rules), len(self._worst.rules), "rules, the worst first")
        )

    def _under_rule(self, check: Check, gauge: Gauge | None, *, several: bool) -> CheckLine:
        """It is explained unless the first screen does that, or it is one of several that pass."""

        def shown(value: float | None) -> str:
            return UNDEFINED if value is None else figure(value, percent=check.percent, unlike=check.limit)

        explained = check not in self.broken and not (several and check.status == "pass")
        reason, more = (_reason(check), self._follow_up.of(check)) if explained else ("", [])
        names = [check.metric if EVERY in check.rule_args else "", slice_name(check.slice)]
        subject = clipped(", ".join(filter(None, names)), 80)
        if (bound := deciding_bound(check)) is not None:
            note = f"bound {shown(bound)}"
        else:
            note = "" if check.low is None or check.high is None else span(shown(check.low), shown(check.high))
        return CheckLine(BADGES[kind_of(check)], subject, reason, shown(check.value), note, _waiver(check), gauge, more)


def _rule(check: Check) -> str:
    return clipped(check.rule, 200)


def _reason(check: Check) -> str:
    """Without the name and the value that it starts with, since those are shown above it.

    Overlong labels are cut first, so that the figures after them stay.
    """
    reason = check.reason.removesuffix(f" {sentence(check.waiver)}") if check.waiver else check.reason
    if check.value is not None and check.limit is not None and not _is_doubted(check):
        value = re.escape(figure(check.value, percent=check.percent, unlike=check.limit))
        if found := re.fullmatch(rf".*? is {value}(?: \((.+?)\))?\. ((?:The|It) .*)", reason, re.DOTALL):
            counted = re.sub("^on ", "Measured on ", found[1] or "")
            reason = f"{counted}. {found[2]}" if counted else found[2]
    return clipped(re.sub(r"(\S{80})\S+", r"\1…", reason), 700)


def _is_doubted(check: Check) -> bool:
    """Whether it is inconclusive for another reason than how near its value is to the limit."""
    return check.status == "inconclusive" and not (check.confidence or check.tolerance)


def _waiver(check: Check) -> str:
    return sentence(clipped(check.waiver, 300)) if check.waiver else ""


def _against_limit(check: Check) -> str:
    """Such as `is 23.5%, above the maximum of 5%`."""
    value, limit, unsure = check.value, check.limit, check.status == "inconclusive"
    if value is None or limit is None or _is_doubted(check):
        return "could not be judged"
    ours, theirs = (
        figure(value, percent=check.percent, unlike=limit),
        figure(limit, percent=check.percent, unlike=value),
    )
    if check.op == "==":
        relation = f"and must be exactly {theirs}"
    elif value == limit and check.op in ("<", ">"):
        relation = f"and must be {'under' if check.op == '<' else 'over'} {theirs}"
    else:
        side = "at" if value == limit else "above" if value > limit else "below"
        relation = f"{side} the {limit_name(check.op)} of {theirs}"
    return f"is {ours}, {relation}{', but too close to call' if unsure else ''}"


def _meaning(check: Check, positive: str | None) -> str:
    """Of the check's rule, which may be about every class."""
    term = term_of(check)
    return meaning(term, None if EVERY in check.rule_args else next(iter(term.classes), positive))
