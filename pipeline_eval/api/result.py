"""The result that callers get."""

from dataclasses import dataclass, fields
from typing import Any, Self

from pipeline_eval.errors import VerdictError
from pipeline_eval.result import stored
from pipeline_eval.result.model import Evaluation
from pipeline_eval.rules.rule import UNMET

_EXIT_CODES = {None: 0, "pass": 0, "fail": 1, "error": 2, "inconclusive": 3}
_UNDELIVERED = 4


@dataclass(frozen=True, repr=False)
class Result(Evaluation):
    undelivered: tuple[str, ...] = ()  # Why a file, an email or a history row did not arrive.

    @classmethod
    def of(cls, evaluation: Evaluation, undelivered: tuple[str, ...] = ()) -> Self:
        return cls(
            **{field.name: getattr(evaluation, field.name) for field in fields(Evaluation)}, undelivered=undelivered
        )

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    @property
    def exit_code(self) -> int:
        """What the command would exit with."""
        return _EXIT_CODES[self.verdict] or (_UNDELIVERED if self.undelivered else 0)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<Result {self.name!r} {self.verdict or 'report'}: {self.reason}>"

    def __str__(self) -> str:
        from pipeline_eval.report.terminal import summary

        return summary(self)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` writes."""
        import json

        return dict(json.loads(stored.to_json(self)))

    def to_html(self) -> str:
        """What `--html` writes."""
        from pipeline_eval.report.page import to_html

        return to_html(self)

    def _repr_html_(self) -> str:
        from pipeline_eval.report.page import to_notebook

        return to_notebook(self)

    def raise_for_verdict(self) -> None:
        """Raise VerdictError unless the gate passed."""
        if not self.passed:
            broken = [c.reason for c in self.checks if c.severity == "block" and c.status in UNMET]
            raise VerdictError("\n".join([f"{self.name}: {self.verdict or 'not judged'}: {self.reason}", *broken[:10]]))
