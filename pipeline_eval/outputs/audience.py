"""Decides who is told of a run. Under `when: changed`, the history remembers what each recipient was last told."""

from collections.abc import Collection, Iterable

from pipeline_eval.outputs.base import Delivery, Output
from pipeline_eval.outputs.settings import DeliverySettings
from pipeline_eval.result.provenance import digest


class ChangeLookup(Output):
    """Finds the recipients for whom the run is a change. If the history cannot say, it is one for them all."""

    def deliver(self, delivery: Delivery) -> None:
        if not (delivery.judging and (recipients := _following_changes(delivery.settings))):
            return
        delivery.untold = recipients
        if location := delivery.settings.history:
            from pipeline_eval.history.connect import open_history

            with delivery.attempt_on_history(), open_history(location, delivery.settings.hide, writing=True) as history:
                untold = history.untold(delivery.evaluation, list(map(digest, recipients)), delivery.settings.occasion)
                delivery.untold = {recipient for recipient in recipients if digest(recipient) in untold}


def due(delivery: Delivery, when: str, recipients: Iterable[str]) -> list[str]:
    """Those of the recipients, which are addresses or URLs, who are to be told of this run."""
    if when == "changed":
        return [recipient for recipient in recipients if recipient in delivery.untold]
    return list(recipients) if when == "always" or delivery.evaluation.verdict not in ("pass", None) else []


def remember_told(delivery: Delivery, reached: Collection[str]) -> None:
    """Note at once whom a change has reached, so that a run which is killed later on does not tell them again."""
    told = delivery.untold.intersection(reached)
    delivery.untold -= told
    if told and (location := delivery.settings.history):
        from pipeline_eval.history.connect import open_history

        with delivery.attempt_on_history(), open_history(location, delivery.settings.hide, writing=True) as history:
            history.record_told(delivery.evaluation, list(map(digest, told)))


def _following_changes(settings: DeliverySettings) -> set[str]:
    addresses = settings.email.addresses if settings.email and settings.email.when == "changed" else []
    return {*addresses, *(entry.url for entry in settings.notify if entry.when == "changed")}
