"""Runs a gate as Dagster asset checks."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import dagster as dg

from pipeline_eval.api.run import run_gate
from pipeline_eval.config.delivery import delivery_settings
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.settings import declared_rules
from pipeline_eval.errors import ConnectionLost, PipelineEvalError
from pipeline_eval.integrations.outcomes import outcome_of, why_stopped
from pipeline_eval.rules.rule import UNMET, Rule

Keys = Mapping[str, Any]
_WORDS = {
    "->": "as", "<=": "at most", ">=": "at least", "==": "is", "<": "under", ">": "over",
    "(*)": "each", "%": "pct", " - ": "minus", "+": "plus",
}  # fmt: skip


def gate_checks(
    gate: str | Path, *, asset: Any, keys: Keys | Callable[[Any], Keys] | None = None, **options: Any
) -> Any:
    """One check on `asset` for each rule of a gate file, all from one run of the gate.

    A gate without a `source` judges the asset's own value. `keys` override the file's, and may be a function of the
    check's context. `options` go to `dagster.multi_asset_check`.
    """
    raw = RawSettings.load(Path(gate))
    if not callable(keys):
        raw = raw.with_keywords(keys or {})
    rules, delivery = declared_rules(raw), delivery_settings(raw)
    prefix = _identifier(delivery.name)
    # Every check is blocking, since missing labels stop even a gate of warnings. A result's severity decides.
    specs = [
        dg.AssetCheckSpec(f"{prefix}__{name}", asset=asset, description=rule.text, blocking=True)
        for name, rule in _named(rules)
    ]

    def run(context, **loaded):  # type: ignore[no-untyped-def]  # Dagster reads annotations as its own types.
        given = {**loaded, **(keys(context) if callable(keys) else {})}
        yield from _results(raw.with_keywords(given), specs, context.log)

    key = specs[0].asset_key
    defaults = {
        "name": _identifier(f"{key.to_python_identifier()} {prefix}"),
        "ins": {} if delivery.has_source else {"source": dg.AssetIn(key)},
    }
    return dg.multi_asset_check(specs=specs, **defaults | options)(run)


def _results(raw: RawSettings, specs: list[Any], log: Any) -> Iterator[Any]:
    result, error = run_gate(raw, judging=True)
    if isinstance(error, PipelineEvalError):
        raise dg.Failure(str(error), allow_retries=isinstance(error, ConnectionLost))
    if error:
        raise error
    log.info("%s", result)
    outcomes = [outcome_of(result, position) for position in range(len(specs))]
    if result.exit_code and not any(outcome.blocks for outcome in outcomes):
        raise dg.Failure(why_stopped(result), allow_retries=False)
    for spec, outcome in zip(specs, outcomes, strict=True):
        yield dg.AssetCheckResult(
            asset_key=spec.asset_key,
            check_name=spec.name,
            passed=outcome.status not in UNMET,
            severity=dg.AssetCheckSeverity.ERROR if outcome.blocks else dg.AssetCheckSeverity.WARN,
            metadata={
                "status": outcome.status,
                "value": outcome.value,
                "limit": outcome.limit,
                "reason": "\n".join(outcome.reasons),
                "verdict": result.verdict,
            },
        )


def _named(rules: Iterable[Rule]) -> Iterator[tuple[str, Rule]]:
    """Names such as fnr_at_most_5_pct, which stay the same when other rules come and go."""
    seen: Counter[str] = Counter()
    for rule in rules:
        name = _identifier(re.sub("|".join(map(re.escape, _WORDS)), lambda sign: f" {_WORDS[sign[0]]} ", rule.text))
        seen[name] += 1
        yield (f"{name}__{seen[name]}" if seen[name] > 1 else name), rule


def _identifier(text: str) -> str:
    return "_".join(re.findall("[A-Za-z0-9]+", text)) or "gate"
