"""The interface of an output, and the state that the outputs of one run share."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from pipeline_eval import log
from pipeline_eval.errors import DeliveryError, PipelineEvalError
from pipeline_eval.outputs.settings import DeliverySettings
from pipeline_eval.result.model import Evaluation
from pipeline_eval.text import visible

if TYPE_CHECKING:
    from email.message import EmailMessage

_ACCEPTED = "This run is now the baseline."
_REFUSED = "This run was not accepted as the baseline, since it did not pass. To accept a known drop, waive its rule."
_LOST = "This run is not the baseline, since it could not be stored."


@dataclass(repr=False)
class Delivery:
    """An evaluation on its way through the outputs, with what the earlier outputs have found for the later ones."""

    evaluation: Evaluation
    settings: DeliverySettings
    judging: bool  # False for `report`, whose runs are not kept.
    accepted: bool | None  # Whether the run may become the baseline. None if that was not asked.
    is_baseline: bool = False  # Whether it was stored as the baseline: in its file if there is one, else the history.
    undelivered: list[str] = field(default_factory=list)  # A sentence for each output that failed.
    untold: set[str] = field(default_factory=set)  # The addresses and URLs for which the run is still a change.

    @property
    def report(self) -> Evaluation:
        """The evaluation as readers get it, with a note on whether it has become the baseline."""
        if self.accepted is None:
            return self.evaluation
        note = _REFUSED if not self.accepted else _ACCEPTED if self.is_baseline else _LOST
        return replace(self.evaluation, notes=[note, *self.evaluation.notes])

    @cached_property
    def message(self) -> "EmailMessage":
        """The report as an email. The one that is sent and the one that is written to a file are the same."""
        from pipeline_eval.report.message import compose, compose_bare

        addresses = (email.sender, email.to) if (email := self.settings.email) else ()
        with self.attempt("The email has only the verdict, since its report could not be laid out"):
            return compose(self.report, *addresses)
        return compose_bare(self.report, *addresses)

    @contextmanager
    def logged(self, key: str) -> Iterator[None]:
        """Log how long the block took to deliver the output of this key, and whether it arrived."""
        started, failures = time.monotonic(), len(self.undelivered)
        yield
        outcome = "delivered" if len(self.undelivered) == failures else "not delivered"
        log.info("%s: %s %s in %.3f s", visible(self.evaluation.name), key, outcome, time.monotonic() - started)

    @contextmanager
    def attempt(self, failure: str) -> Iterator[None]:
        """Record an error in the block as `failure` and its cause, and go on."""
        try:
            yield
        except DeliveryError as error:
            self.undelivered.append(f"{failure}: {error}")
        except OSError as error:
            self.undelivered.append(f"{failure}: {error.strerror or error}.")
        except Exception as error:
            self.undelivered.append(f"{failure}: an unexpected {type(error).__name__}: {error}.")

    @contextmanager
    def attempt_on_history(self) -> Iterator[None]:
        """Record an error in the block, and go on. The history's own errors are whole sentences."""
        try:
            yield
        except PipelineEvalError as error:
            self.undelivered.append(str(error))
        except Exception as error:  # Drivers raise errors of their own, too.
            self.undelivered.append(f"The history could not be written: {type(error).__name__}: {error}")


class Output:
    """A place that a run's result goes to."""

    def clear(self) -> None:
        """Remove what an earlier run left, if it could be taken for this run's result."""

    def deliver(self, delivery: Delivery) -> None:
        """Deliver the result if the settings ask for it. A failure goes into `undelivered`, and changes no verdict."""
        raise NotImplementedError
