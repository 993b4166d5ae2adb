"""Writes the statements that a run would send, for `pipeline-eval sql` and `Gate.sql`."""

from contextlib import closing
from datetime import UTC, datetime

from pipeline_eval.api.run import as_product_error
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.redactor import Redactor
from pipeline_eval.config.settings import validate
from pipeline_eval.counting.run import CountRun, gate_session
from pipeline_eval.engines.connect import connect
from pipeline_eval.engines.offline import Offline
from pipeline_eval.engines.registry import find_dialect
from pipeline_eval.errors import SourceError


def sql_of(raw: RawSettings, dialect: str | None) -> str:

    try:
        request = validate(raw, reading=not dialect).request(datetime.now(UTC))
        engine = Offline(find_dialect(dialect)) if dialect else connect(*request.sources)
        with closing(engine), gate_session(engine, request):
            return Redactor(raw).hide(";\n\n".join(CountRun(engine, request, look=not dialect).statements) + ";")
    except SourceError as cause:
        error = as_product_error(type(cause)(f"{cause}\nTo write the query without the source, give --dialect."), raw)
    except Exception as cause:
        error = as_product_error(cause, raw)
    raise error
