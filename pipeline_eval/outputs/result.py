"""The result that a caller gets once the outputs have been delivered."""

import json
from dataclasses import dataclass
from typing import Any

from pipeline_eval.errors import EXIT_CODES, EXIT_UNDELIVERED, VerdictError
from pipeline_eval.result.model import Evaluation
from pipeline_eval.rules.rule import UNMET


@dataclass(frozen=True, eq=False, repr=False)
class Result(Evaluation):
    """All that a run found, and which of its outputs failed. It is true only if the gate passed."""

    undelivered: tuple[str, ...] = ()  # Why a file, an email or a history row did not arrive.

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    @property
    def exit_code(self) -> int:
        """What the command would exit with."""
        return EXIT_CODES[self.verdict or "pass"] or (EXIT_UNDELIVERED if self.undelivered else 0)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<Result {self.name!r} {self.verdict or 'report'}: {self.reason}>"

    def __str__(self) -> str:
        from pipeline_eval.report.terminal import summary

        return summary(self)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` writes."""
        from pipeline_eval.result.stored import to_json

        return dict(json.loads(to_json(self)))

    def to_html(self) -> str:
        """What `--html` writes."""
        from pipeline_eval.report.page import to_html

        return to_html(self)

    def _repr_html_(self) -> str:
        from pipeline_eval.report.page import to_notebook

        return to_notebook(self)

    def raise_for_verdict(self) -> None:
        """Raise VerdictError unless the gate passed and every output was delivered, as the exit code 0 says."""
        if self.exit_code or not self.passed:
            broken = [c.reason for c in self.checks if c.severity == "block" and c.status in UNMET]
            lines = [f"{self.name}: {self.verdict or 'not judged'}: {self.reason}", *broken[:10], *self.undelivered]
            raise VerdictError("\n".join(lines), self)
