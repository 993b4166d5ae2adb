"""Delivers a digest to the same kinds of place as a result, and gives the caller what came of that."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pipeline_eval.errors import EXIT_CODES, EXIT_UNDELIVERED, VerdictError, first_lines
from pipeline_eval.lazy import imported
from pipeline_eval.outputs.base import Delivery
from pipeline_eval.outputs.clashes import clashes
from pipeline_eval.outputs.deliver import NotifyOutput
from pipeline_eval.outputs.files import FileOutput
from pipeline_eval.outputs.result import Result
from pipeline_eval.outputs.settings import DeliverySettings
from pipeline_eval.result.digest import Overview, to_json

if TYPE_CHECKING:
    from email.message import EmailMessage


@dataclass(frozen=True, repr=False)
class Digest(Overview):
    """The state of many gates, and which of the digest's own outputs failed. It is true only if every gate passed."""

    results: Sequence[Result] = field(default=(), compare=False)  # Of gates that were just checked, as they were given.
    undelivered: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    @property
    def exit_code(self) -> int:
        """What the command would exit with."""
        undelivered = self.undelivered or any(gate.undelivered for gate in self.gates)
        return EXIT_CODES[self.verdict] or (EXIT_UNDELIVERED if undelivered else 0)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<Digest {self.verdict}: {self.reason}>"

    def __str__(self) -> str:
        from pipeline_eval.report.digest_terminal import summary

        return summary(self)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` writes."""
        return dict(json.loads(to_json(self)))

    def to_html(self) -> str:
        """What `--html` writes."""
        return _laid_out(self, "html")

    def raise_for_verdict(self) -> None:
        """Raise VerdictError unless the exit code is 0."""
        if self.exit_code:
            troubled = [f"{gate.name}: {gate.state}: {gate.reason}" for gate in self.needing_attention]
            raise VerdictError("\n".join([self.reason, *first_lines(troubled, 10), *self.undelivered]), self)


def _laid_out(overview: Overview, key: str) -> str:
    """As the text of the file that a key names. Each layout in `report/digest.py` is called after its key."""
    return to_json(overview) if key == "json" else str(imported("pipeline_eval.report.digest", f"to_{key}")(overview))


class DigestOutputs:
    """All the outputs of one digest. A file that would overwrite an input or another output is left untouched."""

    def __init__(self, settings: DeliverySettings) -> None:
        self.settings, refused = settings, dict(clashes(settings, ()))
        self._files = {key: FileOutput(key, path) for key, path in settings.files.items() if key not in refused}

    def clear(self) -> None:
        """Remove an earlier digest, so that no `pass` outlives a run that is killed."""
        for file in self._files.values():
            file.clear()

    def deliver(self, overview: Overview, results: Sequence[Result] = ()) -> Digest:
        """Deliver all that can be. The digest says what could not."""
        settings, is_troubled = self.settings, bool(overview.needing_attention or overview.error)
        delivery = Delivery(overview.as_evaluation(), settings, judging=False, accepted=None)
        for key, file in self._files.items():
            with delivery.logged(key), delivery.attempt(f"`{key}` could not be written to {settings.files[key]}"):
                file.write(bytes(self._message(overview)) if key == "eml" else _laid_out(overview, key).encode())
        for entry in settings.notify:
            if entry.when == "always" or is_troubled:
                NotifyOutput.tell(delivery, entry)
        if settings.email and (settings.email.when == "always" or is_troubled):
            with delivery.logged("email"), delivery.attempt("The email could not be delivered"):
                from pipeline_eval.mail import send

                send(self._message(overview), settings.email.addresses)
        undelivered = tuple(map(settings.hide, delivery.undelivered))
        return Digest(**vars(overview), results=results, undelivered=undelivered)

    def _message(self, overview: Overview) -> "EmailMessage":
        from pipeline_eval.report.digest import compose

        return compose(overview, *((email.sender, email.to) if (email := self.settings.email) else ()))
