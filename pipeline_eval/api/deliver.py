"""Hand an evaluation to everyone who asked for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from pipeline_eval.api.outputs import Outputs
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.errors import DeliveryError
from pipeline_eval.report.formats import render
from pipeline_eval.result.model import Evaluation

if TYPE_CHECKING:
    from email.message import EmailMessage


def deliver(evaluation: Evaluation, raw: RawSettings, outputs: Outputs) -> tuple[str, ...]:
    """Deliver all that can be, and say what could not. Files come first, since a mail server may take minutes."""
    undelivered = []
    email = raw.get("email")

    @contextmanager
    def trying(failure: str) -> Iterator[None]:
        try:
            yield
        except DeliveryError as error:
            undelivered.append(f"{failure}: {error}")
        except OSError as error:
            undelivered.append(f"{failure}: {error.strerror or error}.")
        except Exception as error:
            undelivered.append(f"{failure}: an unexpected {type(error).__name__}: {error}.")

    @cache
    def message() -> "EmailMessage":
        from pipeline_eval.report.message import compose, compose_bare

        addresses = (email.sender, email.to) if email else ()
        with trying("The email has only the verdict, since its report could not be laid out"):
            return compose(evaluation, *addresses)
        return compose_bare(evaluation, *addresses)

    for kind, path in outputs.paths.items():
        with trying(f"`{kind}` could not be written to {path}"):
            outputs.write(kind, bytes(message()) if kind == "eml" else render(kind, evaluation).encode())
    if email and email.to and (email.when == "always" or evaluation.verdict not in ("pass", None)):
        with trying("The email could not be delivered"):
            from pipeline_eval.mail import send

            send(message())
    return tuple(map(raw.redacted, undelivered))
