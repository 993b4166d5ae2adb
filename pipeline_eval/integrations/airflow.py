"""Runs a gate as an Airflow task."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from airflow.sdk import BaseOperator
from airflow.sdk.exceptions import AirflowFailException

from pipeline_eval.api.run import run_gate
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.errors import ConnectionLost, PipelineEvalError
from pipeline_eval.integrations.outcomes import why_stopped


class PipelineEvalOperator(BaseOperator):  # type: ignore[misc]
    """Runs a gate file, and succeeds when the command would exit with 0. Only a lost connection is retried.

    A relative `gate` starts from the DAG's folder. The other arguments are gate keys that override the file's,
    and `keys` takes any others. All are templated.
    """

    template_fields = ("gate", "window", "start", "end", "as_of", "vars", "keys")

    def __init__(
        self,
        *,
        gate: str | Path,
        window: str | None = None,
        start: str | None = None,
        end: str | None = None,
        as_of: str | None = None,
        vars: Mapping[str, Any] | None = None,
        keys: Mapping[str, Any] | None = None,
        **task: Any,
    ) -> None:
        super().__init__(**task)
        self.gate = str(gate) if isinstance(gate, Path) else gate
        self.window, self.start, self.end, self.as_of = window, start, end, as_of
        self.vars, self.keys = vars, keys

    def execute(self, context: Mapping[str, Any]) -> str:
        raw = RawSettings.load(Path(self.dag.folder, self.gate)).overridden(self.keys or {})
        arguments = {key: getattr(self, key) for key in ("window", "start", "end", "as_of", "vars")}
        result, error = run_gate(raw.overridden(arguments), judging=True)
        self.log.info("%s", result)
        # Pushed by key, since a task that fails returns nothing.
        for key in ("verdict", "reason", "exit_code"):
            context["ti"].xcom_push(key=key, value=getattr(result, key))
        if error and (isinstance(error, ConnectionLost) or not isinstance(error, PipelineEvalError)):
            raise error
        if result.exit_code:
            raise AirflowFailException(why_stopped(result))
        return "pass"
