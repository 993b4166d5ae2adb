"""Runs a gate as an Airflow task."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from airflow.sdk import BaseOperator, Connection
from airflow.sdk.exceptions import AirflowFailException

from pipeline_eval.api.run import run_gate
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.errors import ConnectionLost, PipelineEvalError
from pipeline_eval.integrations.outcomes import why_stopped
from pipeline_eval.query.request import Source


class PipelineEvalOperator(BaseOperator):  # type: ignore[misc]
    """Runs a gate file, and succeeds when the command would exit with 0. Only a lost connection is retried.

    A relative `gate` starts from the DAG's folder. `conn_id` names the Airflow connection that holds the source's
    table, in place of its `url`. The other arguments are gate keys that override the file's, and `keys` takes any
    others. All are templated.
    """

    template_fields = ("gate", "conn_id", "window", "start", "end", "as_of", "vars", "keys")

    def __init__(
        self,
        *,
        gate: str | Path,
        conn_id: str | None = None,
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
        self.conn_id = conn_id
        self.window, self.start, self.end, self.as_of = window, start, end, as_of
        self.vars, self.keys = vars, keys

    def execute(self, context: Mapping[str, Any]) -> str:
        raw = RawSettings.load(Path(self.dag.folder, self.gate)).with_keywords(self.keys or {})
        arguments = {key: getattr(self, key) for key in ("window", "start", "end", "as_of", "vars")}
        raw = raw.overridden(arguments)
        with ExitStack() as cleanup:
            if self.conn_id is not None and not raw.mistakes:
                raw = self._on_connection(raw, cleanup)
            result, error = run_gate(raw, judging=True)
        self.log.info("%s", result)
        # Pushed by key, since a task that fails returns nothing.
        for key in ("verdict", "reason", "exit_code"):
            context["ti"].xcom_push(key=key, value=getattr(result, key))
        if error and (isinstance(error, ConnectionLost) or not isinstance(error, PipelineEvalError)):
            raise error
        if result.exit_code:
            raise AirflowFailException(why_stopped(result))
        return "pass"

    def _on_connection(self, raw: RawSettings, cleanup: ExitStack) -> RawSettings:
        """The gate with the engine that the connection's provider makes, which knows its way of logging in.

        A failure becomes a mistake in the gate, so that its outputs say `error` and keep no earlier `pass`.
        """
        try:
            engine = Connection.get(self.conn_id).get_hook().get_sqlalchemy_engine()
        except Exception as error:
            self.log.exception("The connection could not be used.")  # Airflow hides its secrets only in the log.
            return raw.with_mistakes(
                f"The Airflow connection {self.conn_id!r} gave no database ({type(error).__name__}). Check that it"
                " exists, and that its provider is installed and has a SQL hook. The task's log has the cause."
            )
        cleanup.callback(engine.dispose)
        source = replace(raw.get("source", Source()), url=None, connection=engine)
        return replace(raw, values={**raw.values, "source": source})
