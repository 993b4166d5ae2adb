"""Which waivers cover a check, and what they do to it."""

from collections.abc import Iterator
from datetime import date

from pipeline_eval.counts.slices import SliceValues, parse_slice, slice_key
from pipeline_eval.counts.values import label_key
from pipeline_eval.formatting import sentence
from pipeline_eval.rules.rule import UNMET, Check, Rule, Waiver
from pipeline_eval.rules.slices import spellings_of


def covering(rule: Rule, values: SliceValues) -> Iterator[Waiver]:
    """The rule's waivers for a slice, whether or not they have ended."""
    spellings = {slice_key(part): spellings_of(value) for part, value in zip(rule.by, values, strict=False)}
    for waiver in rule.waivers:
        if all(
            label_key(value) in spellings.get(slice_key(parse_slice(name)), ()) for name, value in waiver.slice.items()
        ):
            yield waiver


def in_force(rule: Rule, values: SliceValues, today: date) -> Waiver | None:
    return next((waiver for waiver in covering(rule, values) if waiver.until >= today), None)


def waived(check: Check, rule: Rule, values: SliceValues, today: date) -> Check:
    """The check as its waivers leave it. If they have ended, its reason says so."""
    if not rule.waivers or check.status not in UNMET:
        return check
    if waiver := in_force(rule, values, today):
        return check._replace(status="waived", waiver=str(waiver), reason=f"{check.reason} {sentence(str(waiver))}")
    ended = max((waiver.until for waiver in covering(rule, values)), default=None)
    return check._replace(reason=f"{check.reason} Its waiver ended on {ended}.") if ended else check
