"""Offers a gate's rule as a Great Expectations expectation."""

from typing import Any, ClassVar

from great_expectations.compatibility import pydantic
from great_expectations.core.suite_parameters import is_suite_parameter
from great_expectations.expectations.expectation import BatchExpectation
from great_expectations.expectations.model_field_types import ConditionParser
from great_expectations.expectations.row_conditions import RowConditionType
from great_expectations.render import LegacyDiagnosticRendererType, LegacyRendererType, RenderedStringTemplateContent
from great_expectations.render.renderer.renderer import renderer
from great_expectations.validator.metric_configuration import MetricConfiguration

from pipeline_eval.config.keys import GATE
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.settings import validate
from pipeline_eval.integrations.gx.metric import METRIC, BatchRun, Keys, enrol
from pipeline_eval.integrations.gx.score_order import with_mappings, with_pairs
from pipeline_eval.integrations.outcomes import outcome_of
from pipeline_eval.outputs.formats import FILE_FORMATS
from pipeline_eval.rules.rule import UNMET
from pipeline_eval.text import visible

RENAMED = {"id": "id_column", "severity": "rule_severity"}  # GX has its own fields of these names.
RULE_KEYS = ("rule", "confidence", "min_support", "severity", "waive")
# An expectation is saved, so it holds no token and no note of one run. Its `meta` stays GX's own.
# It needs `errors`, since the wrong rows are fetched from the batch before the action writes them.
_FOR_THE_ACTION = ("email", "notify", "meta", *(FILE_FORMATS.keys() - {"errors"}))
GATE_KEYS = tuple(key for key in GATE.keys if key not in ("extends", "source", "rules", *_FOR_THE_ACTION, *RULE_KEYS))
_FIELDS = tuple(RENAMED.get(key, key) for key in (*RULE_KEYS, *GATE_KEYS))
_WithKeys = pydantic.create_model("WithKeys", __base__=BatchExpectation, **dict.fromkeys(_FIELDS, (Any, None)))


class ExpectPredictionsToMeetRule(_WithKeys):  # type: ignore[misc, valid-type]
    """Expect a batch's predictions to meet `rule`. The other keywords are those of a gate file and of its rules."""

    row_condition: RowConditionType = None
    condition_parser: ConditionParser | None = None
    _judged: BatchRun | None = pydantic.PrivateAttr(None)

    domain_keys: ClassVar[tuple[str, ...]] = ("batch_id", "row_condition", "condition_parser")
    success_keys: ClassVar[tuple[str, ...]] = _FIELDS

    def __init__(self, **fields: Any) -> None:
        if fields.get("severity") in ("block", "warn"):
            fields["rule_severity"] = fields.pop("severity")
        super().__init__(**with_pairs(fields))
        if not any(map(is_suite_parameter, fields.values())):
            keys = {**self._keys(GATE_KEYS), "rules": [self._keys(RULE_KEYS)]}
            validate(RawSettings().overridden(keys), judging=True, reading=False)

    def _keys(self, names: tuple[str, ...]) -> Keys:
        values = {key: getattr(self, RENAMED.get(key, key)) for key in names}
        return with_mappings({key: value for key, value in values.items() if value is not None})

    def get_validation_dependencies(self, execution_engine: Any = None, runtime_configuration: Any = None) -> Any:
        dependencies = super().get_validation_dependencies(execution_engine, runtime_configuration)
        validation = {} if runtime_configuration is None else runtime_configuration
        gate = enrol(validation, self._keys(GATE_KEYS), self._keys(RULE_KEYS), self.row_condition)
        dependencies.set_metric_configuration(METRIC, MetricConfiguration(METRIC, self._get_domain_kwargs(), gate))
        return dependencies

    def _validate(self, metrics: Keys, runtime_configuration: Any = None, execution_engine: Any = None) -> Keys:
        self._judged = judged = metrics[METRIC]
        if judged.evaluation.verdict == "error":
            message = judged.evaluation.reason
            raised = {"raised_exception": True, "exception_message": message, "exception_traceback": ""}
            return {"success": False, "exception_info": raised}
        outcome = outcome_of(judged.evaluation, judged.rules.index(self._keys(RULE_KEYS)))
        details = {"status": outcome.status, "limit": outcome.limit, "reasons": outcome.reasons}
        return {"success": not outcome.blocks, "result": {"observed_value": outcome.value, "details": details}}

    def metrics_validate(self, *args: Any, **kwargs: Any) -> Any:
        result = super().metrics_validate(*args, **kwargs)
        result._pipeline_eval = self._judged  # For the action, in this process. It is never stored.
        return result

    @classmethod
    @renderer(renderer_type=LegacyRendererType.PRESCRIPTIVE)  # type: ignore[untyped-decorator]
    def _prescriptive_renderer(cls, configuration: Any = None, result: Any = None, **_: Any) -> list[Any]:
        fields = with_mappings((configuration or result.expectation_config).kwargs)
        warns = str(fields.get("rule_severity")).lower() == "warn"
        scores = " and scores" if fields.get("predicted") is not None else "Scores"
        parts = {
            "predicted": "Predictions in $predicted",
            "score": f"{scores} in $score",
            "scores": f"{scores} in $scores",
            "actual": ", against $actual",
            "positive": " with $positive as the positive class",
            "rule": f", {'should' if warns else 'must'} meet $rule",
            "confidence": " at $confidence confidence",
            "where": ", where $where",
            "row_condition": ", in the rows that meet the row condition",
        }
        given = {key: fields[key] for key in parts if fields.get(key) is not None}
        return [_text("".join(parts[key] for key in given) + ".", given, {"default": {"tag": "code"}})]

    @classmethod
    @renderer(renderer_type=LegacyDiagnosticRendererType.OBSERVED_VALUE)  # type: ignore[untyped-decorator]
    def _diagnostic_observed_value_renderer(cls, result: Any = None, **_: Any) -> Any:
        if not (details := result.result.get("details")):
            return "--"
        warning = result.success and details["status"] in UNMET
        reasons = {f"reason_{at}": reason for at, reason in enumerate(details["reasons"])}
        template = "$status: " + "\n".join(f"${name}" for name in reasons)
        return _text(template, {"status": "warning" if warning else details["status"], **reasons}, {})


def run_behind(result: Any) -> BatchRun | None:
    """The run behind an expectation's result. None if GX failed before it."""
    return getattr(result, "_pipeline_eval", None)


def _text(template: str, params: Keys, styling: Keys) -> Any:
    """Data Docs escape a template's parameters and nothing else, so users' text goes only there."""
    texts = {name: visible(str(value)) for name, value in params.items()}
    content = {"template": template, "params": texts, "styling": styling}
    return RenderedStringTemplateContent(content_block_type="string_template", string_template=content)
