"""Delivers a gate's report, email, notifications and history row as a Checkpoint action."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from great_expectations.checkpoint import ValidationAction

from pipeline_eval.api.run import run_gate
from pipeline_eval.config.audit import audited
from pipeline_eval.config.delivery import delivery_settings
from pipeline_eval.config.notify import message_mistakes
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.errors import DeliveryError, GateError, listed, nearest
from pipeline_eval.integrations.gx.expectation import ExpectPredictionsToMeetRule, run_behind
from pipeline_eval.outputs.deliver import Outputs
from pipeline_eval.outputs.formats import FILE_FORMATS
from pipeline_eval.result.model import Evaluation

_KEYS = (*FILE_FORMATS, "email", "notify", "history", "owner", "meta")


class ReportAction(ValidationAction):  # type: ignore[misc]
    """Delivers what the Checkpoint's rules found, to the files, `email` and `history` of a gate file or of `keys`.

    `notify` comes only from the file, since `keys` are saved with the Checkpoint and its URLs hold tokens.
    Where the Checkpoint runs several gates, `only` is the `name` of the one to report.
    """

    type: Literal["pipeline_eval_report"] = "pipeline_eval_report"
    gate: str | None = None
    keys: dict[str, Any] | None = None
    only: str | None = None

    def __init__(self, *, gate: str | Path | None = None, **fields: Any) -> None:
        super().__init__(gate=gate and str(gate), **fields)
        for key, value in (self.keys or {}).items():
            if key == "notify" and value is not None:
                raise GateError("`keys` are saved with the Checkpoint, tokens and all. Put `notify` in the gate file.")
            if key not in _KEYS:
                raise GateError(f"A ReportAction has no key {key!r}. {nearest(key, _KEYS)}")
        if not (self.gate or self.keys):
            raise GateError('A ReportAction needs `gate`, a gate file, or `keys`, such as {"html": "report.html"}.')

    def run(self, checkpoint_result: Any, action_context: Any = None) -> dict[str, Any]:
        raw = (RawSettings.load(Path(self.gate)) if self.gate else RawSettings()).with_keywords(self.keys or {})
        found = self._evaluations(checkpoint_result)
        of_messages = message_mistakes(raw.get("email"), raw.get("notify", ()), has_history="history" in raw.values)
        if mistakes := (*raw.mistakes, *(raw.placed(*mistake) for mistake in of_messages), *_mistakes(found)):
            # As a gate that cannot be read, it still replaces its earlier outputs with the error.
            _, error = run_gate(replace(raw, mistakes=mistakes, readable=False), judging=True)
            raise error or GateError(*mistakes)
        (evaluation,) = filter(None, found)
        outputs = Outputs(delivery_settings(raw))
        outputs.clear()
        outputs.refuse_clashes()
        noted = audited(evaluation.run, raw)
        run = evaluation.run._replace(owner=noted.owner or evaluation.run.owner, meta=noted.meta)
        result = outputs.deliver(replace(evaluation, run=run))
        if result.undelivered and checkpoint_result.success:
            raise DeliveryError("\n".join(result.undelivered))
        for reason in result.undelivered:
            warnings.warn(reason, stacklevel=2)
        return {"verdict": result.verdict, "reason": result.reason}

    def _evaluations(self, checkpoint_result: Any) -> list[Evaluation | None]:
        """Each run of a gate once, and None if GX could not start one."""
        found = {}
        for validation in checkpoint_result.run_results.values():
            for result in validation.results:
                config, judged = result.expectation_config, run_behind(result)
                ours = config.type == ExpectPredictionsToMeetRule.expectation_type
                if ours and self.only in (None, config.kwargs.get("name")):
                    found[id(judged)] = judged.evaluation if judged else None
        return list(found.values())


def _mistakes(found: list[Evaluation | None]) -> Iterator[str]:
    names = [evaluation.name for evaluation in found if evaluation]
    if len(names) < len(found):
        yield "Great Expectations could not give the rules their rows. See `exception_info` in its result."
    elif not names:
        yield "The Checkpoint has no ExpectPredictionsToMeetRule for the ReportAction, or none of the name in `only`."
    elif len(names) > 1:
        yield (
            f"The Checkpoint ran {len(names)} gates ({listed(names)}), and a report is of one. Give the expectations"
            " the same keys; or give each gate its own `name`, and a ReportAction with that name in `only`."
        )
