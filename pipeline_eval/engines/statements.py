"""Log each statement with its time, and keep the one that fails for the result."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from pipeline_eval import log
from pipeline_eval.errors import PipelineEvalError
from pipeline_eval.query.request import Sender
from pipeline_eval.text import visible


@contextmanager
def logged(sql: str, sender: Sender) -> Iterator[None]:
    """The block sends a statement. Its log line has neither secrets nor values from the environment."""
    started, outcome = monotonic(), "ran"
    try:
        yield
    except GeneratorExit:  # Its reader has had enough rows.
        raise
    except BaseException as error:
        outcome = "failed"
        if isinstance(error, PipelineEvalError):
            error.statement = error.statement or sql
        raise
    finally:
        if log.is_on():
            line = visible(re.sub(r" *\n\s*", " ", sender.hide(sql).strip()))
            log.info("%s: a statement %s in %.3f s: %s", visible(sender.name), outcome, monotonic() - started, line)
