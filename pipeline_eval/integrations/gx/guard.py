"""Make a saved suite refuse to load in a process that has not imported this package.

GX drops the expectations whose types it does not know, and the rest of the suite can then succeed. It does raise
for a field that it does not know on a type that it does. So this module gives a built-in type one optional field,
whose name is the message, and the guard is an expectation of that type with the field set.

GX has no hook for saving a suite, so its store is wrapped. It adds a guard to the saved form of a suite that needs one,
and takes that guard out again on loading.
"""

import logging
from copy import copy
from typing import Any

from great_expectations import expectations as built_in
from great_expectations.data_context.store import ExpectationsStore

from pipeline_eval.integrations.gx.expectation import ExpectPredictionsToMeetRule

_ADDED = "added_by_pipeline_eval_on_saving"
_FIELD = "first_import_pipeline_eval_integrations_gx"
_registry = logging.getLogger("great_expectations.expectations.registry")
_was_disabled, _registry.disabled = _registry.disabled, True  # It warns of each renderer that a subclass inherits.


class ExpectTableColumnCountToBeBetween(built_in.ExpectTableColumnCountToBeBetween):  # type: ignore[misc]
    """The built-in expectation, with an optional field that only a process with this package can load."""

    first_import_pipeline_eval_integrations_gx: bool | None = None

    def dict(self, **options: Any) -> Any:
        """Without the field unless it is set, so that users' own expectations of this type equal their saved form."""
        return {key: value for key, value in super().dict(**options).items() if key != _FIELD or value}


_registry.disabled = _was_disabled


def import_guard() -> ExpectTableColumnCountToBeBetween:
    """An expectation that always holds, and keeps its suite from loading without this package."""
    notes = "Keeps this suite from loading, and so from passing, without `import pipeline_eval.integrations.gx`."
    return ExpectTableColumnCountToBeBetween(min_value=1, notes=notes, **{_FIELD: True})


_serialize, _deserialize = ExpectationsStore.serialize, ExpectationsStore.deserialize


def _serialize_with_guard(store: Any, value: Any) -> Any:
    expectations = value["expectations"]
    has_rule = any(isinstance(expectation, ExpectPredictionsToMeetRule) for expectation in expectations)
    if has_rule and not any(getattr(expectation, _FIELD, None) for expectation in expectations):
        guard = import_guard()
        guard.meta = {_ADDED: True}
        value = copy(value)
        value.expectations = [*expectations, guard]
    return _serialize(store, value)


def _deserialize_without_guard(store: Any, value: Any) -> Any:
    suite = _deserialize(store, value)
    if suite.get("expectations"):
        suite["expectations"] = [saved for saved in suite["expectations"] if _ADDED not in saved.meta]
    return suite


ExpectationsStore.serialize, ExpectationsStore.deserialize = _serialize_with_guard, _deserialize_without_guard
