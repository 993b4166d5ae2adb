"""Say whether a classifier is good enough: count where the data lives, judge the counts by rules, and report."""

from importlib import import_module
from typing import TYPE_CHECKING

from pipeline_eval.errors import ConnectionLost, DataError, GateError, PipelineEvalError, SourceError, VerdictError
from pipeline_eval.version import VERSION as __version__

__all__ = [
    "ConnectionLost",
    "DataError",
    "Digest",
    "Gate",
    "GateError",
    "PipelineEvalError",
    "Result",
    "SourceError",
    "VerdictError",
    "__version__",
    "backfill",
    "check",
    "check_all",
    "report",
    "status",
    "validate",
]

if TYPE_CHECKING:
    from pipeline_eval.api.gate import Gate, check, report
    from pipeline_eval.api.many import backfill, check_all, status, validate
    from pipeline_eval.outputs.digest import Digest
    from pipeline_eval.outputs.result import Result
else:
    # The first import of the subpackage `report` binds that name here, where it must mean the function.
    import_module("pipeline_eval.report")
    del report

    def __getattr__(name: str) -> object:
        """The rest is imported on first use, so that the command can guard against a crash before it loads anything."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        one_gate = import_module("pipeline_eval.api.gate")
        of_many = name in ("Digest", "backfill", "check_all", "status", "validate")
        return getattr(import_module("pipeline_eval.api.many") if of_many else one_gate, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
