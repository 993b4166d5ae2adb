"""The outputs other than files, and the order in which all outputs are delivered."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline_eval.errors import GateError
from pipeline_eval.outputs.audience import ChangeLookup, due, remember_told
from pipeline_eval.outputs.base import Delivery, Output
from pipeline_eval.outputs.clashes import clashes
from pipeline_eval.outputs.files import FileOutput, write_whole
from pipeline_eval.outputs.result import Result
from pipeline_eval.outputs.settings import DeliverySettings, Notify
from pipeline_eval.paths import Place
from pipeline_eval.result.model import Evaluation


class BaselineOutput(Output):
    """Replaces the gate's baseline file with an accepted run."""

    def deliver(self, delivery: Delivery) -> None:
        if delivery.accepted and (file := delivery.settings.baseline):
            from pipeline_eval.result.stored import to_json

            with delivery.logged("baseline"), delivery.attempt(f"`baseline` could not be written to {file}"):
                write_whole(file, to_json(delivery.evaluation).encode())
                delivery.is_baseline = True


class HistoryOutput(Output):
    """Adds a judged run to the history, and gives the evaluation its trends."""

    def deliver(self, delivery: Delivery) -> None:
        settings = delivery.settings
        if not (delivery.judging and settings.history):
            return
        from pipeline_eval.history.connect import open_history

        accepted = delivery.is_baseline if settings.baseline else bool(delivery.accepted)
        with delivery.logged("history"), delivery.attempt_on_history():
            with open_history(settings.history, settings.hide, writing=True) as history:
                trends = history.append(delivery.evaluation, settings.occasion, accepted=accepted)
            delivery.evaluation, delivery.is_baseline = replace(delivery.evaluation, trends=trends), accepted


class NotifyOutput(Output):
    """Sends a short message to each entry of `notify` whose `when` asks for it. One that fails stops no other."""

    def deliver(self, delivery: Delivery) -> None:
        for entry in delivery.settings.notify:
            if due(delivery, entry.when, [entry.url]):
                self.tell(delivery, entry)

    @staticmethod
    def tell(delivery: Delivery, entry: Notify) -> None:
        from pipeline_eval.notify import send
        from pipeline_eval.report.notification import to_notification

        number = entry.number
        with delivery.logged(f"notify {number}"), delivery.attempt(f"Notification {number} was not delivered"):
            send(entry.url, *to_notification(delivery.report), delivery.evaluation.verdict)
            remember_told(delivery, [entry.url])


class EmailOutput(Output):
    """Mails the report to the addresses that are due under the `when` of the gate's `email`."""

    def deliver(self, delivery: Delivery) -> None:
        email = delivery.settings.email
        if email and (addresses := due(delivery, email.when, email.addresses)):
            from pipeline_eval.mail import Refused, send

            with delivery.logged("email"), delivery.attempt("The email could not be delivered"):
                try:
                    send(delivery.message, addresses)
                except Refused as refusal:
                    remember_told(delivery, refusal.reached)
                    raise
                remember_told(delivery, addresses)


class Outputs:
    """All the outputs of one run. A file that would overwrite an input or another output is left untouched."""

    def __init__(self, settings: DeliverySettings, stored: Sequence[Place] = ()) -> None:
        self.settings, self._clashes = settings, dict(clashes(settings, stored))
        files = [FileOutput(key, path) for key, path in settings.files.items() if key not in self._clashes]
        # Reports show the history's trends. The email is last, since a mail server may take minutes.
        self._outputs = [BaselineOutput(), ChangeLookup(), HistoryOutput(), *files, NotifyOutput(), EmailOutput()]

    def clear(self) -> None:
        """Remove earlier outputs, so that no `pass` outlives a run that is killed."""
        for output in self._outputs:
            output.clear()

    def refuse_clashes(self) -> None:
        if self._clashes:
            raise GateError("\n".join(self._clashes.values()))

    def deliver(self, evaluation: Evaluation, *, judging: bool = True, accepted: bool | None = None) -> Result:
        """Deliver all that can be. The result says what could not."""
        delivery = Delivery(evaluation, self.settings, judging, accepted)
        for output in self._outputs:
            output.deliver(delivery)
        failures = dict.fromkeys(map(self.settings.hide, delivery.undelivered))  # A history may fail at each use.
        return Result(**vars(delivery.report), undelivered=tuple(failures))
